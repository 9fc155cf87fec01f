"""The defaults and checks of the arguments that all estimators share."""

import math
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing, warn
from logmark._core.parallel import thread_count
from logmark._core.validation import check_choice, check_int

if TYPE_CHECKING:
    from logmark.hmm.estimators.base import BaseHMM

N_ITER, TOL, N_INIT = 500, 1e-3, 8


def check_arguments(model: "BaseHMM") -> None:
    model._states()
    check_int("n_iter", model.n_iter, 0)
    check_int("n_init", model.n_init, 1, 10_000)
    check_choice("implementation", getattr(model, "implementation", "log"), ("log", "scaling"))
    check_choice("algorithm", model.algorithm, ("viterbi", "map"))
    check_choice("left_to_right", model.left_to_right, (False, True))
    check_int("min_stay", model.min_stay, 1)
    thread_count(model.n_jobs)
    if not isinstance(model.tol, (float, Real)) or math.isnan(model.tol):
        raise InputError(f"tol must be a number, not {model.tol!r}.")
    letters = "st" + "".join(model._emission_attributes)
    for name in "params", "init_params":
        if not isinstance(value := getattr(model, name), str):
            raise InputError(f"{name} must be a string of the letters {letters!r}, not {value!r}.")
        if value.strip(letters) and (left_out := [letter for letter in letters if letter not in value]):
            warn(f"{name}={value!r} leaves out {listing(left_out)}, and has letters not among {letters!r}.")


def check_prior(name: str, value: Any, shape: tuple[int, ...], low: float = 0) -> Array:
    """A prior's values, broadcast to `shape`."""
    try:
        array = np.broadcast_to(np.asarray(value, float), shape)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number or an array of shape {shape}.") from None
    if not (np.isfinite(array) & (array >= low)).all():
        raise InputError(f"{name} must be finite" + (f" and at least {low:g}." if low > -math.inf else "."))
    return array


def differs(value: Any, neutral: float | None) -> bool:
    """Whether a prior is set to anything but the value that has no effect."""
    return value is not None and not (isinstance(value, int | float) and value == neutral)
