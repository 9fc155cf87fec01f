"""Small simulated logs, and ways to look at what was read."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

import logmark
from logmark.logs import ReadOptions
from logmark.logs.assemble.inputs import gather
from logmark.logs.read import starting_point
from logmark.workflow import distributed

START = datetime(2024, 3, 4)


def clock(rows, seconds=600, start=START):
    return pl.Series("time", [start + timedelta(seconds=seconds * row) for row in range(rows)])


def at(seconds, start=START):
    return pl.Series("time", [start + timedelta(seconds=float(second)) for second in seconds])


def wide(rows=1500, seconds=600, seed=0, start=START):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "time": clock(rows, seconds, start),
            "room_temp": (random.normal(0, 3, rows) + 5).round(2),
            "room_people": random.poisson(3, rows) * 400,
            "door": random.random(rows) < 0.2,
            "mode": random.choice(["calm", "very busy", "None"], rows, p=[0.6, 0.3, 0.1]),
        }
    )


def long(rows=600):
    frame = wide(rows).select("time", "room_temp", "room_people")
    return frame.unpivot(index="time", variable_name="sensor").sort("time", maintain_order=True)


def events(rows=1500, seed=0):
    random = np.random.default_rng(seed)
    seconds = random.exponential(600, rows).cumsum().round()
    return pl.DataFrame({"time": at(seconds), "what": random.choice(["door", "fridge", "tap"], rows)})


def intervals(rows=800):
    frame = events(rows).rename({"time": "start"})
    lengths = pl.Series(np.random.default_rng(1).exponential(900, rows).round() * 1e6).cast(pl.Duration("us"))
    return frame.with_columns(end=frame["start"] + lengths)


def phone(days=4, seed=0):
    """Home, work from nine to five, and a third place on the last evening."""
    time = clock(days * 288, 300)
    hour, day = time.dt.hour().to_numpy(), np.arange(len(time)) // 288
    where = np.where((day == days - 1) & (hour >= 20), 2, (hour >= 9) & (hour < 17))
    spots = np.array([[48.8566, 2.3522], [48.8966, 2.3522], [48.8566, 2.4522]])
    fixes = spots[where] + np.random.default_rng(seed).normal(0, 1e-4, (len(time), 2))
    return pl.DataFrame({"time": time, "lat": fixes[:, 0], "lon": fixes[:, 1]})


def values(log, name, entity=0):
    return log.timelines[entity].values[[channel.name for channel in log.schema.channels].index(name)]


def kinds(log):
    return {channel.name: channel.kind for channel in log.schema.channels}


def assert_same(log, other):
    assert log.schema.channels == other.schema.channels
    for one, two in zip(log.timelines, other.timelines, strict=True):
        assert (one.entity, one.step) == (two.entity, two.step)
        np.testing.assert_array_equal(one.clock, two.clock)
        np.testing.assert_array_equal(one.observed, two.observed)
        np.testing.assert_allclose(one.values, two.values, rtol=1e-12)


def run(stream, lines, sizes=(10_000,), path=None):
    """Feed a stream in pieces of these sizes, saving and loading it in between if there is a `path`."""
    chunks, messages, at = [], [], 0
    while at < len(lines):
        for size in sizes:
            found, said = stream.feed(lines[at : at + size])
            chunks, messages, at = chunks + found, messages + said, at + size
        if path:
            logmark.save(stream, path)
            stream = logmark.load(path)
    found, said = stream.close()
    return chunks + found, messages + said


def assert_chunks(chunks, log):
    for whole in log.timelines:
        own = [chunk for chunk in chunks if chunk.entity == whole.entity]
        assert [chunk.first for chunk in own] == (whole.first + np.cumsum([0, *map(len, own)])[:-1]).tolist()
        assert own[-1].channels == whole.channels
        for name in ("clock", "observed", "values"):
            np.testing.assert_allclose(
                np.hstack([getattr(chunk, name) for chunk in own]),
                getattr(whole, name),
                rtol=1e-15 if name == "clock" else 1e-9,
            )


class Inline:
    """A cluster's workers that run each task at once, so that many ways of reading are compared quickly."""

    def __init__(self):
        self.reads = 0

    def submit(self, function, *arguments):
        self.reads += function is distributed._load
        return function(*arguments)

    def results(self, jobs, advance):
        return jobs

    def read(self, paths, **options):
        """The log with thinned timelines, and each entity's whole timeline."""
        start, options = starting_point(None, ReadOptions(**{"by": "person"} | options))
        logs, _, whole = distributed._read(
            self, distributed._checked(gather(paths, options, start), options, None), options, start, id
        )
        return whole, {t.entity: t for log in logs for t in log.value.timelines}
