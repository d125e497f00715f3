"""Embedding the frames of a stack, and the images that an embedding gives."""
