"""Slow, obvious versions of the prototype algorithms."""

import itertools
import math
from collections import defaultdict

import numpy as np


def squared_distances(rows, prototypes):
    return ((np.asarray(rows, float)[:, None] - np.asarray(prototypes, float)) ** 2).sum(axis=2)


def as_sets(cells):
    """A partition, whatever its numbering."""
    return {frozenset(np.flatnonzero(cells == cell).tolist()) for cell in set(cells)}


def split_cells(rows, count):
    cells = [np.arange(len(rows))]
    while len(cells) < count:
        cells.sort(key=lambda cell: rows[cell].var(axis=0).sum() * len(cell))
        cell = cells.pop()
        column = rows[cell, rows[cell].var(axis=0).argmax()]
        cells += [cell[column <= column.mean()], cell[column > column.mean()]]
    return {frozenset(cell.tolist()) for cell in cells}


def partition(cube, labels, members=None, low=None, side=1.0):
    """RPA's cells as (members, lower corner, side)."""
    if members is None:
        members, low = list(range(len(cube))), np.zeros(cube.shape[1])
    if len(set(labels[members])) == 1 or (cube[members] == cube[members[0]]).all():
        return [(members, low, side)]
    children = defaultdict(list)
    for row in members:
        children[tuple(cube[row] >= low + side / 2)].append(row)
    return [
        cell
        for upper, rows in children.items()
        for cell in partition(cube, labels, rows, low + np.array(upper) * side / 2, side / 2)
    ]


def information_weights(cube, labels):
    from sklearn.metrics import mutual_info_score

    cells, weights = partition(cube, labels), []
    for j, column in enumerate(cube.T):
        edges = {edge for _, low, side in cells for edge in (low[j], low[j] + side)}
        weights.append(mutual_info_score(labels, [sum(x >= edge for edge in edges) for x in column]))
    return np.array(weights) / sum(weights)


def select(points, owners, rows, labels):
    """IRPA's choice, for classes of similar size."""

    def right(chosen):
        return np.sum(owners[chosen][squared_distances(rows, points[chosen]).argmin(axis=1)] == labels)

    kept = sorted(owners.tolist().index(label) for label in set(owners))
    for candidate in range(len(points)):
        if candidate not in kept and right([*kept, candidate]) > right(kept):
            kept.append(candidate)
    return kept


def glvq_loss(row, own, other, metric):
    near, far = (np.sum(((row - point) @ metric) ** 2) for point in (own, other))
    return 1 / (1 + math.exp(-8 * (near - far) / (near + far)))


def ranked_boxes(row, boxes, weights):
    def key(box):
        gap = np.maximum(np.maximum(box["low"] - row, row - box["high"]), 0)
        return np.linalg.norm(weights * gap) * box["uses"] / box["successes"], np.sum(
            box["high"] - box["low"]
        )

    return sorted(boxes, key=key)


def each(rows, labels, seeds, rate):
    boxes, weights = [], np.ones(rows.shape[1])
    for row, label in zip(rows, labels, strict=True):
        nearest = ranked_boxes(row, boxes, weights)[:2] if len(boxes) >= seeds else []
        for box in nearest:
            box["uses"] += 1
            if box["label"] == label:
                box["successes"] += 1
                box["low"], box["high"] = np.minimum(box["low"], row), np.maximum(box["high"], row)
                break
        else:
            if nearest:
                weights *= np.where(
                    (nearest[0]["low"] <= row) & (row <= nearest[0]["high"]), 1 + rate, 1 - rate
                )
            boxes.append({"low": row, "high": row, "label": label, "uses": 1, "successes": 1})
    return boxes, weights / weights.max()


def left_out(rows, cells, cell_labels, counts, shrinkage):
    """squared[class, row] to the cells' shrunk boxes, rebuilt without the row. At 1 they are means."""
    squared = np.full((cell_labels.max() + 1, len(rows)), np.inf)
    for i, row in enumerate(rows):
        rest = counts - (np.arange(len(rows)) == i) * (1 if counts.dtype.kind == "i" else counts[i])
        for cell, label in enumerate(cell_labels):
            if (own := (cells == cell) & (rest > 0)).any():
                mean = np.average(rows[own], axis=0, weights=rest[own])
                low, high = (
                    side + shrinkage * (mean - side) for side in (rows[own].min(0), rows[own].max(0))
                )
                squared[label, i] = min(squared[label, i], np.sum((row - row.clip(low, high)) ** 2))
    return squared


def calibrated(distances, counts, labels, weights):
    """P[class, row] of least log loss, among those in proportion to prior * count ** g * distance ** -b."""
    from scipy.optimize import minimize
    from scipy.special import softmax

    def shares(values):
        return softmax(values[2:, None] + values[1] * np.log(counts) - values[0] * np.log(distances), axis=0)

    def loss(values):
        return -np.log(shares(values)[labels, np.arange(len(labels))]) @ weights

    bounds = [(0, None), (0, 1), *[(None, None)] * len(distances)]
    return shares(minimize(loss, np.ones(len(distances) + 2), bounds=bounds).x)


def best_subset(levels, labels):
    """Of all sets of levels richer in positives than the rest, the one of best penalised likelihood."""
    present = sorted(set(levels))

    def likelihood(part):
        return sum(count * math.log(count / len(part)) for count in np.bincount(part) if count)

    def score(subset):
        inside = np.isin(levels, subset)
        if labels[inside].mean() <= labels.mean():
            return -math.inf
        cost = math.log(math.comb(len(present), len(subset)) * len(present))
        return likelihood(labels[inside]) + likelihood(labels[~inside]) - cost

    sizes = range(1, len(present))
    best = max((subset for size in sizes for subset in itertools.combinations(present, size)), key=score)
    return best if score(best) > likelihood(labels) else ()


def holds(condition, cell):
    """A condition on the user's own value."""
    if cell is None or cell != cell:
        return condition.operator == "is missing"
    match condition.operator:
        case "<=":
            return cell <= condition.value
        case ">":
            return cell > condition.value
        case "is":
            return cell == condition.value
        case "is not":
            return cell != condition.value
        case "in":
            return cell in condition.value
        case "not in":
            return cell not in condition.value
    return False


def first_rule(rules, record):
    return next(i for i, rule in enumerate(rules) if all(holds(c, record[c.name]) for c in rule.conditions))
