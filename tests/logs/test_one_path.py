"""The same file gives the same steps whole, line by line and on a cluster."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from logmark.logs import LogStream, ReadOptions, read_log
from tests.logs import samples

COLUMNS = {
    "warmth": lambda rng, n: rng.normal(20, 3, n).round(2),
    "visits": lambda rng, n: rng.poisson(rng.choice([0.2, 3, 4000]), n),
    "meter": lambda rng, n: rng.poisson(3, n).cumsum(),
    "door": lambda rng, n: rng.choice(["open", "closed"], n),
    "mode": lambda rng, n: rng.choice(["calm", "Calm", "busy, loud", str(rng.integers(3)) + "b"], n),
    "status": lambda rng, n: rng.choice([200, 404, 500 + rng.integers(3)], n),
    "tick": lambda rng, n: [("x" if drawn < 0.1 else None) for drawn in rng.random(n)],
    "slow": lambda rng, n: [(None if at % 5 else rng.normal()) for at in range(n)],
    "fixed": lambda rng, n: np.full(n, 7),
    "row": lambda rng, n: np.arange(n),
}
NOTES = ("{}", '"{}\nand more"', '"{}, ""quoted"""', "{}, and more", '"{} is never closed')


def random_log(rng, shape, names):
    """One person's rows, with jitter and a gap in some."""
    size, period = int(rng.integers(60, 160)), rng.choice([300, 600, 3600])
    if shape in ("event", "interval"):
        seconds, names = rng.exponential(period, size).cumsum().round(), ["mode", "status"]
    else:
        seconds = np.arange(size) * period + rng.choice([0, 20]) * rng.integers(-1, 2, size)
    seconds[size // 2 :] += rng.choice([0, 30]) * period
    frame = pl.DataFrame({"time": samples.at(seconds)} | {name: COLUMNS[name](rng, size) for name in names})
    if shape == "interval":
        lengths = pl.Series(rng.exponential(period, size).round() * 1e6).cast(pl.Duration("us"))
        return frame.rename({"time": "start"}).with_columns(end=frame["time"] + lengths)
    if shape == "long":
        frame = frame.select("time", warmth=COLUMNS["warmth"](rng, size), visits=COLUMNS["visits"](rng, size))
        return frame.unpivot(index="time", variable_name="sensor").sort("time", maintain_order=True)
    return frame


def untidy(rng, frame):
    """CSV with notes as people type them, short rows, a blank line and a repeated header."""
    header, *rows = frame.write_csv(datetime_format="%F %T").splitlines()
    notes = rng.choice(NOTES, len(rows), p=[0.88, 0.03, 0.03, 0.03, 0.03])
    rows = [row if at % 37 == 5 else f"{row},{notes[at].format(f'note {at}')}" for at, row in enumerate(rows)]
    return "\n".join([f"{header},notes", *rows[:40], "", f"{header},notes", *rows[40:], ""])


@pytest.mark.parametrize("seed", range(12))
def test_whole_line_by_line_and_on_a_cluster(seed, tmp_path):
    rng, shape = np.random.default_rng(seed), ("wide", "wide", "wide", "long", "event", "interval")[seed % 6]
    names, form = ["warmth", *rng.permutation(list(COLUMNS)[1:])[:5]], rng.choice(["csv", "untidy", "json"])
    form = "csv" if form == "untidy" and shape == "long" else form
    paths = [tmp_path / name for name in "bac"]
    for path in paths:
        frame = random_log(rng, shape, names).with_columns(person=pl.lit(path.name))
        path.write_text(
            {"csv": frame.write_csv, "json": frame.write_ndjson}[form]()
            if form != "untidy"
            else untidy(rng, frame)
        )
    whole = read_log(paths, ReadOptions(by="person"))

    merged, timelines = samples.Inline().read(paths)
    assert (merged.schema, merged.notes) == (whole.schema, whole.notes)
    samples.assert_same(replace(whole, timelines=[timelines[name] for name in "abc"]), whole)

    for path, timeline in zip(sorted(paths), whole.timelines, strict=True):
        sizes = (1, 1, 2, int(rng.integers(20, 90)))
        chunks, messages = samples.run(LogStream(whole.schema), path.read_text().splitlines(True), sizes)
        assert messages == []
        samples.assert_chunks(chunks, replace(whole, timelines=[timeline]))
