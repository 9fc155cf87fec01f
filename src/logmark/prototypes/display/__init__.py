"""Prototypes as tables and plots."""
