"""Where the data of a fit lives: in this process, or in parts that stay on Dask workers.

The fit only ever sends a function to the parts and adds up what comes back.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from logmark._core.errors import InputError, LogmarkError
from logmark.hmm.data.inputs import Given, gather
from logmark.hmm.inference.blocked import Statistics, added


@dataclass(frozen=True)
class Parts:
    """Values or, with a client, futures of them."""

    items: list[Any]
    client: Any = None

    @classmethod
    def of(cls, X: Any, lengths: Any, states: Any) -> "Parts":
        future = getattr(sys.modules.get("distributed"), "Future", ())
        futures = list(X) if isinstance(X, list | tuple) else [X]
        if not (futures and isinstance(futures[0], future)):
            return cls([gather(X, lengths, states)])
        if lengths is not None or not (states is None or isinstance(states, str)):
            raise InputError("With futures, lengths and states belong in each part: (X, lengths, states).")
        return cls(futures, futures[0].client).mapped(_unpacked, states=states)

    def mapped(self, function: Callable[..., Any], **arguments: Any) -> "Parts":
        """The results, left where their data is."""
        if self.client is None:
            return Parts(self.ask(function, **arguments))
        task = partial(function, **arguments)
        return Parts(self.client.map(task, self.items, pure=False), self.client)

    def ask(self, function: Callable[..., Any], **arguments: Any) -> list[Any]:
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
        if self.client is None and len(self.items) == 1:
            return function(self.items[0], **arguments)
        return reduce(added, self.ask(function, **arguments))


def _unpacked(part: Any, states: str | None) -> Given:
    given = gather(*part) if isinstance(part, tuple) else gather(part)
    return given if states is None else given._replace(states=states)
