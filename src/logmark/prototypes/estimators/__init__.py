"""The scikit-learn classes. Nothing outside this folder imports scikit-learn."""
