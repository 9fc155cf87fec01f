"""From columns to features: one-hot encoding, scaling and feature selection."""
