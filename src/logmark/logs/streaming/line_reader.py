"""Lines of CSV or JSON, a few at a time, as frames with one row for each sound line."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing
from logmark.logs.column_names import fold, unnamed
from logmark.logs.formats.lines.message_log import COLUMNS, LINES, PAIRS, parse_messages
from logmark.logs.formats.tabular.csv_dialect import HEAD_LINES, RUNS, Dialect, regular, sniff
from logmark.logs.formats.tabular.delimited import CsvParser, Problems, parse_json
from logmark.logs.schema import Schema

MOST_PREAMBLE = 50


@dataclass
class Lines:
    """Finds the format in the first lines, and remembers it."""

    json: bool = False
    layout: Dialect | None = None
    header: str = ""
    native: list[str] = field(default_factory=list)
    style: str | None = None  # of a program's messages

    @property
    def begun(self) -> bool:
        return bool(self.json or self.layout or self.style)

    def begin(self, lines: list[str], schema: Schema) -> int | None:
        """How many of the first lines come before the data, or None if more are needed to tell."""
        expected = {fold(name) for source in schema.sources for name in source.columns}
        expected |= {fold(spec.signal) for spec in schema.specs}
        for at, line in enumerate(lines[:MOST_PREAMBLE]):
            if line.lstrip().startswith("{"):
                self.json = True
                return 0
            columns = {source.columns for source in schema.sources}
            self.style = next((s for s in LINES if COLUMNS[s] in columns and re.match(LINES[s], line)), None)
            self.style = self.style or ("pairs" if re.fullmatch(PAIRS, line) else None)
            if self.style:
                return 0
            try:
                alone = sniff([line])
            except InputError:
                continue
            known = expected & set(map(fold, alone.names))
            if len(known) < min(2, len(expected)) - (len(alone.names) == 2 and bool(alone.skip)) or not known:
                continue
            if alone.skip and all(map(unnamed, known)):
                continue
            if alone.skip and not any(line.strip() for line in lines[at + 1 :]):
                return None
            layout = sniff(lines[at : at + HEAD_LINES])
            self.layout = layout if known <= set(map(fold, layout.names)) else alone
            self.header = line.strip() if alone.skip else ""
            return at + alone.skip
        if len(lines) >= MOST_PREAMBLE:
            raise self.no_header(schema)
        return None

    def no_header(self, schema: Schema) -> InputError:
        names = listing(name for source in schema.sources for name in source.columns)
        return InputError(f"The lines are not JSON and do not begin with a header like the model's: {names}.")

    def parse(
        self, lines: list[str], text: tuple[str, ...], problems: Problems
    ) -> tuple[pl.DataFrame, Array]:
        """The rows, and the position of each one's line."""
        series = pl.Series(lines, dtype=pl.String).str.strip_chars("\r\n\ufeff")
        bare = series.str.strip_chars()
        if self.style:
            frame, entries = parse_messages(self.style, bare, problems)
            return frame, entries.arg_true().to_numpy().astype(np.int64)
        wanted = (bare != "") & (bare != self.header)
        if self.layout is None:
            sound, why = bare.str.starts_with("{") & bare.str.ends_with("}"), "it is not a JSON object"
        else:
            sound = self._whole(series, self.layout)
            wanted &= bare.str.strip_chars(self.layout.delimiter) != ""
            why = f"it does not have {len(self.layout.names)} fields"
        sound &= ~series.str.contains("[\r\n]")
        problems += [(at, why) for at in (wanted & ~sound).arg_true()]
        kept = (wanted & sound).arg_true().to_numpy().astype(np.int64)
        if not len(kept):
            return pl.DataFrame(), kept
        block = series.gather(kept).str.join("\n").cast(pl.Binary).item()
        failed: Problems = []
        if self.layout is None:
            frame = parse_json(block, failed)
        else:
            parser = CsvParser(self.layout, text, self.native)
            frame, self.native = parser.parse(block, failed), parser.native
        problems += [(int(kept[at]), why) for at, why in failed]
        return frame, np.delete(kept, [at for at, _ in failed])

    def _whole(self, series: pl.Series, layout: Dialect) -> pl.Series:
        """Which lines have a field for each column and no open quote."""
        plain = series
        if layout.separator in RUNS:
            plain = pl.Series(
                [regular(line, layout.separator, layout.joined) for line in series], dtype=pl.String
            )
        mark = f"\\x{ord(layout.delimiter):02x}"
        if plain.str.contains('"', literal=True).any():
            plain = plain.str.replace_all(f'(^|{mark}) *"(?:[^"]|"")*"', "$1")
            closed = ~plain.str.contains(f'(^|{mark}) *"')
        else:
            closed = plain.is_not_null()
        extra = plain.str.count_matches(layout.delimiter, literal=True).cast(pl.Int64) - (
            len(layout.names) - 1
        )
        return closed & ((extra == 0) | ((extra == 1) & plain.str.ends_with(layout.delimiter)))
