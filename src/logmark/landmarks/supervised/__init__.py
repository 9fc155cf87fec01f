"""Learning what a landmark is from labelled events."""
