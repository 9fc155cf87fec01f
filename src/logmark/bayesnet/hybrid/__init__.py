"""Conditional linear Gaussian (CLG) networks, of discrete and continuous nodes."""
