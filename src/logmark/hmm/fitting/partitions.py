"""The data of a fit as partitions, in this process or on Dask workers, with map and reduce over them."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from logmark._core.errors import InputError, LogmarkError
from logmark.hmm.data.inputs import RawSequences, gather
from logmark.hmm.inference.blocked import Statistics, added


@dataclass(frozen=True)
class Partitions:
    """Values or, with a client, futures of them."""

    items: list[Any]
    client: Any = None

    @classmethod
    def of(cls, X: Any, lengths: Any, states: Any, weights: Any = None) -> "Partitions":
        future = getattr(sys.modules.get("distributed"), "Future", ())
        futures = list(X) if isinstance(X, list | tuple) else [X]
        if not (futures and isinstance(futures[0], future)):
            return cls([gather(X, lengths, states, weights)])
        if lengths is not None or not all(isinstance(each, str | None) for each in (states, weights)):
            raise InputError("With futures, each part holds its own: (X, lengths, states, sample_weight).")
        return cls(futures, futures[0].client).mapped(_unpacked, states=states, weights=weights)

    def mapped(self, function: Callable[..., Any], **arguments: Any) -> "Partitions":
        """The results, left where their data is."""
        if self.client is None:
            return Partitions(self.collect(function, **arguments))
        task = partial(function, **arguments)
        return Partitions(self.client.map(task, self.items, pure=False), self.client)

    def collect(self, function: Callable[..., Any], **arguments: Any) -> list[Any]:
        """The results, brought here in the order of the parts."""
        if self.client is None:
            return [function(item, **arguments) for item in self.items]
        try:
            return list(self.client.gather(self.mapped(function, **arguments).items))
        except sys.modules["distributed"].CancelledError as error:
            raise LogmarkError(
                "A part of the data was lost or cancelled. Scattered data dies with its worker; "
                "make the parts with client.submit or client.map, so that Dask can rebuild them."
            ) from error

    def total(self, function: Callable[..., Statistics], **arguments: Any) -> Statistics:
        """The sum of the partitions' sufficient statistics."""
        if self.client is None and len(self.items) == 1:
            return function(self.items[0], **arguments)
        return reduce(added, self.collect(function, **arguments))


def _unpacked(part: Any, states: str | None, weights: str | None) -> RawSequences:
    given = gather(*part) if isinstance(part, tuple) else gather(part)
    return given._replace(states=states or given.states, weights=weights or given.weights)
