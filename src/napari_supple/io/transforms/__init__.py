"""Transform files: one module a format."""
