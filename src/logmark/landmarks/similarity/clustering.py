"""Clustering landmarks into "kinds": Ward's agglomerative method, refined by steps of k-means."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.results import Cluster, Moment
from logmark.landmarks.similarity.cluster_labels import ClusterDescriber, Heading
from logmark.landmarks.similarity.embedding import Embedding, EpisodeSummary, similarity
from logmark.landmarks.similarity.neighbours import LEAST_SIMILARITY, neighbours
from logmark.landmarks.similarity.signs import Sign, signs_of
from logmark.prototypes import nearest_prototype, split_cells

MOST_CLUSTERS = 8
INITIAL_CLUSTERS = 32
MERGE_SIMILARITY = 0.75  # of two centres, from which their clusters are merged
TOLD_WELL = 0.8  # the fit of a title that has a card's first reason, or its next two
SAMPLE = 2000  # landmarks that are clustered, spread over the ranking


def cluster_moments(moments: Sequence[Moment], count: int) -> list[Cluster]:
    """Set each moment's `similar` and `kind`, and return the clusters of the first `count`, best first.

    A weaker episode joins a cluster only if it is also similar enough to it.
    """
    embedding = Embedding.of([EpisodeSummary.of(moment) for moment in moments])
    for moment, rows in zip(moments, neighbours(embedding.points()), strict=True):
        moment.kind, moment.similar = None, [moments[row].rank for row in rows]
    if not count:
        return []
    points = embedding.points(states=False)
    sample = np.arange(0, count, -(-count // SAMPLE))
    describer = ClusterDescriber([moments[row] for row in sample.tolist()], embedding, sample)
    clusters = _agglomerate(points[sample])
    found = [describer.heading(clusters == cluster) for cluster in range(clusters.max() + 1)]
    headings = list({frozenset(heading): heading for heading in found if heading}.values())
    signs = list(map(signs_of, moments))
    headings += _for_strays([signs[row] for row in sample.tolist()], headings)
    # A moment is only of a kind whose title it shows. The last kind takes the others.
    fits = np.column_stack([_fits(signs, headings), np.full(len(signs), 1e-9)]).argmax(axis=1)
    order = list(dict.fromkeys(fits[:count].tolist()))
    headings = [[*headings, ()][i] for i in order]
    assigned = np.array([order.index(fit) if fit in order else -1 for fit in fits.tolist()])
    squared = ((points - _centres(points[:count], assigned[:count])[assigned]) ** 2).sum(axis=1).round(9)
    near = (similarity(squared) >= LEAST_SIMILARITY).tolist()
    for row, kind in enumerate(assigned.tolist()):
        if row < count or (kind >= 0 and headings[kind] and near[row]):
            moments[row].kind = kind
    texts = describer.titles(assigned[sample], headings), describer.rules(assigned[sample], headings)
    kinds = []
    for kind, (title, rule) in enumerate(zip(*texts, strict=True)):
        members = np.flatnonzero(assigned[:count] == kind)
        kinds.append(Cluster(title, rule, moments[members[squared[members].argmin()]].rank, len(members)))
    return kinds


def _fits(cards: list[list[Sign]], headings: list[Heading]) -> Array:
    """Cards by headings: how much of a card a title tells, its first reason counting most.

    It is 0 unless the card shows the whole title.
    """
    weights = {sign: np.zeros(len(cards)) for heading in headings for sign in heading}
    for row, signs in enumerate(cards):
        for place, (channel, side, state) in enumerate(signs):
            for told in (None,) if state is None else (None, state):
                if (own := weights.get((channel, side, told))) is not None:  # type: ignore[call-overload]
                    own[row] += 1 / (1 + place)
    fits = np.zeros((len(cards), len(headings)))
    for column, heading in enumerate(headings):
        shown = np.array([weights[sign] for sign in heading])
        specific = 0.01 * sum(bool(sign.state) for sign in heading)
        fits[:, column] = shown.all(axis=0) * (shown.sum(axis=0) + specific)
    return fits


def _for_strays(landmarks: list[list[Sign]], headings: list[Heading]) -> list[Heading]:
    """While there is room, a kind for the first reason of landmarks that no title tells well."""
    untold = _fits(landmarks, headings).max(axis=1, initial=0) < TOLD_WELL
    strays = Counter(Sign(*signs[0][:2]) for signs in compress(landmarks, untold) if signs)
    return [(sign,) for sign, _ in strays.most_common(max(0, MOST_CLUSTERS - len(headings)))]


def _agglomerate(points: Array) -> Array:
    """Partition finely, merge similar clusters by Ward's criterion, and reassign each point."""
    clusters = _lloyd_steps(points, split_cells(points, INITIAL_CLUSTERS))
    while clusters.max() > 0:
        centres, sizes = _centres(points, clusters), np.bincount(clusters)
        squared = ((centres[:, None] - centres) ** 2).sum(axis=2)
        np.fill_diagonal(squared, np.inf)
        # The centres of diffuse clusters all drift to the middle, so their members must be alike too.
        variance = np.bincount(clusters, ((points - centres[clusters]) ** 2).sum(axis=1)) / sizes
        alike = similarity(squared + variance + variance[:, None]) >= LEAST_SIMILARITY
        allowed = alike & (similarity(squared) >= MERGE_SIMILARITY)
        if not allowed.any() and len(centres) <= MOST_CLUSTERS:
            break
        # Ward's cost: the squared error that a merger adds.
        cost = squared * sizes[:, None] * sizes / (sizes[:, None] + sizes)
        cost = np.where(allowed, cost, np.inf) if allowed.any() else cost
        kept, merged = np.unravel_index(cost.argmin(), cost.shape)
        clusters = _renumbered(np.where(clusters == merged, kept, clusters))
    return _lloyd_steps(points, clusters)


def _lloyd_steps(points: Array, clusters: Array) -> Array:
    for _ in range(2):
        clusters = _renumbered(nearest_prototype(points, _centres(points, clusters))[0])
    return clusters


def _centres(points: Array, clusters: Array) -> Array:
    members = clusters == np.arange(clusters.max() + 1)[:, None]
    return np.asarray(members @ points / members.sum(axis=1, keepdims=True))


def _renumbered(clusters: Array) -> Array:
    """Clusters numbered by their first member."""
    _, first, inverse = np.unique(clusters, return_index=True, return_inverse=True)
    return np.asarray(first.argsort().argsort()[inverse])
