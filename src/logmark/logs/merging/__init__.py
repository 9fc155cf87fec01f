"""The stages of `read_log` for files that are read apart, with one schema for them all.

A `Share` holds some files' rows and stays where they were read. Its `Outline` is small and travels. The
reader's own rules then decide on the outlines, so the schema is the one that a single reading would give.
"""
