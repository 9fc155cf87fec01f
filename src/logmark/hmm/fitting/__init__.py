"""Baum-Welch EM, restarts, split-merge moves and the choice of the number of states."""
