"""The tree of tree-augmented naive Bayes."""

import numpy as np

from logmark._core.arrays import Array
from logmark.bayesnet.cpt import count_family
from logmark.bayesnet.structure.delta_scores import DeltaScorer
from logmark.bayesnet.structure.family_scores import table_score
from logmark.bayesnet.structure.scores.bic import PenalisedLikelihood


def augmenting_tree(codes: Array, sizes: list[int]) -> list[tuple[int, int]]:
    """Chow-Liu tree: the (parent, child) arcs of greatest mutual information given the class.

    The class is the last node of codes[node, row].
    """
    label, widths = len(sizes) - 1, np.array(sizes)
    likelihood = PenalisedLikelihood(0.0)
    scorer = DeltaScorer(np.maximum(codes, 0), widths, likelihood)
    incomplete = codes.min(axis=1) < 0

    def pair_gain(child: int, parent: int) -> float:
        """Over the rows that have both."""
        counts = count_family("a pair of columns", codes, widths, [parent, label, child]).astype(np.int64)
        joined, apart = (
            table_score(each.ravel(), each.size // sizes[child], sizes[child], likelihood)
            for each in (counts, counts.sum(axis=0))
        )
        return joined - apart

    # Prim's algorithm, which needs each pair only once.
    outside = np.flatnonzero(widths[:label] > 1)
    gain, source = np.full(len(sizes), -np.inf), np.full(len(sizes), -1)
    arcs = []
    while len(outside):
        node = int(outside[gain[outside].argmax()])
        outside = outside[outside != node]
        if source[node] >= 0:
            arcs.append((int(source[node]), node))
        partial = incomplete[outside] | incomplete[node]
        fresh = scorer.gains(node, [label], outside[~partial])
        fresh[outside[partial]] = [pair_gain(node, other) for other in outside[partial].tolist()]
        better = outside[fresh[outside] > gain[outside]]
        gain[better], source[better] = fresh[better], node
    return arcs
