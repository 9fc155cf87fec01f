"""What the families of one column share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark._core.errors import InputError
from logmark.hmm.families.family import NEGLIGIBLE, Family
from logmark.hmm.inference.reductions import products
from logmark.hmm.probabilities import check_array


class Univariate(Family):
    """Every field is an array of (states, 1), and positive unless it is named in `signed`."""

    signed: ClassVar[tuple[str, ...]] = ()

    def checked(self, states: int, name: str) -> Self:
        checked = {
            field: check_array(f"The {field} of {name}", values, states, 1, positive=field not in self.signed)
            for field, values in self.__getstate__().items()
        }
        return replace(self, **checked)


class ExponentialFamily(Univariate):
    """The log-density is linear in a few functions of the value, whose sums are the statistics."""

    @abstractmethod
    def _sufficient(self, x: Array) -> Sequence[Array]:
        """Those functions, beside the constant one."""

    @abstractmethod
    def _natural(self) -> Sequence[Array]:
        """The constant's coefficient and then theirs, each (states, 1)."""

    def _terms(self, X: Array) -> Array:
        terms = np.column_stack([np.ones(len(X)), *self._sufficient(X[:, 0])])
        terms[np.isnan(X[:, 0])] = 0
        return terms

    def log_likelihoods(self, X: Array) -> Array:
        return np.asarray(self._terms(X) @ np.hstack(self._natural()).T)

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        return list(products(self._terms(X), posteriors)[:, :, None])


def newton_step(gradient: Array, curvature: Array) -> Array:
    """Newton's step for the logarithm of a parameter, cut off at one, where its quadratic model fails."""
    return ratio(gradient, np.maximum(curvature, abs(gradient)), above=NEGLIGIBLE)


def refuse_first(X: Array, wrong: Array, name: str, needed: str) -> None:
    if wrong.any():
        row = wrong.argmax()
        raise InputError(f"Column {name!r} must hold {needed}, but row {row} is {X[row, 0]:g}.")
