"""Searches over a step function or a score table."""
