"""Structure learning: scores, constraints and searches."""
