"""What the page's scripts draw, cut to fit in 5 MB. Times are milliseconds on the log's clock."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.explain.wording import name_and_unit, name_of
from logmark.landmarks.ranking.ranker import THRESHOLD
from logmark.landmarks.results import LOG_SILENCE, Curve, Findings, Moment, Reason, UsualWeek, entity_column
from logmark.landmarks.search.index import EpisodeIndex
from logmark.landmarks.search.lexicon import build_lexicon
from logmark.logs.timeline import Channel
from logmark.report.downsample import score_tracks
from logmark.report.packing import as_text, pack_charts
from logmark.report.ranking import build_ranking, in_fixed_order, milliseconds

T = TypeVar("T")
# Bytes of the page. The scores take 0.8 MB more, and the page itself 0.1 MB.
CARD_BYTES, CURVE_BYTES, WEEK_BYTES = 1_500_000, 1_300_000, 900_000
# The best of all and each entity's best come before the rest.
FIRST_OF_ALL, FIRST_OF_EACH = 50, 3
MOST_SHARES = 5
LONGEST_LEVEL = 80


class DrawnChannels:
    """Numbers the channels that are drawn, and names only the levels that are."""

    def __init__(self) -> None:
        self.drawn: dict[Channel, tuple[int, list[Array]]] = {}

    def number(self, channel: Channel, *lines: Array) -> int:
        number, known = self.drawn.setdefault(channel, (len(self.drawn), []))
        known.extend(lines)
        return number

    def table(self) -> list[dict[str, Any]]:
        return [
            {"title": _title(each), "kind": each.kind, "levels": _levels(each, lines)}
            for each, (_, lines) in self.drawn.items()
        ]


def _title(channel: Channel) -> str:
    if channel.kind != "measurement":
        return name_of(channel) + (f" ({channel.unit})" if channel.unit else "")
    name, unit = name_and_unit(channel)
    return f"{name} ({unit.strip()})" if unit else name


def _levels(channel: Channel, lines: list[Array]) -> dict[int, str] | None:
    if channel.kind not in ("category", "place"):
        return None
    codes = np.concatenate(lines)
    return {
        code: channel.levels[code][:LONGEST_LEVEL] for code in set(codes[codes >= 0].astype(int).tolist())
    }


def build_payload(findings: Findings, room: float = 1.0) -> dict[str, Any]:
    """`room` scales the bytes that cards, curves and usual weeks may take."""
    schema, channels = findings.model.schema, DrawnChannels()
    kept = _within(room * CARD_BYTES, _by_priority(findings.moments), _card_bytes)
    drawn = {moment.rank for moment in _within(room * CURVE_BYTES, kept, _curve_bytes)}
    ranks, ordered = {moment.rank for moment in kept}, in_fixed_order(findings.moments)
    curves = [reason.curve for moment in ordered if moment.rank in drawn for reason in moment.clues]
    weeks = _weeks(findings.weeks, kept, room * WEEK_BYTES)
    lexicon, terms = build_lexicon(EpisodeIndex.of(findings, ranks))
    untaught = in_fixed_order(findings.untaught) or ordered
    # A byte tells apart about a hundred levels.
    precision = "u1" if all(len(week.channel.levels) < 128 for week in weeks) else "<u2"
    return {
        "id": [findings.title, findings.fingerprint, schema.by],
        "by": schema.by,
        "step": schema.step / 1000,
        "probabilities": findings.model.label_model is not None,
        "aboutScores": _about_scores(findings),
        "scores": score_tracks(findings.scores, entity_column(schema.by), schema.step),
        "ranking": build_ranking(findings, ranks),
        "lexicon": lexicon,
        "moments": [
            _card(number, m, untaught[number].score, terms[m.rank], channels if m.rank in drawn else None)
            for number, m in enumerate(ordered)
            if m.rank in ranks
        ],
        "curves": _curves(curves, schema.step),
        "weeks": [(week.entity, channels.number(week.channel, week.usual)) for week in weeks],
        "weekCharts": pack_charts([(week.usual, week.low, week.high) for week in weeks], precision),
        "weeksLeftOut": len(weeks) < len(findings.weeks),
        "groups": list(dict.fromkeys(channel.group for channel in schema.channels)),
        "channels": channels.table(),
    }


def _about_scores(findings: Findings) -> str:
    """What a score means. The bar for landmarks is told only where this run bears it out."""
    if findings.model.label_model:
        return "This is the chance, as learned from your labels, that you would have labelled it too."
    usual = np.nanmedian(findings.scores["score"].to_numpy())
    barred = all(m.stands_out == (m.score >= THRESHOLD) for m in findings.untaught)
    return (
        "The score blends how far the channels are from their routine with how seldom chance gives that. "
        f"An ordinary step of this log scores about {usual:.1f}"
        + (f", and a landmark starts with {THRESHOLD:g} or more." if barred else ".")
    )


def _within(budget: float, items: Iterable[T], cost: Callable[[T], int]) -> list[T]:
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
        early = moment.rank <= FIRST_OF_ALL or moment.verdict or seen[moment.entity] <= FIRST_OF_EACH
        (first if early else rest).append(moment)
    return first + rest


def _card_bytes(moment: Moment) -> int:
    texts = (
        moment.reasons,
        moment.entity,
        moment.name,
        moment.context,
        moment.context,
    )  # and again as its words
    text = "".join([*filter(None, texts), *islice(moment.shares, MOST_SHARES)])
    return 230 + 30 * len(moment.route) + len(text.encode()) + 5 * text.count("<")


def _curve_bytes(moment: Moment) -> int:
    return sum(54 + 16 * len(reason.curve.times) for reason in moment.clues)


def _card(
    number: int, moment: Moment, untaught: float, terms: list[int], channels: DrawnChannels | None
) -> tuple[Any, ...]:
    """What no verdict changes, in the order that `data.js` names. Without `channels`, it has no curves."""
    shares = islice(moment.shares.items(), MOST_SHARES)
    return (
        number,
        moment.entity,
        *milliseconds(moment.start, moment.end),
        moment.peak // 1000,
        round(float(untaught), 3),
        moment.reasons,
        [(group, round(100 * share)) for group, share in shares if share >= 0.005],
        moment.type,
        moment.context,
        terms,
        moment.route,
        [_reason(reason, channels) for reason in moment.clues] if channels else (),
    )


def _reason(reason: Reason, channels: DrawnChannels) -> tuple[int, str | None, bool]:
    number = channels.number(reason.channel, reason.curve.observed, reason.curve.usual)
    return number, reason.state and reason.state[:LONGEST_LEVEL], reason.type in ("silence", LOG_SILENCE)


def _curves(curves: Sequence[Curve], step: int) -> dict[str, str | int]:
    firsts = np.array([curve.times[0] for curve in curves], np.int64)
    times = np.concatenate([firsts[:0], *(curve.times for curve in curves)])
    steps = (times - np.repeat(firsts, [len(curve.times) for curve in curves])) / step
    packed = pack_charts([(curve.usual, curve.low, curve.high, curve.observed) for curve in curves], "<u2")
    return packed | {"firsts": as_text(firsts / 1000, "<f8"), "steps": as_text(steps, "<f4")}


def _weeks(weeks: Sequence[UsualWeek], moments: Sequence[Moment], budget: float) -> list[UsualWeek]:
    """All that fit. If some must go, each entity keeps the channels that its moments name most."""

    def cost(week: UsualWeek) -> int:
        return 40 + 4 * len(week.usual) + len((week.entity or "").encode())

    if sum(map(cost, weeks)) <= budget:
        return list(weeks)
    named = Counter((moment.entity, reason.channel.name) for moment in moments for reason in moment.clues)
    turns: dict[str | None, int] = defaultdict(int)
    queue = []
    for week in sorted(weeks, key=lambda week: -named[week.entity, week.channel.name]):
        turns[week.entity] += 1
        queue.append((turns[week.entity], week))
    return _within(budget, (week for _, week in sorted(queue, key=lambda pair: pair[0])), cost)
