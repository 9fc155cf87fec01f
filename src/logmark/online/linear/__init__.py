"""What the online models share: a linear score with a Gaussian belief about each weight."""
