"""Why an episode is a landmark, in words."""
