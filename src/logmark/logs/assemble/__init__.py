"""The rows of all files, gathered into named signals for each entity."""
