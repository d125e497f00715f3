"""Fitting a transform to landmark pairs."""
