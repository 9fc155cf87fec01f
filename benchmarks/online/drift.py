"""Alarms, and what to do about a changing world."""

import numpy as np
from scipy.signal import lfilter
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import Result, timed
from benchmarks.online.data import changing
from benchmarks.workspace import ROOT
from logmark.online import AdaptiveProbit, DriftMonitor, OnlineProbit, RefitOnDrift, Validation

TRAINING = 2000


def _river_alarms(kind, rows):
    detectors, alarms = [kind() for _ in rows[0]], []
    for number, row in enumerate(rows.tolist()):
        for detector, value in zip(detectors, row, strict=True):
            detector.update(value)
        if any(detector.drift_detected for detector in detectors):
            alarms.append(number)
    return alarms


def alarms():
    from river.drift import ADWIN

    rng, results = np.random.default_rng(1), []
    stable = rng.normal(size=(300_000, 5))
    sticky = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], stable, axis=0)
    changes = [
        np.where((np.arange(4000) >= 2020)[:, None], move, 0) for move in ([0.5, 0, 0, 0, 0], [1, 0, 0, 0, 0])
    ]
    detectors = {
        "DriftMonitor": lambda rows: [alarm.row for alarm in DriftMonitor().update(rows)],
        "river ADWIN, one per column": lambda rows: _river_alarms(ADWIN, rows),
    }
    trials = stable[:80_000].reshape(20, 4000, 5)
    for name, detect in detectors.items():
        detect(trials[0] + changes[1])
        seconds, false = timed(lambda detect=detect: detect(stable))
        delays = []
        for moved in trials + changes[0], trials + changes[1], trials * (1 + changes[1]):
            firsts = [
                min((row - 2020 for row in detect(rows) if row >= 2020), default=np.inf) for rows in moved
            ]
            delays.append(int(np.median(firsts)) if np.isfinite(np.median(firsts)) else "missed")
        results.append([name, int(len(stable) / seconds), len(false), len(detect(sticky)), *delays])
    return Result(
        "Drift alarms",
        "Five simulated Gaussian columns, with default settings. False alarms are counted over 300,000 "
        "rows, where DriftMonitor's stated rate allows 3; sticky rows have a lag-one correlation of 0.9. A "
        "delay is the median, in rows, over 20 streams in which one column changes.",
        [
            "detector",
            "rows a second",
            "false alarms",
            "on sticky rows",
            "delay: mean +0.5 sd",
            "mean +1 sd",
            "sd doubled",
        ],
        results,
    )


def _strategies():
    X, y = changing()
    past, future = (X[:TRAINING], y[:TRAINING]), (X[TRAINING:], y[TRAINING:])
    chances = {"never updated": LogisticRegression().fit(*past).predict_proba(future[0])[:, 1]}
    models = {"rebuilt on drift": RefitOnDrift(LogisticRegression()), "AdaptiveProbit": AdaptiveProbit()}
    models |= {
        f"OnlineProbit, epsilon {epsilon:g}": OnlineProbit(epsilon) for epsilon in (0, 0.001, 0.01, 0.1)
    }
    chances |= {name: model.fit(*past).progressive_proba(*future) for name, model in models.items()}
    return {name: Validation(future[1], proba) for name, proba in chances.items()}


def strategies():
    return Result(
        "Never updating, rebuilding and learning online",
        "A simulated stream of 30,000 rows whose effects wander and twice change outright. Each model "
        f"starts from the first {TRAINING:,} rows; the first two are logistic regressions.",
        ["strategy", "log-loss", "AUC"],
        [[name, score.log_loss, score.auc] for name, score in _strategies().items()],
    )


def draw():
    """Redraw the pictures of docs/online-drift.md."""
    scores = _strategies()
    pictures = {"strategies": list(scores)[:3], "epsilon": list(scores)[3:]}
    for picture, names in pictures.items():
        axes = None
        for name in names:
            axes = scores[name].plot(axes, name)
        axes[0].figure.savefig(ROOT / "docs" / "img" / f"online-{picture}.png", dpi=100)
