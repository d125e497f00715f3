"""Removing noise from a stack."""
