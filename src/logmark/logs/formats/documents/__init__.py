"""Formats that hold one nested document."""
