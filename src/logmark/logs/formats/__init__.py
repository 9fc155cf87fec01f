"""File formats: each recognises the head of a file and parses it into batches of rows."""
