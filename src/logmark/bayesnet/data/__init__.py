"""Variables, and columns as the codes of their states."""
