"""The landmark network of Lee, Lim and Cho (2009)."""
