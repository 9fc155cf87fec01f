"""Residuals to scores."""
