"""Hidden Markov models against hmmlearn and statsmodels."""

from benchmarks.hmm.quality import compatibility, harder_optima, optimum, spoken_digits
from benchmarks.hmm.switching import extension_interfaces, extensions, switching
from benchmarks.hmm.timing import interfaces, other_shapes, processes, speed, threads

TITLE = "Hidden Markov models"
BENCHMARKS = [
    speed,
    other_shapes,
    switching,
    extensions,
    extension_interfaces,
    threads,
    interfaces,
    processes,
    optimum,
    harder_optima,
    spoken_digits,
    compatibility,
]
