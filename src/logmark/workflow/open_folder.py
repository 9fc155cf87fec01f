"""An output folder while `logmark view` has it open: it takes verdicts, and reranks without the log."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from threading import RLock

import polars as pl

from logmark._core.atomic import replacing
from logmark._core.errors import InputError
from logmark._core.persistence.archive import load_as
from logmark.landmarks.feedback.verdicts import Verdict, VerdictRows
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.pipeline import rank_findings
from logmark.landmarks.results import TIME, Findings, entity_column
from logmark.workflow.findings_file import FINDINGS, read_findings
from logmark.workflow.format1_folder import read_format1
from logmark.workflow.output_folder import (
    VERDICTS,
    WRITERS,
    is_private_folder,
    lock_of,
    save_verdicts,
    write_beside,
)

SCORES = "scores.csv"  # only `find` writes it, so it tells one run from the next
Stamp = tuple[int, ...] | None


class OpenFolder:
    """Follows the saved verdicts. Other viewers, `find` and the user may change the folder meanwhile."""

    def __init__(self, folder: Path) -> None:
        if missing := [name for name in (SCORES, "model.logmark") if not (folder / name).is_file()]:
            raise InputError(
                f"{folder / missing[0]} does not exist. Give the folder that `logmark find` wrote."
            )
        self.folder, self._threads = folder, RLock()
        self._stamps: dict[str, Stamp] = {}  # of the files, as they were last read
        self._findings: Findings
        self._exported: Findings | None = None
        self.current()

    def current(self) -> Findings:
        """The findings under the verdicts saved now: the same object until the run or those change."""
        with self._threads:
            if self._is_stale(SCORES) or self._is_stale(VERDICTS):
                with ExitStack() as stack:
                    if (self.folder / ".lock").exists():  # if not, the folder may be read-only
                        stack.enter_context(lock_of(self.folder))
                    self._refresh()
            return self._findings

    def judge(self, said: VerdictRows) -> Findings:
        """Save verdicts, and rerank by them. If saving fails, nothing has changed."""
        with self._threads, lock_of(self.folder):
            self._refresh()
            findings = rank_findings(self._findings, self._completed(said))
            with replacing(self.folder / VERDICTS, private=is_private_folder(self.folder)) as temporary:
                save_verdicts(findings, temporary)
            self._findings, self._stamps[VERDICTS] = findings, self._stamp(VERDICTS)
            return findings

    def export(self) -> None:
        """Bring the report, the tables and the model up to date with the saved verdicts."""
        findings = self.current()
        if findings is self._exported or self._stamp(VERDICTS) is None:
            return
        writers = {name: writer for name, writer in WRITERS.items() if name != SCORES}
        # Writing takes longer than a verdict should wait, so only the moves hold the locks.
        try:
            with ExitStack() as locks, ExitStack() as files:
                write_beside(findings, self.folder, writers, files, private=is_private_folder(self.folder))
                locks.enter_context(self._threads)
                locks.enter_context(lock_of(self.folder))
                if findings is not self._findings or self._is_stale(SCORES) or self._is_stale(VERDICTS):
                    raise _Outdated
            self._exported = findings
        except _Outdated:
            self.export()
        except FileNotFoundError:  # a newer run clears temporary files away
            if not self._is_stale(SCORES):
                raise
            self.export()

    def _completed(self, said: VerdictRows) -> VerdictRows:
        """A tab sends only what was changed in it, so that it cannot undo what another tab said."""
        moments = {(m.entity, m.start // 1000, -(-m.end // 1000)): m for m in self._findings.moments}
        rows: list[Verdict] = []
        if any((row.entity is None) != (self._findings.model.schema.by is None) for row in said.rows):
            raise InputError("That verdict is for another run. Reload the page.")
        for row in said.rows:
            if not (moment := moments.get((row.entity, row.start // 1000, row.end // 1000))):
                return said  # from a page of an earlier run
            choice = row.choice if "verdict" in said.columns else moment.verdict
            name = row.name if "name" in said.columns else moment.name if moment.name_is_own else None
            rows.append(replace(row, choice=choice, name=name))
        return VerdictRows(rows)

    def _refresh(self) -> None:
        if self._is_stale(SCORES) or self._is_stale(VERDICTS):
            stamps = {name: self._stamp(name) for name in (SCORES, VERDICTS)}
            run = _read(self.folder) if self._is_stale(SCORES) else self._findings
            self._findings = rank_findings(run, self.folder / VERDICTS if stamps[VERDICTS] else None)
            self._stamps = stamps

    def _is_stale(self, name: str) -> bool:
        return name not in self._stamps or self._stamps[name] != self._stamp(name)

    def _stamp(self, name: str) -> Stamp:
        try:
            status = (self.folder / name).stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size


class _Outdated(Exception):
    """The folder changed while its files were being written."""


def _read(folder: Path) -> Findings:
    model = load_as(folder / "model.logmark", LandmarkModel, "the model of `logmark find`")
    scores = _read_scores(folder / SCORES, entity_column(model.schema.by))
    if (folder / FINDINGS).exists():
        return read_findings(folder / FINDINGS, model, scores)
    return read_format1(folder, model, scores)


def _read_scores(path: Path, by: str | None) -> pl.DataFrame:
    schema = {"time": TIME, "score": pl.Float32(), **({"entity": pl.String()} if by else {})}
    try:
        scores = pl.read_csv(path.read_bytes(), has_header=False, skip_rows=1, schema=schema)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is not as `logmark find` wrote it. Run that again.") from error
    if not by:
        return scores
    return scores.select("time", "score", pl.col("entity").str.replace(r"^'(\s*[=+\-@])", "$1").alias(by))
