"""What a fit leaves in `statistics_` for `partial_fit`: plain data, which goes into model files."""

from typing import Any

from logmark.hmm.fitting.em import BaumWelch, EMRun
from logmark.hmm.transitions import MarkovChain


def remembered(trainer: BaumWelch, run: EMRun, structure: MarkovChain) -> dict[str, Any] | None:
    """The sums of a finished run, the scales of its data, and which starts and moves `structure` allows."""
    if not run.monitor.iter:
        return None
    statistics = run.statistics or trainer.e_step(run, trainer.n_jobs)[1]
    return {
        "sums": statistics.carried(run.chain, run.family),
        "variance_floor": trainer.settings.variance_floor,
        "heaps": [tuple(heap) for heap in trainer.settings.heaps],
        "covariate_scales": trainer.settings.priors.get("covariate_scales"),
        "starts": structure.start > 0,
        "moves": structure.transitions > 0,
    }
