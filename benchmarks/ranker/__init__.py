"""Fitting the finder's ranker: `python -m benchmarks.ranker`."""
