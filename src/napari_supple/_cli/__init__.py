"""The `supple` command."""
