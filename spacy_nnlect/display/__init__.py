"""Results in a form for people to read."""
