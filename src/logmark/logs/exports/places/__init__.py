"""Exports of where someone was."""
