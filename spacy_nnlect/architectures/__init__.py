"""Registered model builders: Docs in, predictions out."""
