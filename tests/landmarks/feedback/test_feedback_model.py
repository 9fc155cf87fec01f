from copy import copy, deepcopy
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import logmark
from logmark.landmarks.feedback.feedback_model import FeedbackModel
from logmark.landmarks.feedback.verdicts import Verdict, VerdictRows
from logmark.landmarks.ranking.features import NAMES
from logmark.landmarks.ranking.ranker import log_odds_of
from logmark.landmarks.results import LEARNED
from logmark.logs.timeline import HOUR
from tests.landmarks.moments import SCHEMA, at, moment, said


def log():
    """Loud and cold moments in turn, on weekdays."""
    days = [4, 5, 6, 7, 11, 12, 13, 14]
    return [moment(day, **({"heat": -8} if i % 2 else {"noise": 8})) for i, day in enumerate(days)]


def teach(feedback, earlier=None, moments=None, schema=SCHEMA):
    return FeedbackModel.fit(earlier, feedback, schema, log() if moments is None else moments)[0]


def applied(model, moments):
    model.apply(moments)
    return moments


@pytest.fixture(scope="module")
def liking_noise():
    return said(*[(m, "dismiss") if i % 2 else (m, "keep", "party") for i, m in enumerate(log())])


def test_judged_moments_obey_and_like_ones_follow(liking_noise):
    moments = [replace(m, stands_out=not m.stands_out) if i < 1 else m for i, m in enumerate(log())]
    model = teach(liking_noise)
    assert [(m.verdict, m.stands_out) for m in applied(model, moments)[:2]] == [
        ("keep", True),
        ("dismiss", False),
    ]
    loud, cold, other = applied(
        model,
        [replace(moment(18, noise=7, score=1.8), stands_out=False), moment(19, heat=-7), moment(22, wifi=7)],
    )
    assert loud.score > other.score > cold.score
    assert [m.stands_out for m in (loud, cold, other)] == [True, False, True]
    assert [(m.name, m.verdict) for m in (loud, cold, other)] == [("party", None), (None, None), (None, None)]


def test_a_date_means_the_episode_that_begins_on_it_however_late():
    moments = [moment("2024-03-04 21:00", 20, noise=8), moment("2024-03-05 23:00", 9, heat=8)]
    feedback = pl.DataFrame({"date": ["2024-03-04", "2024-07-01"], "name": ["storm", "later"]})
    model, notes = FeedbackModel.fit(None, feedback, SCHEMA, moments)
    assert [m.name for m in applied(model, moments)] == ["storm", None]
    assert notes[1].endswith("1 row of the feedback (number 2).")


def test_verdicts_without_a_pattern_move_little():
    moments = [moment(day, **({"heat": -8} if day % 2 else {"noise": 8})) for day in range(40)]
    lifts = []
    for wanted in (lambda day: day % 2 == 0, lambda day: day % 4 < 2):
        model = teach(
            said(*[(m, "keep" if wanted(i) else "dismiss") for i, m in enumerate(moments)]), None, moments
        )
        loud, cold = applied(model, [moment(70, noise=8), moment(77, heat=-8)])
        lifts.append(loud.score / cold.score)
    assert lifts[0] > 5
    assert lifts[1] == pytest.approx(1, abs=0.1)


def test_keeping_alone_teaches():
    model = teach(said(*[(m, "keep") for m in log()[::2]]))
    loud, cold = applied(model, [moment(18, noise=8), moment(25, heat=-8)])
    assert loud.score > max(2, cold.score)


def test_dismissing_alone_teaches():
    model = teach(said(*[(m, "dismiss") for m in log()[1::2]]))
    loud, cold = applied(model, [moment(18, noise=8), moment(25, heat=-8)])
    assert cold.score < loud.score


@pytest.mark.parametrize("choice", ["keep", "dismiss"])
def test_a_verdict_leaves_unlike_episodes_exactly_as_they_were(choice):
    others = [moment(5, heat=8), moment(6, noise=-8), moment(7, sky="hail"), moment(8, wifi=8, noise=2)]
    others += [replace(each, score=1.99, stands_out=False) for each in others]
    assert applied(teach(said((log()[0], choice))), deepcopy(others)) == others


def test_a_verdict_weighs_as_local_likelihood_says():
    """At even odds the gradient is 1/2 and the curvature 1/4. Half a year later the kernel is 1/2."""
    features = np.zeros(len(NAMES))
    judged, twin = (replace(moment(day, noise=8), features=features) for day in (4, 186))
    (twin,) = applied(teach(said((judged, "keep")), moments=[judged]), [twin])
    assert log_odds_of(twin.score) == pytest.approx(10 * (1 / 4) / (1 + 1 / 8), rel=0.01)


def test_a_verdict_counts_more_in_its_season_and_for_views_of_the_same_profile():
    same, stronger, other = np.zeros(len(NAMES)), np.ones(len(NAMES)), np.arange(len(NAMES)) % 2.0
    judged, *later = (
        replace(moment(day, noise=8), features=features)
        for day, features in [(4, same), (5, same), (369, stronger), (60, same), (61, other)]
    )
    soon, next_year, late, unlike = applied(teach(said((judged, "dismiss")), moments=[judged]), later)
    assert next_year.score == pytest.approx(soon.score, rel=0.05)
    assert next_year.score < late.score < unlike.score < 2


def test_a_verdict_with_the_features_of_another_ranker_still_teaches():
    judged = replace(moment(4, noise=8), features=np.zeros(5))
    later = replace(moment(5, noise=8), features=np.zeros(len(NAMES)))
    assert applied(teach(said((judged, "keep")), moments=[judged]), [later])[0].score > 2


def test_it_takes_close_and_agreeing_verdicts_to_take_a_landmark_off_the_list():
    assert applied(teach(said((log()[0], "dismiss"))), [moment(18, noise=7)])[0].stands_out
    model = teach(said(*[(each, "dismiss") for each in log()[::2]]))
    close, partly = applied(model, [moment(18, noise=7), moment(25, noise=8, heat=8)])
    assert max(close.score, partly.score) < 2
    assert (close.stands_out, partly.stands_out) == (False, True)


def test_no_single_verdict_on_the_demo_adds_or_removes_another_landmark():
    findings = logmark.find(Path(__file__).parents[3] / "examples/airports.csv.gz")
    episodes = findings.moments
    for judged, choice in product(episodes[: findings.count], ("keep", "dismiss")):
        rows = VerdictRows([Verdict(None, judged.start, judged.end, choice, None)])
        after = applied(teach(rows, None, episodes, findings.model.schema), list(map(copy, episodes)))
        changed = [old for old, new in zip(episodes, after, strict=True) if old.stands_out != new.stands_out]
        assert changed == ([judged] if choice == "dismiss" else [])


@pytest.mark.parametrize("score", [0.0, 0.3, 0.999, 1.0])
def test_a_probability_stays_one(score):
    moments = [replace(moment(day, noise=8, score=score), type=LEARNED) for day in range(1, 30)]
    for choice, sign in ("keep", 1), ("dismiss", -1):
        model = teach(said(*[(each, choice) for each in moments[1:]]), moments=moments)
        (first,) = applied(model, [copy(moments[0])])
        assert 0 <= first.score <= 1
        assert sign * (first.score - score) > -1e-9


def test_a_name_alone_spreads_but_moves_no_score():
    visit = moment(4, place="place 2")
    model = teach(said((visit, None, "Gran's")), moments=[visit])
    later = applied(model, [moment(11, place="place 2"), moment(12, place="place 3"), moment(13, noise=8)])
    assert [(m.name, m.score, m.stands_out) for m in later] == [
        ("Gran's", 2, True),
        (None, 2, True),
        (None, 2, True),
    ]


def test_a_name_does_not_spread_to_a_faint_echo(liking_noise):
    assert applied(teach(liking_noise), [moment(18, noise=1)])[0].name is None


def test_one_moment_at_a_time_gives_the_same(liking_noise):
    model, moments = teach(liking_noise), [*log(), moment(18, noise=7), moment(19, sky="hail")]
    moments[-2].signature = {"new": 1.0, "room_noise_db": 7.0}
    for one, together in zip(deepcopy(moments), applied(model, moments), strict=True):
        model.apply([one])
        assert (one.name, one.verdict, one.stands_out) == (
            together.name,
            together.verdict,
            together.stands_out,
        )
        assert one.score == pytest.approx(together.score)


def test_repeats_order_and_instalments_make_no_difference(liking_noise):
    once = teach(liking_noise)
    assert teach(liking_noise, once) == once
    assert teach(liking_noise, once, moments=[moment(25, noise=3)]) == once
    assert teach(pl.concat([liking_noise, liking_noise.reverse()])) == once
    assert teach(liking_noise[:3], teach(liking_noise[3:])) == once


def test_a_verdict_is_replaced_or_taken_back():
    first = log()[0]
    earlier = teach(said((first, "keep", "party")))
    before = deepcopy(earlier)
    assert teach(said((first, "dismiss")), earlier) == teach(said((first, "dismiss")))
    assert teach(said((first, None)), earlier) == FeedbackModel()
    (renamed,) = teach(said((first, None, " late\xa0 gig")).drop("verdict"), earlier).verdicts
    assert (renamed.choice, renamed.name) == ("keep", "late gig")
    (instant,) = teach(pl.DataFrame({"time": ["2024-03-04 13:10"], "verdict": ["no"]}), earlier).verdicts
    assert (instant.choice, instant.name) == ("dismiss", "party")
    assert earlier == before


def test_verdicts_follow_ends_that_shift_but_not_a_neighbour():
    long = moment(4, 10, noise=8)
    model = teach(said((long, "dismiss")), moments=[long])
    moved = [
        replace(long, start=long.start + a * HOUR, end=long.end + b * HOUR)
        for a, b in [(-3, 9), (2, -5), (9, 9)]
    ]
    assert [m.verdict for m in applied(model, moved)] == ["dismiss", "dismiss", None]


def test_episodes_that_grew_into_one_keep_their_name():
    rows = said(
        (moment("2024-03-04 12:00", noise=8), "keep", "gig"), (moment("2024-03-04 15:00", noise=8), "keep")
    )
    (verdict,) = teach(rows, moments=[moment(4, 6, noise=8)]).verdicts
    assert verdict.name == "gig"


def test_a_verdict_waits_for_its_episode():
    model, notes = FeedbackModel.fit(None, said((moment(25, noise=8), "keep")), SCHEMA, log())
    assert "no episode at the time of 1 row" in notes[1]
    assert applied(model, [moment(25, noise=8)])[0].verdict == "keep"


@pytest.mark.parametrize(("by", "column"), [("user", "user"), ("name", "by_name")])
def test_verdicts_belong_to_one_entity(by, column):
    schema, moments = replace(SCHEMA, by=by), [moment(4, entity=who, noise=8) for who in ("-ann", "007")]
    feedback = said((moments[0], "keep"), (moments[1], "dismiss"))
    model = teach(feedback.with_columns(pl.Series(column, ["'-ann", "007"])), None, moments, schema)
    with pytest.raises(logmark.InputError, match=f"column named '{column}'"):
        teach(feedback, None, moments, schema)
    assert [m.verdict for m in applied(model, moments)] == ["keep", "dismiss"]
    assert teach(feedback[:1], None, moments[:1], schema).verdicts[0].entity == "-ann"


@pytest.mark.parametrize(
    "text",
    [
        "start,end,verdict,name\n2024-03-04T12:00:00,2024-03-04T14:00:00,keep,'=1+1\n"
        "2024-03-05T12:00:00,2024-03-05T14:00:00,dismiss,\n",
        "\ufeffStart;End;Verdict;Name\r\n2024-03-04 12:00;2024-03-04 14:00; YES ;=1+1\r\n\r\n"
        "2024-03-05 12:00;2024-03-05 14:00;No;\r\n",
        "date,verdict,name\n2024-03-04,1,'=1+1\n2024-03-05,0,\n",
        "time,verdict,name\n2024-03-04 13:00,true,'=1+1\n2024-03-05 12:30,false,\n",
    ],
)
def test_files_as_people_write_them(text, tmp_path):
    (tmp_path / "verdicts.csv").write_bytes(text.encode())
    moments = applied(teach(tmp_path / "verdicts.csv"), log())
    assert [(m.verdict, m.name) for m in moments[:3]] == [("keep", "=1+1"), ("dismiss", None), (None, "=1+1")]


def test_bad_and_empty_files(tmp_path):
    with pytest.raises(logmark.InputError, match="'maybe' in row 2"):
        teach(said((log()[0], "keep"), (log()[1], "maybe")))
    with pytest.raises(logmark.InputError, match="no verdict column"):
        teach(said((log()[0], "keep")).select("start", "end"))
    (tmp_path / "none.csv").write_text("start,end,verdict,name\n")
    assert teach(tmp_path / "none.csv") == FeedbackModel()


def test_teaching_through_find_holds_as_the_log_grows_and_in_later_data(phone, tmp_path, command):
    table, planted, found, _ = phone
    party, *_, last = sorted(at(found, planted, "party"), key=lambda m: m.start)
    hike = min(at(found, planted, "hike"), key=lambda m: m.start)
    said((party, "keep", "Jo's party"), (hike, "dismiss")).write_csv(tmp_path / "verdicts.csv")
    table.write_parquet(tmp_path / "log.parquet")
    printed = command(
        "find", tmp_path / "log.parquet", "--feedback", tmp_path / "verdicts.csv", "--out", tmp_path
    )
    assert "2 verdicts (1 keep, 1 dismiss) and 1 name" in printed
    named = set(logmark.search(tmp_path, "jo landmarks")["start"].dt.epoch("us"))
    assert {party.start, last.start} <= named <= {m.start for m in at(found, planted, "party")}
    assert logmark.search(tmp_path, "dismissed")["landmark"].to_list() == [False]
    assert "Taught by 2 verdicts" in command("inspect", tmp_path / "model.logmark")
    rest = table.filter(pl.col("time").dt.epoch("us") > party.end + 6 * HOUR)
    again = logmark.find(rest, model=tmp_path / "model.logmark")
    assert at(again, planted.filter(pl.col("start") > rest["time"][0]), "party")[-1].name == "Jo's party"


def test_a_feedback_model_survives_saving(liking_noise, tmp_path):
    model = teach(liking_noise)
    scores = [m.score for m in applied(model, log())]
    logmark.save(model, tmp_path / "model.logmark")
    loaded = logmark.load(tmp_path / "model.logmark")
    assert loaded == model
    assert [m.score for m in applied(loaded, log())] == scores
