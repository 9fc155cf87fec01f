"""What a log leaves unsaid: its time column, shape, step, and each channel's kind and group."""
