"""The estimators: hmmlearn's arguments and attributes, mapped onto emission families."""
