"""A file's categories as a model spells them. A re-saved file may have HOME for home, or 7 for 007."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from logmark._core.errors import listing, warn
from logmark.cli.column_selection import MOST_LEVELS, whole

if TYPE_CHECKING:
    import polars as pl


class Levels:
    """The text categories that a model knows, from pairs of a column's name and a category."""

    def __init__(self, pairs: Iterable[tuple[str, Any]]) -> None:
        self._known: dict[str, set[str]] = {}
        for name, level in pairs:
            if isinstance(level, str):
                self._known.setdefault(name, set()).add(level)

    def respelled(self, frame: "pl.DataFrame", *, aloud: bool = False) -> "pl.DataFrame":
        """The frame in the model's spelling. `aloud` warns of the categories that stay unknown."""
        return frame.with_columns(
            _respelled(column, self._known[column.name], aloud)
            for column in frame
            if column.name in self._known and not (column.dtype.is_nested() or column.dtype.is_temporal())
        )


def _respelled(column: "pl.Series", known: set[str], aloud: bool) -> "pl.Series":
    from logmark.logs.column_names import fold_value

    numeric = column.dtype.is_numeric()
    # Among many categories, such as users' ids, letter case may be all that tells two apart.
    if len(known) > MOST_LEVELS and not (numeric or aloud):
        return column
    texts = whole(column).cast(str)
    if not (strangers := set(texts.drop_nulls().unique()) - known):
        return texts

    def key(level: str) -> str:
        if numeric:
            return fold_value(level).lstrip("0")
        return fold_value(level) if len(known) <= MOST_LEVELS else level

    alike: dict[str, list[str]] = {}
    for level in known:
        alike.setdefault(key(level), []).append(level)
    fixes = {level: found[0] for level in strangers if len(found := alike.get(key(level), [])) == 1}
    if aloud and (unseen := sorted(strangers - fixes.keys())):
        warn(f"The model knows nothing of these values of {column.name!r}: {listing(unseen, 5)}.")
    return texts.replace(fixes) if fixes else texts
