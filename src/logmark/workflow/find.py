"""`logmark.find`: the whole workflow, from a log to findings and their files."""

from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from logmark._core.atomic import PathLike
from logmark._core.errors import InputError, unknown
from logmark._core.persistence.archive import load_as
from logmark._core.progress import Progress, tracking
from logmark._core.validation import check_choice, check_int
from logmark.landmarks.analysis import Analysis
from logmark.landmarks.evidence import Direction
from logmark.landmarks.explain.public_holidays import holidays_in_zone, holidays_of, with_holidays
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.pipeline import analyse_log, build_findings, too_little_data
from logmark.landmarks.results import Findings, Moment
from logmark.logs import ReadOptions, Schema, format_duration, parse_duration, read_log
from logmark.logs.assemble.file_names import title_of
from logmark.logs.assemble.inputs import gather
from logmark.logs.reading_progress import reporting_to
from logmark.logs.schema import Log
from logmark.workflow.entity_batches import analyse_in_processes, processes_for
from logmark.workflow.output_folder import check_folder, is_private, write_folder
from logmark.workflow.rerun_command import rerun_command


def find(
    log: Any,
    *,
    by: str | None = None,
    labels: Any = None,
    model: LandmarkModel | PathLike | None = None,
    top: int | None = None,
    direction: Direction | None = None,
    min_duration: str | None = None,
    feedback: Any = None,
    country: str | None = None,
    redact: bool = False,
    out: PathLike | None = None,
    scheduler: Any = None,
    n_jobs: int | None = None,
    progress: Progress = False,
    **reading: Any,
) -> Findings:
    """Find the landmarks of a log: a file, folder, zip archive or glob, a frame, or a list of them.

    Parameters
    ----------
    by : the column that tells people or machines apart. Each is weighed against its own routine.
    labels : known landmarks to learn from: a file or frame of intervals or instants, or a column's name.
    model : an earlier run's `findings.model` or model file, to apply instead of learning.
    top : list this many, even weak ones. By default, those that truly stand out.
    direction : "both" (the default), or only "high" or "low" values.
    min_duration : leave out shorter episodes, such as "30m".
    feedback : a file or frame of verdicts, as the report downloads them, to rerank by.
    country : whose public holidays are named, such as "DE" or "GB-SCT". By default, the time zone's.
    redact : leave out all context: the log's own texts, towns and holidays.
    out : a folder for the report, the tables and the model. By default nothing is written.
        Verdicts that `logmark view` saved there are applied.
    scheduler : a Dask scheduler's address, or a client, whose workers read and weigh the files.
    n_jobs : processes that share the entities of `by`, if there are many; -1 is one for each core.
    progress : True draws a bar; a function is called with the amount done and the total.
    **reading : the fields of `logmark.logs.ReadOptions`, such as `time`, `tz`, `step` and `ignore`.
    """
    settings = {"top": top, "direction": direction, "min_duration": min_duration, "scheduler": scheduler}
    settings |= {"country": country, "redact": redact or None}
    command = rerun_command(
        log, {"by": by, "labels": labels, "model": model, **settings, **reading, "out": out}
    )
    known = [field.name for field in fields(ReadOptions)]
    for name in reading.keys() - known:
        raise unknown("option", name, known)
    options = ReadOptions(by=by, **reading)
    top = None if top is None else check_int("--top", top, 1)
    start = _starting_model(model, options, direction, min_duration)
    holidays = None if country is None else holidays_of(country)
    inputs = gather(log, options, start.schema if start.routines else Schema(0), [labels, feedback])
    if out is not None:
        check_folder(Path(out), [*inputs.opened, labels, feedback])
    with tracking(progress, "Finding landmarks", 100) as advance:
        if scheduler is None:
            with reporting_to(lambda share: advance(int(25 * share))):
                read = read_log(inputs, options, start.schema if start.routines else None)
            advance(30)
            start, analyses, notes = _analysed(
                read, start, labels, top, n_jobs, lambda x: advance(30 + int(55 * x))
            )
            if not analyses:
                raise too_little_data(read)
        else:
            from logmark.workflow.distributed import analyse_on_cluster

            start, analyses, notes = analyse_on_cluster(
                inputs, options, start, labels, top, scheduler, lambda x: advance(int(85 * x))
            )
        if redact:
            analyses = _each_moment(analyses, lambda moment: replace(moment, context=""))
        else:
            days = holidays_in_zone(start.schema.zone) if holidays is None else holidays
            analyses = _each_moment(analyses, lambda moment: with_holidays(moment, days))
        findings = build_findings(title_of(log), start, analyses, notes, feedback, top)
        findings = replace(findings, command=command)
        if out is not None:
            findings = write_folder(findings, Path(out), feedback, private=is_private(inputs))
        advance(100)
    return findings


def _analysed(
    log: Log,
    model: LandmarkModel,
    labels: Any,
    top: int | None,
    n_jobs: int | None,
    advance: Callable[[float], None],
) -> tuple[LandmarkModel, list[Analysis], list[str]]:
    """Learning from labels needs all entities in one place."""
    if (processes := processes_for(log, n_jobs)) > 1 and labels is None:
        return analyse_in_processes(log, model, top, processes, advance)
    return analyse_log(log, model, labels, top, advance)


def _each_moment(analyses: list[Analysis], change: Callable[[Moment], Moment]) -> list[Analysis]:
    return [replace(analysis, moments=list(map(change, analysis.moments))) for analysis in analyses]


def _starting_model(
    model: LandmarkModel | PathLike | None,
    options: ReadOptions,
    direction: Direction | None,
    min_duration: str | None,
) -> LandmarkModel:
    """The given model, or an empty one, with the settings that were asked for."""
    start = (
        LandmarkModel(Schema(0))
        if model is None
        else load_as(model, LandmarkModel, "the model of `logmark find`")
    )
    if model is not None and options.step and parse_duration(options.step) != start.schema.step:
        raise InputError(
            f"The model has steps of {format_duration(start.schema.step)}; leave out --step or --model."
        )
    if model is not None and options.types:
        raise InputError("The model already holds each column's type; leave out --type or --model.")
    if direction is not None and direction != start.direction:
        start = replace(start, direction=check_choice("--direction", direction, ("both", "high", "low")))
    if min_duration is not None:
        start = replace(start, min_duration=parse_duration(min_duration))
    return start
