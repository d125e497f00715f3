"""Whole jobs and their summaries, without Qt."""
