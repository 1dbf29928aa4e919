"""The lectures' claims, each measured on data."""
