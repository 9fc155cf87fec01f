"""The text that goes with a timeline's steps."""

import numpy as np
import polars as pl

from logmark.logs.assemble.signals import Signals
from logmark.logs.column_names import fold
from logmark.logs.parsing.column_types import texts
from logmark.logs.resample.grid import Grid
from logmark.logs.schema import Schema
from logmark.logs.timeline import no_context


def context_of(signals: Signals, schema: Schema, grid: Grid, first: int, stop: int) -> pl.DataFrame:
    """The rows of the schema's context signals that start in these steps, as `Timeline.context` has them."""
    frames = []
    for signal in (signals[key] for key in map(fold, schema.context) if key in signals):
        index, starts = grid.index(signal.times), signal.times
        ends = starts if signal.lengths is None else starts + signal.lengths
        starts, ends = starts + grid.clock.offset(starts), ends + grid.clock.offset(ends)
        # The wall clock goes back in autumn.
        rows = pl.DataFrame({"start": starts, "end": np.maximum(starts, ends), "text": texts(signal.values)})
        rows = rows.with_columns(signal=pl.lit(signal.name))
        frames.append(rows.filter((index >= first) & (index < stop), pl.col("text") != ""))
    return pl.concat(frames).sort("start", maintain_order=True) if frames else no_context()
