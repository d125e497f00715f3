"""Grids, errors, progress and threads: what both jobs share."""
