"""Formats with an entry on each line."""
