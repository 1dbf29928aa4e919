"""Recipes, the training driver and what it needs."""
