"""The spaCy pipes and their scorers."""
