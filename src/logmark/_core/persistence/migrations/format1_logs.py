"""Format 1 to format 2, for the classes of `logmark.logs`."""

from typing import Any

from logmark._core.persistence.migrations.steps import Upgrade, renamed
from logmark._core.persistence.registry import Record

STYLES = {"access": "access log", "messages": "message log", "pairs": "logfmt"}


def _adding(upgrade: Upgrade, **fields: Any) -> Upgrade:
    return lambda record: upgrade(Record(record.tag, record.fields | fields))


def _line_format(record: Record) -> tuple[str, dict[str, Any]] | None:
    """A stream's format is now a name and settings, or None before its first row."""
    fields = record.fields
    if fields["style"]:
        return STYLES[fields["style"]], {}
    if fields["layout"]:
        return "delimited text", {"dialect": fields["layout"], "native": fields["native"]}
    return ("json lines", {}) if fields["json"] else None


def _stream(record: Record) -> Record:
    record.fields["time"] = (*record.fields["time"], None)  # and no --year
    upgraded: Record = renamed(lanes="buffers", lines="format")(record)
    return upgraded


UPGRADES: dict[str, Upgrade] = {
    "logs.Channel": _adding(renamed(), title="", occasional=False),
    "logs.Lane": renamed("logs.EntityBuffer"),
    "logs.Layout": renamed("logs.Dialect"),
    "logs.Lines": _line_format,
    "logs.LogStream": _stream,
    "logs.Pace": renamed("logs.Sampling"),
    "logs.Recipe": _adding(
        renamed("logs.ChannelSpec", how="aggregation", pace="sampling", paces="entity_sampling"),
        rule="",
        accuracy=None,
        drop_outs="single",
        lowest_angle=0.0,
        denoised=False,
    ),
    "logs.Schema": _adding(renamed(recipes="specs"), context=(), infers_clock=False, plain_messages=True),
    "logs.Source": _adding(renamed("logs.SourceSpec"), table="", declared=()),
}
