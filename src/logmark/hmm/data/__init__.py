"""From the caller's arrays and frames to encoded sequences, and statistics of their columns."""
