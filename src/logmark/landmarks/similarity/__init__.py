"""Similar episodes, and clusters of them."""
