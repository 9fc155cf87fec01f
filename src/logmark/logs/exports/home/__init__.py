"""What homes and their meters record."""
