"""Parameter learning: counting, and EM where values are missing."""
