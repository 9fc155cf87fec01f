"""Summaries of rows that can be merged, so that one machine, a stream and a cluster decide alike."""
