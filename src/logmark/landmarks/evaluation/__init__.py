"""Comparing models on labelled logs."""
