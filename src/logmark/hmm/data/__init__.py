"""Inputs as sequences of encoded rows."""
