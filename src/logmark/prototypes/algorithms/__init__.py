"""The methods that learn prototypes and their probabilities, on plain arrays."""
