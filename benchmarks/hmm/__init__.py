"""Hidden Markov models against hmmlearn."""

from benchmarks.hmm.quality import compatibility, optimum, spoken_digits
from benchmarks.hmm.timing import interfaces, other_shapes, processes, speed, threads

TITLE = "Hidden Markov models"
BENCHMARKS = [speed, other_shapes, threads, interfaces, processes, optimum, spoken_digits, compatibility]
