"""Variables, their bins, and columns as the codes of their states."""
