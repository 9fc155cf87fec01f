"""Columns to scaled numeric features."""
