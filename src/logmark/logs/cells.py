"""Cells of text become numbers, booleans or tidy text."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from logmark._core.errors import InputError
from logmark.logs.names import counted, fold

# Missing in any column. Words that can be a category ("None", "NA") are missing only among numbers.
MISSING = ("", "n/a", "N/A", "#N/A", "NaN", "nan", "NULL", "\\N", "<NA>")
NO_NUMBER = (
    r"(?i)^(n[./]?a\.?|nan|null|none|nil|missing|unknown|unavailable|err(or)?|#.*|[-\x{2013}\x{2014}?.*]+)$"
)
SPACES = " \t\r\n\0\xa0\u3000"
SAMPLE = 400
SYMBOL = r"^[$€£¥₩]\s*|\s*(?:[$€£¥₩%]|°[CF]?)$"
UNIT = r"\d( [^\d\s][^\s]{0,5})$"
GROUPED = r"[1-9]\d{{0,2}}(?:[{0} '\x{{2019}}]\d{{3}})+|[1-9]\d?(?:{0}\d\d)+{0}\d{{3}}"


def texts(series: pl.Series) -> pl.Series:
    """Any column as text, with 7.0 written 7. Lists, bytes and durations have none."""
    if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object, pl.Duration):
        return pl.repeat(None, len(series), dtype=pl.String, eager=True).alias(series.name)
    text = series.cast(pl.String)
    return text.str.strip_suffix(".0") if series.dtype.is_float() else text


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


def to_numbers(text: pl.Series, decimal: str | None) -> pl.Series:
    """Floats, null where a cell is no number. Only the cells that need it take the slow way."""
    simple = text.str.replace_many([",", "."], [".", "?"]) if decimal == "," else text
    numbers = simple.cast(pl.Float64, strict=False)
    odd = numbers.is_null() & text.is_not_null()
    if odd.any():
        numbers = numbers.scatter(odd.arg_true(), _written_numbers(text.filter(odd), decimal or "."))
    return numbers


def _written_numbers(text: pl.Series, decimal: str) -> pl.Series:
    group = "," if decimal == "." else r"\."
    text = text.str.normalize("NFKC").str.replace(r"^[\x{2212}\x{2013}]", "-")
    units = text.str.extract(UNIT).drop_nulls().unique()
    if len(units) == 1:
        text = text.str.strip_suffix(units[0])
    text = text.str.replace(r"^\((.*)\)$", "-$1").str.replace(r"^([^-]+)-$", "-$1")
    negative = text.str.starts_with("-")
    text = text.str.replace(r"^[-+]", "").str.replace_all(SYMBOL, "")
    grouped = text.str.contains(rf"^(?:{GROUPED.format(group)})(?:[{decimal}]\d*)?$")
    text = text.str.replace_all(rf"[{group} '\x{{2019}}]", "").zip_with(grouped, text)
    numbers = text.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    return (-numbers).zip_with(negative, numbers)


def is_code(text: pl.Series) -> bool:
    """Whether digits are labels that arithmetic would spoil: 007, or more digits than an integer holds."""
    return bool(text.str.contains(r"^(0\d+|\d{20,})$").any() and text.str.contains(r"^\d+$").all())


@dataclass
class Typing:
    """The decisions about one file's cells. Each is made once, so every batch gets the same types."""

    na: tuple[str, ...] = ()
    separator: str = ","
    decimal: str | None = None
    types: dict[str, str] = field(default_factory=dict)  # by folded name: number, boolean or text
    mixed: frozenset[str] = frozenset()  # a long log's values, where words among numbers stay words

    def apply(self, frame: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
        frame = self._tidied(frame)
        if self.decimal is None and any(self.types.get(fold(name)) != "text" for name in frame.columns):
            self.decimal = decimal_mark(frame, self.separator)
        return pl.DataFrame([self._typed(column, notes) for column in frame])

    def _tidied(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Text trimmed, and null where it says so. A column of few values is checked by those alone."""
        names = [name for name, dtype in frame.schema.items() if dtype == pl.String]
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
        elif kind == "number":
            typed = to_numbers(column, self.decimal)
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
    return typed.n_unique() > 20 and (lost.n_unique() <= 5 or len(lost) <= 0.2 * typed.count())


def _example(cell: str) -> str:
    """A cell for a message, without the digits that could be a coordinate."""
    return repr(re.sub(r"(?<=[.,]\d)\d{2,}", "...", cell[:40]))


def plain(frame: pl.DataFrame) -> pl.DataFrame:
    """Nested records as dotted columns, and rarer types as the ordinary ones."""
    columns: list[pl.Series] = []
    for column in frame:
        dtype = column.dtype
        if isinstance(dtype, pl.Struct):
            inner = plain(column.struct.unnest())
            columns += [part.alias(f"{column.name}.{part.name}") for part in inner]
        elif dtype in (pl.Categorical, pl.Enum, pl.Null):
            columns.append(column.cast(pl.String))
        elif dtype == pl.Decimal:
            columns.append(column.cast(pl.Float64))
        else:
            columns.append(column)
    if len({column.name for column in columns}) < len(columns):
        raise InputError("A nested field and a plain one have the same name. Rename one of them.")
    return pl.DataFrame(columns)
