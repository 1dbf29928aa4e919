"""Users' files to annotated Docs."""
