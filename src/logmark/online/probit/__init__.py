"""The estimators and their state."""
