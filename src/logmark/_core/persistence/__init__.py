"""Model files: the archive, its encoding, the saved classes and older formats."""
