"""What servers and their monitoring write."""
