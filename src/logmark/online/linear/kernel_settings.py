"""An estimator's parameters, checked and put in the form that the kernel reads."""

import datetime
import math
import re
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.validation import check_choice, check_float, check_int
from logmark.online.features.hashing import column_seed, of_texts
from logmark.online.kernels import record_types as at
from logmark.online.kernels.model_averaging import horizon_for
from logmark.online.linear.weight_table import hash_index

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def check_variance(name: str, value: Any) -> float:
    return check_float(name, value, 1e-50, 1e50)


def single_member(prior_variance: Any, epsilon: Any) -> list[tuple[float, float, float]]:
    epsilon = check_float("epsilon", epsilon, 0, 1, ends="[)")
    return [(check_variance("prior_variance", prior_variance), epsilon, 0.0)]


class LinearSettings:
    """`members` holds a (total prior variance, epsilon, variance of the bias's walk) for each model."""

    def __init__(
        self,
        members: Sequence[tuple[float, float, float]],
        *,
        categorical: Sequence[str] | None,
        crosses: Sequence[Sequence[str]] | None,
        max_weights: int | None,
        base_rate: float | None = None,
        beta: float = 1.0,
        bias_variance: float = 1.0,
        numeric: str = "encode",
        priors: Mapping[Any, Any] | None = None,
        half_life: Any = None,
        time: str | None = None,
        delay: int = 0,
    ) -> None:
        if (half_life is None) != (time is None):
            raise InputError("half_life and time, the name of the column of times, go together.")
        self.time = None if time is None else _names("time", [time])[0]
        self.delay = check_int("delay", delay)
        self.raw = check_choice("numeric", numeric, ("encode", "raw")) == "raw"
        self.categorical = frozenset(_names("categorical", () if categorical is None else categorical))
        self.crosses = _crosses(crosses or ())
        self.cap = 2**30 if max_weights is None else check_int("max_weights", max_weights, 10, 2**30)
        self.members, self.hyperparameters = len(members), np.array(members, float).T.copy()
        rate = 0.5 if base_rate is None else check_float("base_rate", base_rate, 0, 1, ends="()")
        length, self.in_seconds = (math.inf, False) if half_life is None else _duration(half_life)
        self.decay_rate = math.log(2) / length
        self.options = options = np.zeros(1, at.OPTIONS)
        options["beta2"] = check_float("beta", beta, 1e-6, 1e6) ** 2
        options["bias_sigma2"] = check_variance("bias_variance", bias_variance)
        options["base_quantile"], options["decay_rate"] = NormalDist().inv_cdf(rate), self.decay_rate
        options["row_horizon"] = horizon_for(1, self.delay)
        options["base_mean"], options["base_weight"] = 2 * rate - 1, 0.5 / min(rate, 1 - rate)
        keys, given = _priors(priors or {}, members[0][at.PRIOR_VARIANCE])
        subjects = _names("priors", [key[0] if isinstance(key, tuple) else key for key in priors or ()])
        self.mentioned = self.categorical.union(subjects, *self.crosses) - set(map(cross_name, self.crosses))
        self.with_level_priors = {
            name for name, key in zip(subjects, priors or (), strict=True) if isinstance(key, tuple)
        }
        self.symmetric = rate == 0.5 and not given["mu"].any()
        seeds = np.zeros((len(self.crosses), 1 + max(map(len, self.crosses), default=0)), np.int64)
        for row, cross in zip(seeds, self.crosses, strict=True):
            row[: 1 + len(cross)] = [column_seed(name) for name in (cross_name(cross), *cross)]
        self.arrays = (hash_index(keys, len(keys)), given, seeds)


def cross_name(cross: Sequence[str]) -> str:
    return " & ".join(cross)


def _names(what: str, names: Any) -> tuple[str, ...]:
    if isinstance(names, str) or not hasattr(names, "__iter__"):
        raise InputError(f"{what} must be a list of column names, not {names!r}.")
    return tuple(name if isinstance(name, str) else f"x{name}" for name in names)


def _crosses(crosses: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    named = [_names("Each of crosses", cross) for cross in crosses]
    if short := [cross for cross in named if len(cross) < 2]:
        raise InputError(f"A cross needs two columns or more, not {short[0]!r}.")
    return list(dict.fromkeys(named))


def _duration(value: Any) -> tuple[float, bool]:
    """Its length, and whether it had a unit, which makes that seconds."""
    has_unit = False
    if isinstance(value, str):
        if not (match := re.fullmatch(r"\s*(\d+\.?\d*)\s*([smhdw]?)\s*", value.lower())):
            raise InputError(
                f"half_life must be a number or a duration such as 30s, 2h or 7d, not {value!r}."
            )
        value, has_unit = float(match[1]) * SECONDS.get(match[2], 1), bool(match[2])
    elif isinstance(value, datetime.timedelta | np.timedelta64):
        value, has_unit = float(np.timedelta64(value) / np.timedelta64(1, "s")), True
    return check_float("half_life", value, 1e-100), has_unit


def _priors(priors: Mapping[Any, Any], total: float) -> tuple[Array, Array]:
    """Keys, and the PRIOR of each."""
    if not isinstance(priors, Mapping):
        raise InputError(f"priors must map columns, or (column, level), to (mean, variance), not {priors!r}.")
    keys, given = [], []
    for subject, prior in priors.items():
        if not isinstance(prior, Sequence | np.ndarray) or isinstance(prior, str) or len(prior) != 2:
            raise InputError(f"The prior of {subject!r} must be (mean, variance), not {prior!r}.")
        column, *level = subject if isinstance(subject, tuple) and len(subject) == 2 else (subject,)
        seed = column_seed(_names("priors", [column])[0])
        keys.append(seed ^ int(of_texts(level)[0]) if level else seed)
        variance = 0.0 if prior[1] is None else check_variance(f"The prior variance of {subject!r}", prior[1])
        given.append((check_float(f"The prior mean of {subject!r}", prior[0], -1e50, 1e50), variance / total))
    return np.array(keys, np.int64), np.array(given, at.PRIOR)
