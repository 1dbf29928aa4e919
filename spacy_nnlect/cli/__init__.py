"""Argument parsing for `python -m spacy_nnlect`."""
