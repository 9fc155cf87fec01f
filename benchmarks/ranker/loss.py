"""The ranker's loss, and fitting it by L-BFGS-B.

On the public sets, where many labelled events cannot be seen, both terms are bounded: one minus the root of
each event's softmax share against the log's false episodes, and a smooth F1. Planted events should be listed,
and noise should not. Every set counts equally.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from benchmarks.ranker.examples import FALSE, LISTED, Example
from logmark.landmarks.ranking.features import EVIDENCE, NAMES, TYPES
from logmark.landmarks.ranking.ranker import BREADTH, Ranker

# What each term weighs beside the ranking, and the ridge penalty.
F1, PLANTED, BACKGROUND, NOISE, RIDGE = 1.0, 0.3, 0.005, 3.0, 0.0007
# Of the weight of other noise: an extreme step, or a day's whim, cannot always be told from an event.
LENIENCE = {"heavy-tailed": 0.03, "phone": 0.5, "habits": 0.5}
SIMULATED = 2.0  # an event planted in noise is surely a landmark, and surely the only one
EVEN = 0.5  # the ridge draws every view toward this weight, since a few chosen views do not carry over
RIVALS = 20  # of the false episodes of a simulated log, the best so many take part
UNIT = 3.0  # log-odds per unit of the intercept, which evens out the curvature
# Real logs' labels leave out many plain events, so the fit may not ask more significance of them than this.
ENOUGH = dict.fromkeys(TYPES, 10.0) | {"deviation": 100.0, "absence": 6.0, "first time": 5.5}
ENOUGH |= {"margin": 3.0, "missed": 3.0, "silence": 2.5, "change": 1.5}
# Few real logs are uneventful, and real noise has more kinds than those simulated here.
LEAST = {"eventful log": 2.0}
START = Ranker(
    np.array([EVEN] * len(EVIDENCE) + [0, -12.0]),
    np.log1p(list(ENOUGH.values())) / 1.5,
    np.array([3.0, 1.0, 0.5]),
)


@dataclass(frozen=True)
class Examples:
    public: list[Example]
    planted: list[Example]
    noise: list[Example]


@dataclass(frozen=True)
class Rows:
    """The episodes of some examples that take part in the loss."""

    values: np.ndarray
    significances: np.ndarray
    example: np.ndarray
    event: np.ndarray

    @classmethod
    def of(cls, examples: list[Example], chosen: list[tuple[np.ndarray, np.ndarray]]) -> "Rows":
        parts = [
            (each.features.values[rows], each.features.significances[rows], np.full(len(rows), place), events)
            for place, (each, (rows, events)) in enumerate(zip(examples, chosen, strict=True))
        ]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def fit(examples: Examples, ranker: Ranker = START, rounds: int = 2) -> Ranker:
    """Which episodes are suppressed, and where their peaks lie, depends on the weights; hence the rounds."""
    bounds = [(LEAST.get(name, 0 if name in EVIDENCE else None), None) for name in NAMES]
    bounds += [(np.log1p(1.5), np.log1p(ENOUGH[name])) for name in TYPES] + [(1, 8), (1.1, 8), (0.25, 0.75)]
    units = np.array([UNIT if name == "intercept" else 1 for name in NAMES] + [1] * (len(TYPES) + 3))
    ridge = np.array([RIDGE * (name != "intercept") for name in NAMES] + [0] * (len(TYPES) + 3))
    prior = np.array([EVEN * (name in EVIDENCE) for name in NAMES] + [0] * (len(TYPES) + 3))
    for _ in range(rounds):
        terms = [
            _public(examples.public, ranker),
            _planted(examples.planted, ranker),
            _noise(examples.noise, ranker),
        ]

        def objective(scaled, terms=terms):
            parts = [_through(_ranker(scaled * units), *term) for term in terms]
            loss, gradient = (sum(each) for each in zip(*parts, strict=True))
            return loss + ridge @ (scaled - prior) ** 2, gradient * units + 2 * ridge * (scaled - prior)

        start = np.concatenate([ranker.weights, ranker.thresholds, ranker.slopes]) / units
        ranker = _ranker(
            minimize(objective, start, jac=True, bounds=bounds, options={"maxiter": 100}).x * units
        )
    return ranker


def _ranker(parameters: np.ndarray) -> Ranker:
    return Ranker(parameters[: len(NAMES)], parameters[len(NAMES) : -3], parameters[-3:])


def _through(ranker: Ranker, rows: Rows, loss) -> tuple[float, np.ndarray]:
    """A loss of log-odds and its gradient, carried back to the ranker's parameters."""
    terms = ranker.terms(rows.values, rows.significances)
    shares = softmax(terms, axis=1)
    value, slopes = loss(terms.max(axis=1) - np.log(shares.max(axis=1)))
    shares *= slopes[:, None]
    excess = np.log1p(rows.significances.clip(0)) - ranker.thresholds
    breadth = rows.values[:, [BREADTH]]
    own = np.where(excess > 0, ranker.slopes[1] + ranker.slopes[2] * breadth, ranker.slopes[0])
    by_threshold = -np.sum(shares[:, 1:] * own, axis=0)
    by_slope = [
        np.sum(shares[:, 1:] * each)
        for each in (excess.clip(max=0), excess.clip(0), excess.clip(0) * breadth)
    ]
    return value, np.concatenate([shares[:, 0] @ rows.values, by_threshold, by_slope])


def _public(examples: list[Example], ranker: Ranker):
    chosen = []
    for each in examples:
        ranked = each.ranked(ranker)[:LISTED]
        row = {own.tobytes(): i for i, own in enumerate(each.features.values)}
        chosen.append(
            (
                np.array([row[own.features.tobytes()] for own in ranked]),
                each.events_at([own.peak for own in ranked]),
            )
        )
    rows, groups = Rows.of(examples, chosen), [each.group for each in examples]
    weight = np.array([1 / groups.count(name) for name in groups]) / len(set(groups))
    known, inside, false = (
        np.array([len(each.events) for each in examples]),
        rows.event >= 0,
        rows.event == FALSE,
    )
    pairs, event = np.unique(np.column_stack([rows.example, rows.event])[inside], axis=0, return_inverse=True)
    owner, count = pairs[:, 0], len(examples)

    def loss(log_odds):
        odds, listed, slopes = np.exp(log_odds.clip(-60, 60)), expit(log_odds), np.zeros(len(log_odds))
        own, rivals = np.bincount(event, odds[inside]), np.bincount(rows.example, odds * false, count)[owner]
        gain = (weight / known)[owner] * np.sqrt(own / (own + rivals))
        found = np.bincount(owner, own / (1 + own), count)
        total = found + np.bincount(rows.example, listed * false, count) + known
        by_event = (
            gain / 2 * (1 / own - 1 / (own + rivals))
            + (2 * F1 * weight * (total - found) / total**2)[owner] / (1 + own) ** 2
        )
        slopes[inside] = -by_event[event] * odds[inside]
        slopes += false * odds * np.bincount(owner, gain / 2 / (own + rivals), count)[rows.example]
        slopes += false * listed * (1 - listed) * (2 * F1 * weight * found / total**2)[rows.example]
        return -gain.sum() - F1 * weight @ (2 * found / total), slopes

    return rows, loss


def _best(example: Example, ranker: Ranker) -> np.ndarray:
    return np.argsort(-ranker.log_odds(example.features))[:RIVALS]


def _planted(examples: list[Example], ranker: Ranker):
    chosen = []
    for each in examples:
        events = each.events_matching(each.episodes)
        rows = np.union1d(_best(each, ranker), np.flatnonzero(events >= 0))
        chosen.append((rows, events[rows]))
    rows = Rows.of(examples, chosen)
    simulated = np.array([each.group.endswith("simulated") for each in examples])[rows.example]
    wanted = (
        PLANTED
        * np.where(simulated, SIMULATED, 1)
        * (rows.event >= 0)
        / np.array([len(each.events) for each in examples])[rows.example]
        / len(examples)
    )
    # A real background has events of its own, but a simulated one has none.
    apart = np.concatenate([each.apart(own) for each, (own, _) in zip(examples, chosen, strict=True)])
    unwanted = np.where(simulated, 1, BACKGROUND) * apart / len(examples)

    def loss(log_odds):
        """The logarithm of the logistic loss, so that a few hopeless events do not rule."""
        missed, (value, slopes) = np.logaddexp(0, -2 * log_odds), _listed(log_odds, unwanted)
        return value + wanted @ np.log1p(missed) / 2, slopes - wanted * expit(-2 * log_odds) / (1 + missed)

    return rows, loss


def _noise(examples: list[Example], ranker: Ranker):
    rows = Rows.of(examples, [(best := _best(each, ranker), np.full(len(best), FALSE)) for each in examples])
    weight = np.array([LENIENCE.get(each.group, 1) for each in examples])[rows.example]
    return rows, lambda log_odds: _listed(log_odds, NOISE * weight / len(examples))


def _listed(log_odds: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """A smooth, weighted count of what is listed."""
    listed = expit(2 * log_odds)
    return weights @ listed, 2 * weights * listed * (1 - listed)
