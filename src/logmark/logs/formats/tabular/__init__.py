"""Formats that hold a table."""
