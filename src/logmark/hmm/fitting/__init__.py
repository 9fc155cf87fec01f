"""EM, restarts and the choice of the number of states."""
