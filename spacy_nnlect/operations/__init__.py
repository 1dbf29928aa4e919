"""Evaluation and prediction over files."""
