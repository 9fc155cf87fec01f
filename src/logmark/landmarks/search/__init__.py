"""Finding episodes by words and dates."""
