"""What happened in an episode: the log's own texts that are common inside it and rare outside (lift)."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from logmark._core.arrays import Array
from logmark.logs.timeline import DAY, MINUTE, Timeline

MOST_TEXTS = 3
LONGEST_TEXT = 80
LEAST_LIFT = 3.0  # how many times commoner a text is inside than outside
LEAST_SHARE = 0.15  # of the unusual text of its column, so that one song in a hundred is not told
LEAST_EXTENT = 0.25  # of the episode, so that one appointment does not stand for a month
SEPARATOR = "; "
COORDINATES = r"-?\d{1,3}\.\d{3,}°?\s*[NS]?\s*(?:[,;/ ]|%2C)\s*(?:lo?ng?\w*\W{1,3})?-?\d{1,3}\.\d{3,}°?[EW]?"


class TextIndex:
    """One entity's texts. A row weighs as much as it lasts, and at least a minute."""

    def __init__(self, timeline: Timeline) -> None:
        rows = timeline.context
        names = rows.select("signal", "text").unique(maintain_order=True).with_row_index("code")
        self.codes = rows.join(names, ["signal", "text"], "left", maintain_order="left")["code"].to_numpy()
        self.texts, self.signals = names["text"], names["signal"].rank("dense").to_numpy()
        self.starts, self.ends = rows["start"].to_numpy(), rows["end"].to_numpy()
        self.ends = np.maximum(self.ends, self.starts + 1)
        self.reach = np.maximum.accumulate(self.ends)
        self.totals = np.bincount(self.codes, np.maximum(self.ends - self.starts, MINUTE))
        self.counts = np.bincount(self.codes)
        self.span = len(timeline) * timeline.step

    def telling(self, start: int, end: int) -> list[str]:
        """Each column's most telling text, the best first, and then their runners-up."""
        rows = np.arange(np.searchsorted(self.reach, start, "right"), np.searchsorted(self.starts, end))
        rows = rows[self.ends[rows] > start]
        starts, ends = np.maximum(self.starts[rows], start), np.minimum(self.ends[rows], end)
        codes, own = np.unique(self.codes[rows], return_inverse=True)
        inside = np.bincount(own, np.maximum(ends - starts, MINUTE))
        whole = np.bincount(own, np.maximum(self.ends[rows] - self.starts[rows], MINUTE))
        lift = self._lift(codes, whole, end - start)
        unusual = np.where(lift >= LEAST_LIFT, inside, 0)
        signals = self.signals[codes]
        share = unusual / np.maximum(np.bincount(signals, unusual)[signals], 1)
        first, last = np.full(len(codes), end), np.full(len(codes), start)
        np.minimum.at(first, own, starts)
        np.maximum.at(last, own, ends)
        told = np.flatnonzero((share >= LEAST_SHARE) & (last - first + DAY >= LEAST_EXTENT * (end - start)))
        told = told[np.argsort(-share[told] * np.log(lift[told]), kind="stable")]
        place = [int((signals[told[:at]] == signals[each]).sum()) for at, each in enumerate(told)]
        return [self.texts[int(code)] for code in codes[told[np.argsort(place, kind="stable")]]]

    def _lift(self, codes: Array, weights: Array, length: int) -> Array:
        """The rate of the episode's rows over that of the others, to which half a row is added.

        An episode counts as a day at least, so that what happens daily is not unusual at its own hour.
        """
        within = max(length, min(DAY, self.span // 10))
        others = self.totals[codes] - weights + self.totals[codes] / self.counts[codes] / 2
        lift: Array = (weights / within) / (others / max(self.span - within, within))
        return lift


def caption(texts: Iterable[str], hidden: Sequence[str] = ()) -> str:
    """The first few texts as one short line, without coordinates or the `hidden` names."""
    private = re.compile("|".join([COORDINATES, *(rf"\b{re.escape(name)}\b" for name in hidden)]), re.I)
    shown: dict[str, str] = {}
    for text in texts:
        text = " ".join(private.sub("…", text[: 10 * LONGEST_TEXT]).split())
        if any(map(str.isalnum, text)):
            short = text if len(text) <= LONGEST_TEXT else text[: LONGEST_TEXT - 1].rstrip() + "…"
            shown.setdefault(short.casefold(), short)
    return SEPARATOR.join(list(shown.values())[:MOST_TEXTS])


def texts_of(timeline: Timeline, spans: Sequence[tuple[int, int]]) -> list[list[str]]:
    """For each start and end, the telling texts."""
    if timeline.context.is_empty():
        return [[] for _ in spans]
    index = TextIndex(timeline)
    return [index.telling(start, end) for start, end in spans]
