"""Candidates to ranked episodes: merging, features, the ranker and repeats."""
