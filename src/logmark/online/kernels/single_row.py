"""The row loop on one packed row. Passing arrays would cost more than the row's arithmetic."""

from collections.abc import Callable

import numpy as np

from logmark._core.jit.decorators import entry_point, kernel
from logmark._core.jit.intrinsics import address_of, array_at, keep_alive, struct_at
from logmark.online.features.hashing import read_cells
from logmark.online.kernels import record_types as at
from logmark.online.kernels.row_loop import run

NO_ROOM, UNREADABLE = -np.inf, np.inf
_CELL_WORDS, _EXAMPLE_WORDS = at.CELL.itemsize // 8, at.EXAMPLE.itemsize // 8


@kernel
def run_row(
    model_address: int,
    packing_address: int,
    payload: bytes,
    separator: int,
    y: float,
    weight: float,
    time: float,
    mixture: bool | None,
    classes: bool | None,
    regression: bool | None,
) -> float:
    """Learn a row, packed as for `read_cells`, and return the number of weights.

    With a weight of 0, return P(+1) or a regression's mean instead.
    """
    model, packing = struct_at(model_address, at.MODEL), struct_at(packing_address, at.PACKING)
    width, horizon = packing.width, struct_at(model.options, at.OPTIONS).row_horizon
    work = np.empty(width + 1 + _EXAMPLE_WORDS, np.int64)
    cells = array_at(address_of(work), np.int64, width, 1)
    schedule = array_at(address_of(work) + 8 * width, np.int64, 1)
    address, no_starts = address_of(schedule) + 8, array_at(address_of(work), np.int64, 0)
    if not read_cells(address_of(payload), len(payload), packing.numbers, separator, cells):
        return UNREADABLE
    example, layout = struct_at(address, at.EXAMPLE), array_at(packing.layout, np.int64, width, _CELL_WORDS)
    example.y, example.weight, example.time = y, weight, time
    schedule[0] = at.LEARN if weight else at.PREDICT
    # Numba would compile `run` again for constants.
    no_trace, resumed, eight = len(no_starts), len(no_starts) > 0, cells.strides[0]
    done, _ = run(
        model_address, schedule, resumed, horizon, (address_of(cells), eight, eight), layout, no_starts,
        address, len(schedule), no_trace, mixture, classes, regression,
    )  # fmt: skip
    if done == 0:
        return NO_ROOM
    counters = struct_at(model.counters, at.COUNTERS)
    answer: float = counters.weights if weight else example.probability if regression is None else example.mu
    keep_alive(work)
    return answer


def row_kernel(mixture: bool | None, classes: bool | None, regression: bool | None) -> Callable[..., float]:
    """`run_row` for one kind of model."""
    return entry_point(run_row, 0, 0, b"", 0, 0.0, 0.0, 0.0, mixture, classes, regression)  # type: ignore[no-any-return]
