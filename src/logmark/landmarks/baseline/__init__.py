"""What each channel is expected to do: its routine."""
