"""More than two classes: a probit for each against the rest, with their probabilities scaled to add to 1."""

from typing import Any

from logmark._core.arrays import Array
from logmark._core.jit.decorators import subroutine

LEAST = 1e-300  # 0 is kept for a class that has no member yet


@subroutine
def sign(y: float, member: int) -> float:
    """A member's own label. The first class is coded as -1."""
    return 1.0 if max(y, 0.0) == member else -1.0


@subroutine
def normalise(probabilities: Array, members: int, out: Any) -> None:
    total = 0.0
    for member in range(members):
        total += max(probabilities[member], LEAST)
    for member in range(members):
        out[member] = max(probabilities[member], LEAST) / total
