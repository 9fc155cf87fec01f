from .matrices import filtered as filtered
from .matrices import posteriors as posteriors
from .matrices import viterbi as viterbi
