"""The part of the page's data that verdicts change. The viewer sends it again after each."""

import zlib
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from logmark.landmarks.results import Findings, Moment


def in_fixed_order(moments: Sequence[Moment]) -> list[Moment]:
    """In an order that no verdict changes. A moment's place in it is its id in the page."""
    return sorted(
        moments, key=lambda m: (m.start, m.end, m.entity or "", m.peak, m.clues[0].text if m.clues else "")
    )


def milliseconds(start: int, end: int) -> tuple[int, int]:
    return start // 1000, -(-end // 1000)


def build_ranking(findings: Findings, ranks: Container[int] | None = None) -> dict[str, Any]:
    """Of the moments with these ranks, or of all. `run` differs between runs whose cards do."""
    moments = in_fixed_order(findings.moments)
    times = np.array([*(m.start for m in moments), *(m.end for m in moments), len(findings.scores)], np.int64)
    texts = "\0".join([*(m.entity or "" for m in moments), *(clue.text for m in moments for clue in m.clues)])
    leaders = {moment.repeat_of for moment in moments}
    return {
        "run": zlib.crc32(texts.encode(), zlib.crc32(times.tobytes())),
        "count": findings.count,
        "kinds": [{"title": k.title, "rule": k.rule, "typical": k.typical} for k in findings.kinds],
        # In the order that `data.js` names.
        "rows": [
            (
                number,
                m.rank,
                round(float(m.score), 3),
                m.kind,
                m.name if m.name_is_own else None,
                None if m.name_is_own else m.name,
                m.verdict,
                m.similar,
                m.repeat_of,
                findings.repeats_of(m) if m.rank in leaders else "",
            )
            for number, m in enumerate(moments)
            if ranks is None or m.rank in ranks
        ],
        "verdicts": [
            (each.entity, *milliseconds(each.start, each.end), each.choice or "", each.name or "")
            for each in findings.verdicts
        ],
    }
