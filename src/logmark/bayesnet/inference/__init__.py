"""Exact inference by junction tree, and sampling."""
