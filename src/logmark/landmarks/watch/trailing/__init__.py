"""Cheap tests of the steps up to each step, which say when the detectors are to look."""
