"""Exports of what a person listens to, browses, writes and plans."""
