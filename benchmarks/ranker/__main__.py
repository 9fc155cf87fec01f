"""Fit the ranker on the public sets and on simulations, and write its weights into the package."""

import json

import numpy as np

from benchmarks.ranker.loss import fit
from benchmarks.ranker.training import figures, gather
from logmark.landmarks.ranking.features import NAMES, TYPES
from logmark.landmarks.ranking.ranker import WEIGHTS, Ranker


def write(ranker: Ranker) -> None:
    stored = {
        "features": dict(zip(NAMES, ranker.weights.round(3).tolist(), strict=True)),
        "enough significance": dict(zip(TYPES, np.expm1(ranker.thresholds).round(2).tolist(), strict=True)),
        "slopes": ranker.slopes.round(3).tolist(),
    }
    WEIGHTS.write_text(json.dumps(stored, indent=1) + "\n")


def main() -> None:
    examples = gather()
    write(ranker := fit(examples))
    precision, f1 = np.mean(list(figures(examples.public, ranker).values()), axis=0)
    print(f"Wrote {WEIGHTS.name}. On its own sets: average precision {precision:.3f}, F1 {f1:.3f}.")


if __name__ == "__main__":
    main()
