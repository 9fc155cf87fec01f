"""Parquet files."""

from collections.abc import Iterator
from typing import Self

import polars as pl

from logmark.logs.formats.dataframes import any_zone, from_frame
from logmark.logs.formats.format_protocol import Format
from logmark.logs.formats.open_file import OpenFile

BATCH_ROWS = 250_000


class Parquet(Format):
    @classmethod
    def recognise(cls, file: OpenFile) -> Self | None:
        return cls() if file.head.startswith(b"PAR1") else None

    def read(self, file: OpenFile) -> Iterator[pl.DataFrame]:
        with any_zone():
            scan = pl.scan_parquet(file.whole, glob=False)
            rows = scan.select(pl.len()).collect().item()
        for start in range(0, max(1, rows), BATCH_ROWS):
            with any_zone():
                batch = from_frame(scan.slice(start, BATCH_ROWS).collect())
            yield batch
