"""Naming new weights on a second thread, while the kernel learns the next block."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from logmark._core.arrays import Array
from logmark._core.parallel import thread_count
from logmark.online.features.readers import Block
from logmark.online.features.weight_names import name_terms
from logmark.online.linear.weight_table import WeightTable


class WeightNamer:
    """Works on its `pool` of one thread if `threaded`, and else at once. The order of work is the same."""

    def __init__(
        self, weights: WeightTable, known: Sequence[str], crosses: Sequence[Sequence[str]], threaded: bool
    ) -> None:
        self.weights, self.known, self.crosses = weights, known, crosses
        self.pool = ThreadPoolExecutor(1) if threaded and thread_count(-1) > 1 else None
        self.pending: list[Future[None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self.pool:
            self.pool.shutdown(cancel_futures=failure is not None)
        if failure is None:
            self.wait()

    def name(self, block: Block, origins: Array) -> None:
        """Add the names of the new weights that have these ORIGINs in a block."""
        if len(origins) and self.pool:
            self.pending.append(self.pool.submit(self._name, block, origins))
        elif len(origins):
            self._name(block, origins)

    def wait(self) -> None:
        """Until every weight has its name, as the table needs before it grows or is pruned."""
        while self.pending:
            self.pending.pop(0).result()

    def _name(self, block: Block, origins: Array) -> None:
        columns, levels = name_terms(block, origins, self.known, self.crosses)
        self.weights.columns += columns
        self.weights.levels += levels
