"""The distances between frames, a family to a file."""
