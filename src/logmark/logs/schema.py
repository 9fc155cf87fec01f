"""All that was decided about a log, so that later data is read in the same way."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from logmark._core.arrays import Array
from logmark.logs.resample.grid import Clock
from logmark.logs.timeline import Channel, Timeline

Shape: TypeAlias = Literal["wide", "long", "event", "interval"]
Aggregation: TypeAlias = Literal[
    "measurement",  # the mean of a step's rows
    "count",  # their mean, times the rows that a step usually holds
    "total",  # the rise of a running total, up to the step's rows
    "irregular total",  # its rise between the step's edges, interpolated
    "flag",
    "mark",  # a flag that is off where it is blank
    "category",  # the commonest level
    "tally",  # how many events, of one level or of any
    "sum",  # of an amount that events carry
    "amount",  # the same, where a row that spans steps is shared among them
    "state",  # the mean or the commonest level, weighted by how long each value stood
    "cover",  # the share of the step inside intervals, of one level or of any
    "angle",  # the mean of degrees, each taken in the turn that starts at `lowest_angle`
    "north",  # the mean cosine of a direction in degrees
    "east",  # its mean sine
    "place",
    "distance",
    "movement",
]
DropOuts: TypeAlias = Literal[
    "single",  # one low reading between two sound ones is no reset
    "returning",  # nor are several, if the total comes back to its level
    "missing",  # and the total is never reset, so a fall to zero is no reading
]
BY_PATH = BY_FILE, BY_FOLDER = "file", "folder"  # what --by takes beside a column


@dataclass(frozen=True)
class TimeColumns:
    start: tuple[str, ...]  # one column, or the parts of a time
    end: tuple[str, ...] = ()  # of an interval
    format: str | None = None
    order: str | None = None  # such as "dayfirst", where the dates need it


@dataclass(frozen=True)
class SourceSpec:
    """The layout of one table: the stacked files of one device, or one table of an export."""

    name: str  # of the files, or of the export
    columns: tuple[str, ...]
    time: TimeColumns
    shape: Shape = "wide"
    keys: tuple[str, ...] = ()  # the columns that name a row's channel, or its event
    values: tuple[str, ...] = ()  # a long log's value columns
    shared: tuple[str, ...] = ()  # signals that another source has too, which take this one's name
    table: str = ""  # its name within an export; empty for a plain table
    declared: tuple[str, ...] = ()  # the names that the export gives to its signals


@dataclass(frozen=True)
class Sampling:
    """How often a signal has a row."""

    period: int  # the usual time between readings
    hold: int = 0  # how long a reading stands for later steps; for events, the longest quiet spell


@dataclass(frozen=True)
class ChannelSpec:
    """How one channel is made from the rows."""

    signal: str
    aggregation: Aggregation
    sampling: Sampling
    level: str | None = None  # of a tally or a cover
    longitude: str | None = None  # the signal beside a latitude
    entity_sampling: dict[str | None, Sampling] = field(default_factory=dict)  # where it differs
    unit: str = ""  # that the cells were written in, and that later ones are converted to
    rule: str = field(default="", compare=False)  # the name of the rule that chose its kind
    accuracy: str | None = None  # the signal that filters a latitude's fixes
    drop_outs: DropOuts = "returning"  # of a running total
    lowest_angle: float = 0.0
    denoised: bool = False  # whether the jitter of fixes is kept out of a distance or a movement


@dataclass(frozen=True)
class Schema:
    """How a log was read. Pass it to `read_log` or `LogStream` to read more data in the same way.

    It holds the coordinates of places, so it is as private as the log.
    """

    step: int
    by: str | None = None
    channels: tuple[Channel, ...] = ()
    specs: tuple[ChannelSpec, ...] = ()  # one for each channel
    sources: tuple[SourceSpec, ...] = ()
    zone: str | None = None
    slack: int = 0  # a row this early still belongs to the coming step; whole days move the steps themselves
    ignore: tuple[str, ...] = ()  # the user's globs
    ignored: tuple[str, ...] = ()  # signals left out for good; a constant may yet vary
    na: tuple[str, ...] = ()
    context: tuple[str, ...] = ()  # signals whose text goes to `Timeline.context`
    clocks: dict[str | None, Clock] = field(default_factory=dict)  # by entity, where times carry offsets
    # By entity and latitude signal: rows of latitude, longitude and since when it is known; the usual first.
    places: dict[tuple[str | None, str], Array] = field(default_factory=dict, repr=False, compare=False)
    infers_clock: bool = True  # whether local times that skip or repeat an hour are read as daylight saving
    plain_messages: bool = False  # as in 0.1.0: no log is a chat, and messages keep colours and loggers


@dataclass(frozen=True)
class Log:
    """A log on a regular clock. `notes` says in a few lines what was understood."""

    timelines: list[Timeline]
    schema: Schema
    notes: list[str]
