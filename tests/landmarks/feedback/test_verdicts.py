"""Reading verdicts, and which episodes each is about."""

from dataclasses import replace

import polars as pl
import pytest

import logmark
from logmark.landmarks.feedback.feedback_model import FeedbackModel
from logmark.landmarks.feedback.verdicts import Verdict, read_verdicts, write_verdicts
from logmark.logs.schema import SourceSpec, TimeColumns
from tests.landmarks.moments import SCHEMA, moment, said

LOG = replace(
    SCHEMA, sources=(SourceSpec("log", ("time", "User ID", "entity", "heat"), TimeColumns(("time",))),)
)


def taught(feedback, moments):
    model = FeedbackModel.fit(None, feedback, SCHEMA, moments)[0]
    model.apply(moments)
    return moments


@pytest.mark.parametrize(
    "name", ["N/A", "nan", "NULL", "007", "-1", "=1", "true", 'a, "b"', "2024-01-01", "Total"]
)
def test_any_name_comes_back_from_a_file(name, tmp_path):
    rows = [Verdict("-x", each.start, each.end, "keep", name) for each in (moment(4), moment(5))]
    write_verdicts(rows, "name", tmp_path / "verdicts.csv")
    assert read_verdicts(tmp_path / "verdicts.csv", replace(SCHEMA, by="name")).rows == rows


@pytest.mark.parametrize(
    ("column", "value"), [("User ID", "ann"), ("user_id", 7), ("file", "a"), ("entity", "a")]
)
def test_a_column_of_people_is_never_ignored(column, value):
    with pytest.raises(logmark.InputError, match=r"Add --by ('User ID'|file|entity),"):
        read_verdicts(said((moment(4), "keep")).with_columns(pl.lit(value).alias(column)), LOG)


def test_other_columns_are():
    rows = said((moment(4), "keep")).with_columns(heat=21.5, note=pl.lit("mine"), rank=1)
    assert len(read_verdicts(rows, LOG).rows) == 1


@pytest.mark.parametrize("which", range(4))
def test_a_verdict_does_not_reach_the_episodes_within_or_around_its_own(which):
    moments = [moment(4, 60 * 24, heat=5), moment(20, 9, noise=8), moment(20, 3, wifi=-8)]
    moments.append(replace(moment("2024-03-20 17:00", 4, noise=9), type="record"))
    verdicts = [each.verdict for each in taught(said((moments[which], "dismiss")), moments)]
    assert verdicts == ["dismiss" if place == which else None for place in range(4)]


def test_a_lasting_change_is_meant_by_its_first_day():
    for day, expected in (4, "keep"), (20, None):
        (change,) = taught(
            said((moment(day, 3), "keep")), [replace(moment(4, 60 * 24, heat=5), type="change")]
        )
        assert change.verdict == expected


def test_a_span_that_is_no_episode_reaches_all_within_it():
    moments = [moment(4, noise=8), moment(6, heat=8), moment(20, noise=8)]
    assert [each.verdict for each in taught(said((moment(3, 7 * 24), "keep")), moments)] == [
        "keep",
        "keep",
        None,
    ]


def test_a_name_that_spread_is_not_the_moments_own():
    moments = [moment(4, noise=8), moment(5, noise=8)]
    taught(said((moments[0], None, "gig"), (moments[1], "keep")), moments)
    assert [(each.name, each.name_is_own) for each in moments] == [("gig", True), ("gig", False)]
