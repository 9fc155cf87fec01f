"""The methods that learn prototypes, on plain arrays."""
