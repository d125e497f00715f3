"""Aligning the frames of a stack."""
