"""The work around the kernel while it learns: reading the next block, and naming the last one's weights."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from logmark._core.arrays import Array
from logmark._core.parallel import Item, Result, thread_count
from logmark.online.features.names import name_terms
from logmark.online.features.readers import Block
from logmark.online.probit.weight_table import Weights


class Sideline:
    """On one second thread if the call is `long`, and else at once. The order of work is the same."""

    def __init__(
        self, weights: Weights, known: Sequence[str], crosses: Sequence[Sequence[str]], long: bool
    ) -> None:
        self.weights, self.known, self.crosses = weights, known, crosses
        self.pool = ThreadPoolExecutor(1) if long and thread_count(-1) > 1 else None
        self.naming: list[Future[None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self.pool:
            self.pool.shutdown(cancel_futures=failure is not None)
        if failure is None:
            self.wait()

    def ahead(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Yield `work(item)` in order, with the next one under way."""
        if self.pool is None:
            yield from map(work, items)
            return
        coming = self.pool.submit(work, items[0])
        for item in items[1:]:
            ready, coming = coming, self.pool.submit(work, item)
            yield ready.result()
        yield coming.result()

    def name(self, block: Block, born: Array) -> None:
        """Add the names of new weights, given as rows of `Weights.origins`."""
        if len(born) and self.pool:
            self.naming.append(self.pool.submit(self._name, block, born))
        elif len(born):
            self._name(block, born)

    def wait(self) -> None:
        """Until every weight has its name, as the table needs before it grows or is pruned."""
        while self.naming:
            self.naming.pop(0).result()

    def _name(self, block: Block, born: Array) -> None:
        columns, levels = name_terms(block, born[:, 1], born[:, 2], self.known, self.crosses)
        self.weights.columns += columns
        self.weights.levels += levels
