"""Embedding and averaging the frames of a stack."""
