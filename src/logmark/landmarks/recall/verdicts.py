"""What the user said about spans of time."""

import re
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import polars as pl

from logmark._core.errors import InputError
from logmark.landmarks.recall.traits import Sketch
from logmark.logs import Schema, read_events

Choice: TypeAlias = Literal["keep", "dismiss"]
KEEP = "keep kept k yes y true 1 1.0 +1 + good important relevant accept accepted ok ✓ ✔ 👍"
DISMISS = "dismiss dismissed d no n false 0 0.0 -1 -1.0 - bad drop ignore ignored irrelevant reject rejected noise 👎"
CHOICES: dict[str, Choice | None] = {"": None}
CHOICES |= dict.fromkeys(KEEP.split(), "keep")
CHOICES |= dict.fromkeys(DISMISS.split(), "dismiss")


@dataclass(frozen=True)
class Verdict:
    entity: str | None
    start: int
    end: int  # excluded
    choice: Choice | None
    name: str | None
    seen: Sketch | None = None  # the episode that was there, which is what teaches


def read_verdicts(source: Any, schema: Schema) -> tuple[list[Verdict], set[str]]:
    """The rows of a file or frame, and which of the columns `verdict` and `name` it has."""
    table = read_events(source, schema)
    label = "The feedback" if hasattr(source, "columns") else str(source)
    given = {"verdict", "name"} & set(table.columns)
    if not given:
        raise InputError(f"{label} has no verdict column (keep or dismiss) and no name column.")
    texts = [pl.col(name) if name in given else pl.lit(None).alias(name) for name in ("verdict", "name")]
    verdicts = []
    rows = table.select("entity", pl.col("start", "end").cast(pl.Int64), *texts).iter_rows()
    for number, (entity, start, end, said, name) in enumerate(rows, 1):
        word = _typed(said).casefold().rstrip(".!")
        if word not in CHOICES:
            raise InputError(f"{label} has the verdict {said!r} in row {number}. Write keep or dismiss.")
        verdicts.append(Verdict(_typed(entity) or None, start, end, CHOICES[word], _typed(name) or None))
    return verdicts, given


def _typed(text: str | None) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"^'(?=\s*[=+\-@])", "", text or "").strip()
