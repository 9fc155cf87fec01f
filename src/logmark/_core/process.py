"""What the process was started for."""

# Set before any estimator is imported, when the whole process is one command of an engine.
is_engine_command = False
