"""Nearest-neighbour search among prototypes."""
