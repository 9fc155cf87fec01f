"""What a fit leaves in `statistics_` for `partial_fit`."""

from collections import UserDict
from functools import cached_property
from typing import Any

from logmark.hmm.fitting.em import BaumWelch, EMRun
from logmark.hmm.transitions import MarkovChain


class FitMemory(UserDict[str, Any]):
    """The sums of a finished run, the scales of its data, and which starts and moves `structure` allows.

    They are plain data, fit for a model file, and worked out on first use, since most fits never need them.
    """

    def __init__(self, trainer: BaumWelch, run: EMRun, structure: MarkovChain) -> None:
        self._statistics = run.statistics or trainer.e_step(run, trainer.n_jobs)[1]
        self._settings, self._run, self._structure = trainer.settings, run, structure

    @cached_property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        return {
            "sums": self._statistics.carried(self._run.chain, self._run.family),
            "variance_floor": self._settings.variance_floor,
            "heaps": [tuple(heap) for heap in self._settings.heaps],
            "covariate_scales": self._settings.priors.get("covariate_scales"),
            "starts": self._structure.start > 0,
            "moves": self._structure.transitions > 0,
        }
