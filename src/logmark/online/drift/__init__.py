"""Detecting a change of distribution, and refitting after one."""
