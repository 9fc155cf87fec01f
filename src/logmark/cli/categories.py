"""A file's categories as a model spells them. A re-saved file may have HOME for home, or 7 for 007."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from logmark._core.errors import listing, warn
from logmark.cli.column_selection import whole

if TYPE_CHECKING:
    import polars as pl

FEW_CATEGORIES = 50


class KnownCategories:
    """The text categories that a model knows, from pairs of a column's name and a category."""

    def __init__(self, pairs: Iterable[tuple[str, Any]]) -> None:
        self._known: dict[str, set[str]] = {}
        for name, category in pairs:
            if isinstance(category, str):
                self._known.setdefault(name, set()).add(category)

    def respelled(self, frame: "pl.DataFrame", *, warn_unknown: bool = False) -> "pl.DataFrame":
        """The frame in the model's spelling. `warn_unknown` warns of the categories that stay unknown."""
        return frame.with_columns(
            _respelled(column, self._known[column.name], warn_unknown)
            for column in frame
            if column.name in self._known and not (column.dtype.is_nested() or column.dtype.is_temporal())
        )


def _respelled(column: "pl.Series", known: set[str], warn_unknown: bool) -> "pl.Series":
    from logmark._core.frames.spellings import UNSEEN, CategoryIndex
    from logmark.logs.column_names import fold_value

    numeric = column.dtype.is_numeric()
    # Among many categories, such as users' ids, letter case may be all that tells two apart.
    if len(known) > FEW_CATEGORIES and not (numeric or warn_unknown):
        return column
    texts = whole(column).cast(str)
    if not (unknown := set(texts.drop_nulls().unique()) - known):
        return texts

    def key(category: str) -> str:
        if numeric:
            return fold_value(category).lstrip("0")
        return fold_value(category) if len(known) <= FEW_CATEGORIES else category

    alike: dict[str, list[str]] = {}
    for category in known:
        alike.setdefault(key(category), []).append(category)
    fixes = {category: found[0] for category in unknown if len(found := alike.get(key(category), [])) == 1}
    find = CategoryIndex(known).find  # the model matches these spellings by itself
    if warn_unknown and (unseen := sorted(each for each in unknown - fixes.keys() if find(each) == UNSEEN)):
        warn(f"The model knows nothing of these values of {column.name!r}: {listing(unseen, 5)}.")
    return texts.replace(fixes) if fixes else texts
