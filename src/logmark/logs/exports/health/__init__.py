"""Exports of phones, watches, rings and glucose monitors."""
