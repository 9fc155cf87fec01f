"""Rows to hashed features."""
