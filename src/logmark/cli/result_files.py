"""The files that commands write: checked before the work, and written whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from logmark._core.atomic import is_public
from logmark._core.errors import InputError
from logmark.cli.output import say

if TYPE_CHECKING:
    import polars as pl

TABLE_ENDINGS = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx")


def check_outputs(inputs: Iterable[Path | None], *tables: Path | None, other: Path | None = None) -> None:
    """Refuse a name that would lose the work or an input. `other` is a model file or a drawing."""
    taken = [path for path in inputs if path]
    keep_as_private_as(taken)
    for path in filter(None, (other, *tables)):
        if any(_same(path, each) for each in taken):
            raise InputError(f"{path} is named twice, and writing it would destroy what it holds.")
        folder = Path(os.path.realpath(path)).parent
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot write {path}: it is {'a folder' if path.is_dir() else 'not a file'}.")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"Cannot write {path}: permission denied.")
        taken.append(path)
    for path in filter(None, tables):
        from logmark._core.export import check_ending  # and Polars with it, which a drawing does not need

        check_ending(path)
    if other and other.suffix.lower() in TABLE_ENDINGS:
        raise InputError(f"Cannot write {other}: that is the name of a table, and this file is not one.")


def keep_as_private_as(inputs: Iterable[Path]) -> None:
    """Unless anyone can read the inputs, what this command writes is for its owner only."""
    if not all(path.is_file() and is_public(path) for path in inputs):
        os.umask(0o077)


def _same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


def store(fitted: object, model: Path | None, table: "pl.DataFrame", out: Path | None) -> None:
    """Write a model and its table, or neither. Call it before printing, which a closed pipe can end."""
    from logmark._core.export import writing
    from logmark._core.persistence.archive import save

    with writing(out) as write:
        write(table)
        if model:
            save(fitted, model)


def say_stored(model: Path | None, *tables: Path | None) -> None:
    if written := [str(path) for path in (model, *tables) if path]:
        say(f"Wrote {', '.join(written)}.")
    if model is None:
        say("The model is not saved; --model FILE saves it.")
