"""What the process was started for."""

# Set before any estimator is imported, if the whole process is one command that needs no scikit-learn.
plain_estimators = False
