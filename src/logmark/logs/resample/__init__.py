"""Signals onto a regular clock."""
