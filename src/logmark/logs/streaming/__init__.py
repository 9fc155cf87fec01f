"""Reading a log as its lines arrive."""
