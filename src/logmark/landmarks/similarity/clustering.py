"""Clustering landmarks into "kinds": Ward's agglomerative method, refined by steps of k-means."""

from collections.abc import Sequence

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.results import Cluster, Moment
from logmark.landmarks.similarity.cluster_labels import ClusterDescriber
from logmark.landmarks.similarity.embedding import Embedding, EpisodeSummary, similarity
from logmark.landmarks.similarity.neighbours import LEAST_SIMILARITY, neighbours
from logmark.prototypes import nearest_prototype, split_cells

MOST_CLUSTERS = 8
INITIAL_CLUSTERS = 32
MERGE_SIMILARITY = 0.75  # of two centres, from which their clusters are merged
SAMPLE = 2000  # landmarks that are clustered, spread over the ranking


def cluster_moments(moments: Sequence[Moment], count: int) -> list[Cluster]:
    """Set each moment's `similar` and `kind`, and return the clusters of the first `count`, best first.

    A weaker episode joins the nearest cluster, if it is similar enough.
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
    # A landmark that shows nothing of its kind's title goes with the other strays.
    clusters = _renumbered(np.where(describer.fitting(clusters), clusters, -1))
    # Kinds that a person would call the same are one kind.
    while len(set(titles := describer.titles(clusters))) < len(titles):
        clusters = _renumbered(np.array([titles.index(title) for title in titles])[clusters])
    centres = _centres(points[sample], clusters)
    assigned, distances = nearest_prototype(points, centres)
    assigned[sample] = clusters
    belongs = (similarity(distances**2) >= LEAST_SIMILARITY) | (np.arange(len(moments)) < count)
    for row in np.flatnonzero(belongs).tolist():
        moments[row].kind = int(assigned[row])
    off_centre = np.linalg.norm(points[:count] - centres[assigned[:count]], axis=1).round(9)
    found = []
    for kind, (title, rule) in enumerate(
        zip(describer.named(clusters, titles), describer.rules(clusters), strict=True)
    ):
        members = np.flatnonzero(assigned[:count] == kind)
        found.append(Cluster(title, rule, moments[members[off_centre[members].argmin()]].rank, len(members)))
    return found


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
