"""The passes over a row's terms, in the vectors that suit a mixture, several classes or a single model."""

from typing import Any

from logmark._core.arrays import Array
from logmark._core.jit import simd
from logmark._core.jit.decorators import subroutine
from logmark.online.kernels import centring, single_model, update
from logmark.online.kernels import record_types as at

MEMBERS, CLASSES = (0,) * at.N_MEMBERS, (0,) * at.CLASS_LANES


@subroutine
def sum_terms(
    terms: Any, count: int, packed: int, score: Array, mixture: bool | None, classes: bool | None
) -> None:
    if mixture is not None:
        update.sum_terms(terms, count, score, simd.fill(0.0, MEMBERS), 1)
    elif classes is not None:
        update.sum_terms(terms, count, score, simd.fill(0.0, CLASSES), score.shape[1] // at.CLASS_LANES)
    else:
        single_model.sum_terms(terms, count, packed, score)


@subroutine
def sum_overlaps(
    terms: Any,
    count: int,
    packed: int,
    curvature: float,
    score: Array,
    mixture: bool | None,
    classes: bool | None,
) -> None:
    if mixture is not None:
        centring.sum_overlaps(terms, count, curvature, score, simd.fill(0.0, MEMBERS), 1)
    elif classes is not None:
        vectors = score.shape[1] // at.CLASS_LANES
        centring.sum_overlaps(terms, count, curvature, score, simd.fill(0.0, CLASSES), vectors)
    else:
        single_model.sum_overlaps(terms, count, packed, curvature, score)


@subroutine
def update_weights(
    terms: Any,
    count: int,
    packed: int,
    score: Array,
    settings: Array,
    now: float,
    mixture: bool | None,
    classes: bool | None,
) -> None:
    if mixture is not None:
        update.update_weights(terms, count, score, settings, now, simd.fill(0.0, MEMBERS), 1)
    elif classes is not None:
        vectors = score.shape[1] // at.CLASS_LANES
        update.update_weights(terms, count, score, settings, now, simd.fill(0.0, CLASSES), vectors)
    else:
        single_model.update_weights(terms, count, packed, score, settings, now)
