"""Initial parameters for EM, from k-means or exchange clustering of a subsample."""
