from datetime import timedelta
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score

import logmark
from logmark.landmarks.analysis import weigh
from logmark.landmarks.ranking.features import NAMES
from logmark.landmarks.supervised import additive_model, label_model, training_set
from logmark.logs import read_log, simulate_phone
from tests.landmarks.supervised.samples import START, hours, house, inside

LATER, TRUTH = house(84, seed=1)
LABELS = inside(LATER, TRUTH)


@pytest.fixture(scope="module")
def model():
    log, events = house(84)
    return logmark.find(log, labels=events).model


def scores_of(log, **options):
    return logmark.find(log, **options).scores["score"].to_numpy()


def evidence_of(log, model):
    return weigh(read_log(log, schema=model.schema).timelines[0], model)


def test_it_finds_more_like_the_labels_rather_than_what_is_merely_unusual(model):
    findings = logmark.find(LATER, model=model)
    assert average_precision_score(LABELS, findings.scores["score"]) > 0.9
    assert average_precision_score(LABELS, scores_of(LATER)) < 0.6
    exact = findings.landmarks.join(TRUTH, on=["start", "end"])
    assert len(exact) >= 0.6 * len(TRUTH)
    assert abs(len(findings.landmarks) - len(TRUTH)) <= 3


def test_probabilities_are_calibrated_on_later_days(model):
    probabilities = scores_of(LATER, model=model)
    assert probabilities.mean() == pytest.approx(LABELS.mean(), rel=0.25)
    assert LABELS[probabilities > 0.8].mean() > 0.85
    assert LABELS[probabilities < 0.05].mean() < 0.01


def test_a_whole_group_missing_still_gives_sound_probabilities(model):
    findings = logmark.find(LATER.drop("door_visitors", "door_damp"), model=model)
    probabilities = findings.scores["score"].to_numpy()
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    assert average_precision_score(LABELS, probabilities) > 0.6
    assert 0.5 < probabilities.mean() / LABELS.mean() < 2
    assert findings.moments[0].shares["room"] > 0.99


def test_applying_a_model_changes_nothing_learned(model, tmp_path):
    logmark.save(model, tmp_path / "model")
    findings = logmark.find(LATER, model=tmp_path / "model")
    assert_array_equal(findings.scores["score"], scores_of(LATER, model=model))
    assert findings.model.label_model.summary() == model.label_model.summary()


def test_episodes_are_as_many_and_as_long_as_asked(model):
    probabilities, judged = model.label_model.apply(evidence_of(LATER, model), 25, 3)
    episodes = [episode for episode, _ in judged]
    assert len(episodes) >= 25
    assert len(model.label_model.apply(evidence_of(LATER, model), 60)[1]) == 60
    assert [each.score for each in episodes] == sorted(
        (probabilities[each.peak] for each in episodes), reverse=True
    )
    assert min(each.stop - each.start for each in episodes) >= 3
    assert all(a.stop <= b.start for a, b in pairwise(sorted(episodes, key=lambda each: each.start)))
    for _, shares in judged:
        assert sum(shares.values()) == pytest.approx(1)
        assert list(shares.values()) == sorted(shares.values(), reverse=True)


def test_reasons_are_the_channels_that_drove_the_prediction(model):
    evidence = evidence_of(LATER, model)
    for episode, _ in model.label_model.apply(evidence, 5)[1][:5]:
        names = [evidence.routine.baselines[i].name for i in model.label_model.explain(evidence, episode)]
        assert set(names[:2]) == {"room_noise", "door_visitors"}


def test_chunks_and_stretches_give_the_same_odds(model, monkeypatch):
    evidence = evidence_of(LATER, model)
    whole = model.label_model.log_odds(evidence)
    assert_allclose(model.label_model.log_odds(evidence, 500, 900)[500:900], whole[500:900], atol=1e-5)
    monkeypatch.setattr(label_model, "CHUNK_CELLS", 1)
    assert_allclose(model.label_model.log_odds(evidence), whole, atol=1e-5)


def test_the_report_gets_metrics_and_drawings(model):
    metrics = {label: float(metric) for label, metric in model.label_model.held_out}
    assert metrics["Average precision, the model"] > metrics["Average precision, unusualness alone"]
    for drawing in model.label_model.drawings().values():
        assert "landmark by room" in "".join(ElementTree.fromstring(drawing).itertext())


def test_one_label_leans_on_what_is_unusual():
    log, events = simulate_phone(21, step_seconds=900)
    findings = logmark.find(log, labels=events.head(1), top=4)
    assert findings.model.label_model.held_out == []
    assert "leans on what is unusual" in findings.notes[-1]
    assert inside(findings.landmarks.select(time="peak"), events).all()


@pytest.mark.parametrize("count", [1, 3])
def test_a_few_labels_among_many_events_rank_as_well_as_none(count):
    """Each event moves other channels, so the labelled ones say nothing of the rest."""
    rng, time = np.random.default_rng(0), hours(120)
    values, truth = rng.normal(size=(6, len(time))), np.zeros(len(time), bool)
    starts = np.arange(30, len(time) - 4, 79)
    for number, start in enumerate(starts):
        values[number % 6, start : start + 4] += 5 * rng.choice([-1, 1])
        truth[start : start + 4] = True
    log = pl.DataFrame({"time": time} | dict(zip("abcdef", values, strict=True)))
    known = pl.DataFrame({"start": time.gather(starts[:count]), "end": time.gather(starts[:count] + 4)})
    plain, taught = (
        average_precision_score(truth[1500:], scores_of(log, model=model)[1500:])
        for model in (logmark.find(log[:1500], labels=labels).model for labels in (None, known))
    )
    assert plain > 0.7
    assert taught > plain - 0.05


def test_verdicts_rerank_learned_episodes_and_scores_stay_probabilities(model):
    before = logmark.find(LATER, model=model)
    assert {len(each.features) for each in before.moments} == {len(NAMES)}
    kept = before.landmarks[:8].select("start", "end", verdict=pl.lit("keep"))
    after = {each.start: each.score for each in logmark.find(LATER, model=model, feedback=kept).moments}
    assert all(each.score <= after[each.start] <= 1 for each in before.moments)
    assert all(each.score < after[each.start] for each in before.moments[8:16])


def test_a_routine_event_is_learned_and_its_length_kept():
    rng, time = np.random.default_rng(0), hours(120)
    stove = (rng.random(len(time)) < 0.4).astype(int)
    lunch = (time.dt.hour().to_numpy() == 12) & (stove == 1)
    log = pl.DataFrame({"time": time, "stove": stove, "light": rng.normal(size=len(time)), "lunch": lunch})
    learned = logmark.find(log[:2000], labels="lunch").model
    findings = logmark.find(log, model=learned)
    assert average_precision_score(lunch[2000:], findings.scores["score"][2000:]) > 0.9
    assert learned.label_model.stacker.width == 1
    assert "lunch" not in [channel.name for channel in findings.model.schema.channels]


def test_people_are_pooled_each_against_their_own_routine():
    logs, events = zip(*(house(42, seed) for seed in range(3)), strict=True)
    numbers = pl.exclude("time")
    people = [log.with_columns(numbers * 10**i + 500 * i, who=pl.lit("abc"[i])) for i, log in enumerate(logs)]
    known = pl.concat([own.with_columns(who=pl.lit(name)) for own, name in zip(events, "ab", strict=False)])
    findings = logmark.find(pl.concat(people), by="who", labels=known)
    assert "having no labels: c" in findings.notes[-1]
    newcomer = logmark.find(people[2].with_columns(who=pl.lit("d")), model=findings.model)
    for scores in findings.scores.filter(who="c"), newcomer.scores:
        assert average_precision_score(inside(logs[2], events[2]), scores["score"]) > 0.85


def test_new_places_and_levels_are_scored():
    log, events = simulate_phone(14, step_seconds=900)
    later, truth = simulate_phone(14, step_seconds=900, random_state=1)
    later = later.with_columns(pl.col("phone_app").replace("music", "maps"))
    scores = logmark.find(later, model=logmark.find(log, labels=events).model).scores
    assert average_precision_score(inside(scores, truth), scores["score"]) > 0.8


def test_a_thinned_log_keeps_its_base_rate(monkeypatch):
    monkeypatch.setattr(training_set, "MOST_ROWS", 640)
    log, events = house(200, every=10)
    probabilities = scores_of(log, labels=events)
    assert probabilities.mean() == pytest.approx(inside(log, events).mean(), rel=0.4)


def test_a_wide_log_keeps_its_telling_features(monkeypatch):
    monkeypatch.setattr(additive_model, "MOST_FEATURES", 15)
    rng, (log, events) = np.random.default_rng(0), house(28)

    def widened(frame):
        return frame.with_columns(**{f"g{i // 2}_x{i}": rng.normal(size=len(frame)) for i in range(20)})

    wide = logmark.find(widened(log), labels=events).model
    assert len(wide.label_model.networks.groups) <= 8
    assert len(wide.label_model.base_models.features) < 70
    assert average_precision_score(LABELS, scores_of(widened(LATER), model=wide)) > 0.8


def test_daily_steps():
    rng = np.random.default_rng(0)
    days, sales = [START + timedelta(days=i) for i in range(400)], rng.normal(size=400)
    sales[::30] -= 4
    log = pl.DataFrame({"day": days, "sales": sales})
    scores = scores_of(log, labels=pl.DataFrame({"date": days[:240:30]}))
    assert average_precision_score(np.arange(240, 400) % 30 == 0, scores[240:]) > 0.7


def test_the_command_learns_and_applies(command, tmp_path):
    log, events = house()
    log.write_csv(tmp_path / "log.csv")
    events.write_csv(tmp_path / "events.csv")
    printed = command(
        "find", tmp_path / "log.csv", "--labels", tmp_path / "events.csv", "--out", tmp_path / "a"
    )
    assert "Learned from 14 labelled events, typically 4h long" in printed
    command("find", tmp_path / "log.csv", "--model", tmp_path / "a/model.logmark", "--out", tmp_path / "b")
    assert (tmp_path / "a/scores.csv").read_text() == (tmp_path / "b/scores.csv").read_text()
    assert "neither a file" in command("find", tmp_path / "log.csv", "--labels", "nothing", status=1)
