"""Inference: exact by junction tree, and approximate by likelihood weighting."""
