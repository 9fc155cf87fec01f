"""Rule lists, learned by sequential covering."""
