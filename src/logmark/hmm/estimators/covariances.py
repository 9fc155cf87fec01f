"""Between hmmlearn's four shapes of `covars_` and the two Gaussian families."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark._core.validation import check_choice
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.families.full_gaussian import FullGaussian, check_covariances
from logmark.hmm.families.gaussian import Gaussian
from logmark.hmm.probabilities import check_array

AnyGaussian: TypeAlias = Gaussian | FullGaussian


def check_type(kind: str) -> str:
    return check_choice("covariance_type", kind, ("spherical", "diag", "full", "tied"))


def shape_of(kind: str, components: tuple[int, ...], columns: int) -> tuple[int, ...]:
    """`components` is (states,) or (states, mixture size). A tied matrix is shared along its last axis."""
    if check_type(kind) == "tied":
        return (*components[:-1], columns, columns)
    return (*components, *{"spherical": (), "diag": (columns,), "full": (columns, columns)}[kind])


def flattened(values: Array, components: tuple[int, ...]) -> Array:
    """One row for each component, in the order that the families use."""
    return values.swapaxes(0, 1).reshape(-1, *values.shape[2:]) if len(components) == 2 else values


def unflattened(values: Array, components: tuple[int, ...]) -> Array:
    if len(components) == 1:
        return values.copy()
    return values.reshape(*components[::-1], *values.shape[1:]).swapaxes(0, 1).copy()


def by_component(kind: str, values: Array, components: tuple[int, ...]) -> Array:
    """An array laid out like `covars_`, with one row for each distinct covariance."""
    if kind == "tied":
        return values if len(components) == 2 else values[None]
    return flattened(values, components)


def gaussian_family(kind: str, means: Any, covars: Any, components: tuple[int, ...]) -> AnyGaussian:
    """The checked family that `means_` and `covars_` describe."""
    means = flattened(check_array("means_", means, *components, None), components)
    diagonal = kind in ("spherical", "diag")
    covars = check_array("covars_", covars, *shape_of(kind, components, means.shape[1]), positive=diagonal)
    covars = by_component(kind, covars, components)
    if diagonal:
        variances = covars if kind == "diag" else np.repeat(covars[:, None], means.shape[1], axis=1)
        return Gaussian(means, variances, kind == "spherical")
    return FullGaussian(means, check_covariances("covars_", covars))


def attributes(kind: str, family: AnyGaussian, components: tuple[int, ...]) -> dict[str, Any]:
    """The inverse of `gaussian_family`."""
    if isinstance(family, Gaussian):
        covars = unflattened(family.variances[:, 0] if family.spherical else family.variances, components)
    elif kind == "tied":
        covars = family.covariances.reshape(shape_of(kind, components, family.means.shape[1])).copy()
    else:
        covars = unflattened(family.covariances, components)
    return {"means_": unflattened(family.means, components), "covars_": covars}


def blank(kind: str, stats: ColumnStats, components: tuple[int, ...]) -> AnyGaussian:
    count = int(np.prod(components))
    if check_type(kind) in ("full", "tied"):
        full = FullGaussian.blank(count, stats)
        return full if kind == "full" else replace(full, covariances=full.covariances[:: components[-1]])
    family = Gaussian.blank(count, stats)
    if kind == "diag":
        return family
    return Gaussian(family.means, np.full(family.means.shape, family.variances.mean()), True)
