"""Cells of text become numbers, booleans or tidy text."""

import re
from collections.abc import Container
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from logmark._core.text import counted
from logmark.logs.column_names import fold

# Missing in any column. Words that can be a category ("None", "NA") are missing only among numbers.
MISSING = ("", "n/a", "N/A", "#N/A", "NaN", "nan", "NULL", "\\N", "<NA>")
NO_NUMBER = (
    r"(?i)^(n[./]?a\.?|nan|null|none|nil|missing|unknown|unavailable|err(or)?|#.*|[-\x{2013}\x{2014}?.*]+)$"
)
SPACES = " \t\r\n\0\xa0\u3000"
SAMPLE = 400
PREFIXES = {"": 1, "m": 1e-3, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
PREFIXES |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
SYMBOL = r"^[$€£¥₩]\s*|\s*(?:[$€£¥₩%]|°[CF]?)$"
# A unit follows a blank. Only well-known ones may touch the number, since "2a" and "5more" are categories.
UNIT = (
    r"\d( [^\d\s][^\s]{0,5}|[kKMG]i?B|[km]?(?:g|m|s|l|W|Wh|V)|[nu\x{3bc}]s"
    r"|lbs?|cm|mi|min|h|bpm|hPa|ppm|k?cal|[kK])$"
)
GO_DURATION = r"^(?:(\d+)h)?(\d+)m(\d+(?:\.\d+)?)s$"  # 1h2m3.5s
# Units that a dashboard or a person switches between within one column. They are compared after NFKC.
SCALES: list[dict[str, float]] = [
    {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "Bil": 1e9},
    {
        "ns": 1e-9,
        "\u03bcs": 1e-6,
        "us": 1e-6,
        "ms": 1e-3,
        "s": 1,
        "min": 60,
        "mins": 60,
        "h": 3600,
        "hour": 3600,
        "hours": 3600,
    },
    *(
        {prefix + unit: size for prefix, size in PREFIXES.items()}
        for unit in ("B", "B/s", "b/s", "W", "Wh", "V", "A", "g", "m", "l")
    ),
]
CLOCK_LIKE = r"(?i)^\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?$"
SPAN = r"(?i)^\d+ ?h[a-z]* ?\d+ ?m[a-z]*$"  # 7h 30min
GROUPED = r"[1-9]\d{{0,2}}(?:[{0} '\x{{2019}}]\d{{3}})+|[1-9]\d?(?:{0}\d\d)+{0}\d{{3}}"


def texts(series: pl.Series) -> pl.Series:
    """Any column as text, with 7.0 written 7. Lists, bytes and durations have none."""
    if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object, pl.Duration):
        return pl.repeat(None, len(series), dtype=pl.String, eager=True).alias(series.name)
    text = series.cast(pl.String)
    return text.str.strip_suffix(".0") if series.dtype.is_float() else text


def without(frame: pl.DataFrame, names: Container[str | None]) -> pl.DataFrame:
    """The other columns. Polars' own `select` may copy them all, and takes some names for patterns."""
    return pl.DataFrame([column for column in frame if column.name not in names])


def sample(series: pl.Series, size: int = SAMPLE) -> pl.Series:
    """Values from all over a column."""
    series = series.drop_nulls() if series.null_count() else series
    stride = len(series) // size | 1
    return series if stride == 1 else series.gather(np.arange(0, len(series), stride))


def decimal_mark(frame: pl.DataFrame, separator: str) -> str | None:
    """The decimal mark of a whole file, or None if no cell shows it."""
    columns = [sample(column) for column in frame if column.dtype == pl.String]
    if not columns:
        return None
    cells = pl.concat(columns).str.strip_chars(SPACES + "+-\u2212()%$€£")
    cells = cells.filter(cells.str.contains(r"^[\d\s'.,]+([eE][-+]?\d+)?( ?[^\d\s]{1,6})?$"))
    if separator == "," and not any("." in cell or "," in cell for cell in cells.to_list()):
        return None
    votes = {}
    for mark, other in (".,", ",."):
        decimal = cells.str.contains(rf"^[\d\s'{other}]*[{mark}]\d+([^\d.,][^.,]*)?$")
        votes[mark] = (decimal & ~cells.str.contains(rf"^[1-9]\d{{0,2}}[{mark}]\d{{3}}( .*)?$")).sum()
    if votes["."] or votes[","]:
        return "," if votes[","] > votes["."] else "."
    if separator == ",":
        return None
    # Only cells such as 1.234 are left. Beside plain 987 in one column, the mark groups thousands.
    for mark, other in (".,", ",."):
        for column in columns:
            if column.str.contains(rf"^-?\d{{1,3}}([{mark}]\d{{3}})+$").any():
                grouping = column.str.contains(rf"^-?[1-9]\d{{0,2}}$|[{mark}]\d+[{mark}]").any()
                return other if grouping or (mark == "," and separator != ";") else mark
    return None


def usual_unit(text: pl.Series) -> str:
    """The unit that most cells are written in. Beside plain numbers, "K" is a thousand and no unit."""
    cells = sample(text)
    units = cells.str.normalize("NFKC").str.extract(UNIT).str.strip_chars()
    unit: str = next(iter(units.drop_nulls().mode().sort()), "")
    return "" if unit in SCALES[0] and cells.str.contains(r"\d$").any() else unit


def to_numbers(text: pl.Series, decimal: str | None, unit: str | None = None) -> pl.Series:
    """Floats in `unit`, null where a cell is no number. Only the cells that need it take the slow way."""
    simple = text.str.replace_many([",", "."], [".", "?"]) if decimal == "," else text
    numbers = simple.cast(pl.Float64, strict=False)
    odd = numbers.is_null() & text.is_not_null()
    if odd.any():
        written = _written_numbers(
            text.filter(odd), decimal or ".", usual_unit(text) if unit is None else unit
        )
        numbers = numbers.scatter(odd.arg_true(), written)
    return numbers


def _written_numbers(text: pl.Series, decimal: str, unit: str) -> pl.Series:
    group = "," if decimal == "." else r"\."
    text = text.str.normalize("NFKC").str.replace(r"^[\x{2212}\x{2013}]", "-")
    scale = next((scale for scale in SCALES if unit in scale), {unit: 1})
    text = _in_seconds(text, decimal) if "s" in scale else text
    units = text.str.extract(UNIT)
    factors = {name: size / scale[unit] for name, size in scale.items()}
    if not unit and len(rare := units.drop_nulls().unique()) == 1:  # typed beside a few of the numbers
        factors.setdefault(rare[0].strip(), 1.0)
    factor = units.str.strip_chars().replace_strict(factors, default=None, return_dtype=pl.Float64)
    text = text.str.strip_suffix(units).zip_with(factor.is_not_null(), text)
    text = text.str.replace(r"^\((.*)\)$", "-$1").str.replace(r"^([^-]+)-$", "-$1")
    negative = text.str.starts_with("-")
    text = text.str.replace(r"^[-+]", "").str.replace_all(SYMBOL, "")
    grouped = text.str.contains(rf"^(?:{GROUPED.format(group)})(?:[{decimal}]\d*)?$")
    text = text.str.replace_all(rf"[{group} '\x{{2019}}]", "").zip_with(grouped, text)
    numbers = text.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False) * factor.fill_null(
        1
    )
    return (-numbers).zip_with(negative, numbers)


def _in_seconds(text: pl.Series, decimal: str) -> pl.Series:
    """With Go's 1m30.5s written as 90.5s."""
    hours, minutes, seconds = (
        text.str.extract_groups(GO_DURATION).struct.unnest().cast(pl.Float64, strict=False)
    )
    total = (hours.fill_null(0) * 3600 + minutes * 60 + seconds).cast(pl.String)
    return (total.str.replace(".", decimal, literal=True) + "s").fill_null(text).alias(text.name)


def mostly(column: pl.Series, pattern: str, share: float = 0.5) -> bool:
    """Whether most of a column is text of this pattern."""
    return column.dtype == pl.String and (cells := sample(column, 50)).str.contains(
        pattern
    ).sum() > share * len(cells)


def is_code(text: pl.Series) -> bool:
    """Whether digits are labels that arithmetic would spoil: 007, or more digits than an integer holds."""
    return bool(text.str.contains(r"^(0\d+|\d{20,})$").any() and text.str.contains(r"^\d+$").all())


@dataclass
class ColumnTypes:
    """The decisions about one file's cells. Each is made once, so every batch gets the same types."""

    na: tuple[str, ...] = ()
    separator: str = ","
    decimal: str | None = None
    types: dict[str, str] = field(default_factory=dict)  # by folded name: number, boolean or text
    mixed: frozenset[str] = frozenset()  # a long log's values, where words among numbers stay words
    tidy: bool = False  # no cell has blanks around it, accents, or a word for missing
    units: dict[str, str] = field(default_factory=dict)  # by folded name; copies of a Typing share it
    verbatim: tuple[str, ...] = ()  # folded names of text columns in which "N/A" or "nan" is meant
    keeps_messages: bool = False  # no file is taken for a chat
    plain_messages: bool = False  # as in `Schema`

    @property
    def text(self) -> tuple[str, ...]:
        return tuple(key for key, kind in self.types.items() if kind == "text")

    def apply(self, frame: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
        frame = frame if self.tidy else self._tidied(frame)
        if self.decimal is None and any(self.types.get(fold(name)) != "text" for name in frame.columns):
            self.decimal = decimal_mark(frame, self.separator)
        return pl.DataFrame([self._typed(column, notes) for column in frame])

    def _tidied(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Text trimmed, and null where it says so. A column of few values is checked by those alone."""
        names = [
            n for n, dtype in frame.schema.items() if dtype == pl.String and fold(n) not in self.verbatim
        ]
        few = [name for name in names if _has_few_words(frame[name])]

        def tidy(text: pl.Expr, accents: bool) -> pl.Expr:
            text = text.str.strip_chars(SPACES)
            return pl.when(~text.is_in([*MISSING, *self.na])).then(
                text.str.normalize("NFC") if accents else text
            )

        levels = frame.select(pl.col(name).unique().implode() for name in few)
        clean = levels.select(
            pl.all().list.eval(tidy(pl.element(), True).eq_missing(pl.element())).list.all()
        )
        return frame.with_columns(
            tidy(pl.col(name), name in few) for name in names if name not in few or not clean[name][0]
        )

    def _typed(self, column: pl.Series, notes: list[str]) -> pl.Series:
        key = fold(column.name)
        kind = self.types.get(key)
        if column.dtype != pl.String:
            if kind == "text" and not column.dtype.is_temporal():
                return texts(column)
            return self._without_sentinels(column) if column.dtype.is_numeric() else column
        if column.null_count() == len(column):
            return column
        kind = kind or self._kind(sample(column))
        if kind == "boolean":
            lower = column.str.to_lowercase()
            typed = lower.replace_strict({"true": True, "false": False}, default=None)
        elif kind == "number" and not mostly(column, f"{CLOCK_LIKE}|{SPAN}"):
            unit = self.units[key] if key in self.units else usual_unit(column)
            if key in self.mixed and usual_unit(column):  # each channel has its own
                return column
            typed = to_numbers(column, self.decimal, unit)
            if typed.null_count() > column.null_count() and (key in self.types or typed.n_unique() > 10):
                typed = to_numbers(column.str.strip_chars_start("<>~\u2264\u2265 "), self.decimal, unit)
            if unit:
                self.units[key] = unit
        else:
            return column
        lost = column.filter(typed.is_null()).drop_nulls()
        lost = lost.filter(~lost.str.contains(NO_NUMBER))
        if len(lost):
            if key in self.mixed or (key not in self.types and not _mostly_typed(typed, lost)):
                return column
            notes.append(
                f"{counted(len(lost), 'cell')} of {column.name!r} read as missing: "
                f"{_example(lost[0])} is not a {kind}."
            )
        if kind == "number":
            whole = column.cast(pl.Int64, strict=False)
            typed = self._without_sentinels(whole if whole.null_count() == typed.null_count() else typed)
        return typed.alias(column.name)

    def _kind(self, cells: pl.Series) -> str:
        cells = cells.filter(~cells.str.contains(NO_NUMBER))
        could = cells.str.contains(r"(?i)^\W*\d|^true$|^false$|^-?inf") & ~cells.str.contains(r"\d:\d")
        if cells.is_empty() or could.sum() < len(cells) / 2 or is_code(cells):
            return "text"
        if cells.str.contains(r"(?i)^(true|false)$").sum() > len(cells) / 2:
            return "boolean"
        return "number" if to_numbers(cells, self.decimal).count() >= len(cells) / 2 else "text"

    def without_sentinels(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(self._without_sentinels(c) for c in frame if c.dtype.is_numeric())

    def _without_sentinels(self, column: pl.Series) -> pl.Series:
        if not self.na:
            return column
        sentinels = to_numbers(pl.Series(self.na), self.decimal).drop_nulls()
        found = column.cast(pl.Float64).is_in(sentinels.to_list()).fill_null(False)
        return column.clone().scatter(found.arg_true(), None) if found.any() else column


def _has_few_words(column: pl.Series) -> bool:
    cells = sample(column)
    return len(column) < SAMPLE or (cells.n_unique() < len(cells) and not cells.str.contains(r"^-?\d").all())


def _mostly_typed(typed: pl.Series, lost: pl.Series) -> bool:
    """A slip or a status word among readings is missing; "5more" beside 2, 3 and 4 is a category."""
    if len(lost) <= max(0.02 * typed.count(), typed.count() >= 3):
        return True
    readings = typed.n_unique() > 20 or (typed.dtype.is_float() and (typed != typed.round()).any())
    return readings and (lost.n_unique() <= 5 or len(lost) <= 0.2 * typed.count())


def _example(cell: str) -> str:
    """A cell for a message, without the digits that could be a coordinate."""
    return repr(re.sub(r"(?<=[.,]\d)\d{2,}", "...", cell[:40]))
