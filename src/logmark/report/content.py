"""What the page's scripts draw, cut to fit in 5 MB. Times are milliseconds on the log's clock."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from logmark.landmarks.findings import Findings, entity_column
from logmark.landmarks.moments import Curve, Moment, UsualWeek
from logmark.logs.timeline import Channel
from logmark.report.packing import as_text, pack_charts
from logmark.report.tracks import score_tracks

T = TypeVar("T")
# Bytes of the page. The scores take 0.8 MB more, and the page itself 0.1 MB.
CARD_BYTES, CURVE_BYTES, WEEK_BYTES = 1_300_000, 1_400_000, 900_000
FIRST_OF_EACH = 3  # an entity's best moments come before the lesser ones of others
MOST_SHARES = 5


class Channels:
    """Numbers the channels that are drawn."""

    def __init__(self) -> None:
        self.numbers: dict[Channel, int] = {}

    def number(self, channel: Channel) -> int:
        return self.numbers.setdefault(channel, len(self.numbers))

    def table(self) -> list[dict[str, Any]]:
        return [
            {"name": each.name, "group": each.group, "unit": each.unit, "levels": each.levels}
            for each in self.numbers
        ]


def content(findings: Findings) -> dict[str, Any]:
    schema, channels = findings.model.schema, Channels()
    kept = _within(CARD_BYTES, _by_priority(findings.moments), _card_bytes)
    drawn = {moment.rank for moment in _within(CURVE_BYTES, kept, _curve_bytes)}
    kept.sort(key=lambda moment: moment.rank)
    curves = [clue.curve for moment in kept if moment.rank in drawn for clue in moment.clues]
    weeks = _weeks(findings.weeks, kept)
    scores = score_tracks(findings.scores, entity_column(schema.by), schema.step)
    return {
        "id": _identity(findings, scores["start"]),
        "by": schema.by,
        "step": schema.step / 1000,
        "count": findings.count,
        "chances": findings.model.learned is not None,
        "scores": scores,
        "kinds": [
            {"title": kind.title, "rule": kind.rule, "typical": kind.typical} for kind in findings.kinds
        ],
        "moments": [_card(moment, channels if moment.rank in drawn else None) for moment in kept],
        "curves": _curves(curves, schema.step),
        "weeks": [(week.entity, channels.number(week.channel)) for week in weeks],
        "weekCharts": pack_charts([(week.usual, week.low, week.high) for week in weeks], "u1"),
        "weeksLeftOut": len(weeks) < len(findings.weeks),
        "groups": list(dict.fromkeys(channel.group for channel in schema.channels)),
        "channels": channels.table(),
    }


def _identity(findings: Findings, start: float) -> str:
    """What verdicts are stored under: the same for a log that has grown, and different for another log."""
    schema = findings.model.schema
    columns = sorted(column for source in schema.sources for column in source.columns)
    return sha256(ascii((findings.title, schema.by, columns, start)).encode()).hexdigest()[:20]


def _within(budget: int, items: Iterable[T], cost: Callable[[T], int]) -> list[T]:
    """The first items, as many as the budget pays for."""
    kept = []
    for item in items:
        budget -= cost(item)
        if budget < 0:
            break
        kept.append(item)
    return kept


def _by_priority(moments: Sequence[Moment]) -> list[Moment]:
    seen: dict[str | None, int] = defaultdict(int)
    first: list[Moment] = []
    rest: list[Moment] = []
    for moment in moments:
        seen[moment.entity] += 1
        early = moment.rank <= 50 or moment.verdict or seen[moment.entity] <= FIRST_OF_EACH
        (first if early else rest).append(moment)
    return first + rest


def _card_bytes(moment: Moment) -> int:
    text = "".join(
        [moment.reasons, moment.entity or "", moment.name or "", *islice(moment.shares, MOST_SHARES)]
    )
    return 150 + len(text.encode()) + 5 * text.count("<")


def _curve_bytes(moment: Moment) -> int:
    return sum(48 + 16 * len(clue.curve.times) for clue in moment.clues)


def _card(moment: Moment, channels: Channels | None) -> tuple[Any, ...]:
    """In the order that `data.js` names. Without `channels`, the card has no curves."""
    shares = islice(moment.shares.items(), MOST_SHARES)
    return (
        moment.rank,
        moment.entity,
        moment.start // 1000,
        -(-moment.end // 1000),
        moment.peak // 1000,
        round(float(moment.score), 3),
        moment.reasons,
        [(group, round(100 * share)) for group, share in shares if share >= 0.005],
        moment.kind,
        moment.name,
        moment.verdict,
        moment.similar,
        [(channels.number(clue.channel), clue.state) for clue in moment.clues] if channels else (),
    )


def _curves(curves: Sequence[Curve], step: int) -> dict[str, str]:
    firsts = np.array([curve.times[0] for curve in curves], np.int64)
    times = np.concatenate([firsts[:0], *(curve.times for curve in curves)])
    steps = (times - np.repeat(firsts, [len(curve.times) for curve in curves])) / step
    packed = pack_charts([(curve.usual, curve.low, curve.high, curve.observed) for curve in curves], "<u2")
    return packed | {"firsts": as_text(firsts / 1000, "<f8"), "steps": as_text(steps, "<f4")}


def _weeks(weeks: Sequence[UsualWeek], moments: Sequence[Moment]) -> list[UsualWeek]:
    """All that fit. If some must go, each entity keeps the channels that its moments name most."""

    def cost(week: UsualWeek) -> int:
        return 40 + 4 * len(week.usual) + len((week.entity or "").encode())

    if sum(map(cost, weeks)) <= WEEK_BYTES:
        return list(weeks)
    named = Counter((moment.entity, clue.channel.name) for moment in moments for clue in moment.clues)
    turns: dict[str | None, int] = defaultdict(int)
    queue = []
    for week in sorted(weeks, key=lambda week: -named[week.entity, week.channel.name]):
        turns[week.entity] += 1
        queue.append((turns[week.entity], week))
    return _within(WEEK_BYTES, (week for _, week in sorted(queue, key=lambda pair: pair[0])), cost)
