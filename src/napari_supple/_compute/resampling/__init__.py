"""Resampling images through a transform."""
