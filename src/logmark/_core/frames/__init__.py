"""The one place that asks a frame about its columns."""
