"""Decisions that take several columns: pairs of coordinates, and labels that repeat one another."""

from logmark._core.errors import InputError
from logmark.logs.assemble.signals import EVENTS
from logmark.logs.column_names import words
from logmark.logs.inference.channel_kinds import CONSTANT, EMPTY, KINDS, KindDecision
from logmark.logs.inference.keywords import ACCURACY, HORIZONTAL, OTHER_AXES, RECEIVER, axis_of
from logmark.logs.profiles.column_profile import ColumnProfile
from logmark.logs.resample.impossible_fixes import WORST_ACCURACY

FILTER = "filters positions"
Columns = dict[str, ColumnProfile]
Decisions = dict[str, KindDecision]


def pair_coordinates(columns: Columns, decisions: Decisions) -> dict[str, str]:
    """Each latitude's longitude. A coordinate without its partner is left out, since it is private."""
    axes: dict[str, dict[str, str]] = {"latitude": {}, "longitude": {}}
    for key, decision in decisions.items():
        column, axis = columns[key], axis_of(columns[key].name)
        if decision.kind in axes:
            axes[decision.kind][axis[1] if axis else ""] = key
        elif axis and not column.given and (not column.meaning or column.meaning.kind in (None, *axes)):
            axes[axis[0]][axis[1]] = key
    north, east = axes.values()
    if len(north) == len(east) == 1 and any(each.kind == "latitude" for each in decisions.values()):
        east = dict(zip(north, east.values(), strict=True))
    partners = {}
    for rest in [rest for rest in north if rest in east]:
        pair = north[rest], east[rest]
        if decisions[pair[0]].kind != "latitude" and not _could_be_latitude(columns[pair[0]]):
            continue
        del north[rest], east[rest]
        if {decisions[key].kind for key in pair} - {CONSTANT, EMPTY}:
            decisions |= {
                key: KindDecision(axis, "a pair of coordinates") for key, axis in zip(pair, axes, strict=True)
            }
            partners[pair[0]] = pair[1]
    for key in (*north.values(), *east.values()):
        column, kind = columns[key], decisions[key].kind
        if kind in axes and column.given:
            raise InputError(f"--type names {column.name!r} a {kind}; name the other coordinate too.")
        # A lone `lat` may be a latency and `long` a length, but not with so little spread.
        if kind in KINDS and ("itude" in column.name.lower() or column.order.narrow):
            decisions[key] = KindDecision("half a coordinate", "a coordinate without its partner")
    return partners


def position_accuracies(columns: Columns, decisions: Decisions, partners: dict[str, str]) -> dict[str, str]:
    """The name of each latitude's accuracy in metres. No measure of a fix's quality is a channel."""
    accuracies = {}
    for latitude in partners:
        own = set(words(columns[latitude].name))
        for key in list(decisions):
            column, said = columns[key], set(words(columns[key].name))
            if column.source != columns[latitude].source or column.given or column.cells == "text":
                continue
            if said & ACCURACY and said <= ACCURACY | HORIZONTAL | own:
                decisions[key] = KindDecision("housekeeping", "the accuracy of positions")
                # If most fixes would go, it is in another unit, or there are no better ones.
                if latitude not in accuracies and (
                    not column.count or column.quantile(0.5) <= WORST_ACCURACY
                ):
                    accuracies[latitude] = column.name
            elif said & RECEIVER or (said & ACCURACY and said & OTHER_AXES):
                decisions[key] = KindDecision("housekeeping", "the accuracy of positions")
    for key in decisions:
        if columns[key].name in accuracies.values():
            decisions[key] = KindDecision(FILTER, "the accuracy of positions")
    return accuracies


def _could_be_latitude(column: ColumnProfile) -> bool:
    named = "itude" in column.name.lower() or "e7" in column.name.lower()
    return named or column.cells != "number" or column.order.within_latitudes


def drop_implied_labels(columns: Columns, decisions: Decisions) -> None:
    """Of an event's labels, keep those that the finer ones do not already give."""
    labels = [key for key, each in decisions.items() if each.kind == "category" and columns[key].of_events]
    kept: list[str] = []
    for key in sorted(labels, key=lambda key: -len(columns[key].levels)):
        column = columns[key]
        finer = [other for other in kept if other in column.order.implied_by]
        if finer and not column.given and column.column not in column.source.keys:
            decisions[key] = KindDecision(f"given by {columns[finer[-1]].name}", "implied by a finer label")
        else:
            kept.append(key)
    for key, decision in decisions.items():
        source = columns[key].source
        if (
            decision.kind == EVENTS
            and source.shape == "interval"
            and any(columns[k].source == source for k in kept)
        ):
            decisions[key] = KindDecision("", "its labels say more")
