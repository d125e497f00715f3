"""Point and landmark files: one module a format."""
