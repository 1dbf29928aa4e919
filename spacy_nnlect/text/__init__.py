"""Units, word features, segmentation and tag schemes. No torch here."""
