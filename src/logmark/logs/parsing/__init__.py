"""Cells of text as numbers, times and durations."""
