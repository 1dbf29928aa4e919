"""Training a small, fast student on what a large teacher says of unlabelled text."""
