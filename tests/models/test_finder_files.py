"""What `find` and `watch` of 0.1.0 stored opens whole. Nothing here depends on how steps are scored.

format1/write.py tells how the files were made.
"""

import gzip
import json
import shutil
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import logmark
from tests.models.make import FOLDER, START, inputs

STORED = FOLDER / "format1"
ANSWERS = json.loads((STORED / "answers.json").read_text())
PEOPLE, LATER, MODEL = STORED / "people.parquet", STORED / "later.csv", STORED / "folder/model.logmark"
PARTIES = pl.read_csv(STORED / "parties.csv", try_parse_dates=True).select("person", "start").rows()
# The parties of log.parquet, which has one unnamed person.
OWN_PARTIES = [(None, START + timedelta(hours=90 + 96 * day)) for day in range(5)]
NAMES = {PARTIES[1]: "party", PARTIES[2]: '=Zoë, "the do"'}
DISMISSED = PARTIES[3]
each_model = pytest.mark.parametrize("name", ANSWERS["learned"])


def party_at(person, start):
    """The planted party that began within an hour of a time, if any."""
    start = datetime.fromisoformat(start) if isinstance(start, str) else start
    near = [each for each in PARTIES + OWN_PARTIES if abs(each[1] - start) <= timedelta(hours=1)]
    return next((each for each in near if each[0] == person), None)


def party_of(moment):
    return party_at(moment.entity, datetime(1970, 1, 1) + timedelta(microseconds=moment.start))


def parties_in(findings):
    return {party_of(moment) for moment in findings.moments[: findings.count]}


def usual_weeks(model):
    """Each numeric channel's usual value by hour of the week, as the model holds it."""
    return {
        f"{entity} {each.name}": each.origin + each.noise * each.profile
        for entity, routine in model.routines.items()
        for each in routine.baselines
        if not each.rarity
    }


def assert_holds(model, stored):
    schema = model.schema
    assert (schema.step, schema.by) == (stored["step"], stored["by"])
    assert [[c.name, c.kind, c.group, list(c.levels)] for c in schema.channels] == stored["channels"]
    assert [[list(key), centres.tolist()] for key, centres in schema.places.items()] == stored["places"]
    weeks = usual_weeks(model)
    assert weeks.keys() == stored["weeks"].keys()
    for channel, week in stored["weeks"].items():
        assert_allclose(weeks[channel], week, atol=1e-3, err_msg=channel)
    verdicts = model.feedback.verdicts if model.feedback else []
    assert [[v.entity, v.start, v.end, v.choice, v.name] for v in verdicts] == stored["verdicts"]
    assert (model.label_model.networks.in_use if model.label_model else []) == list(stored["networks"])
    for day, expected in stored["networks"].items():
        network = model.label_model.networks.network(day)
        assert list(map(list, network.arcs)) == expected["arcs"]
        for node, table in expected["tables"].items():
            assert_allclose(np.ravel(network.tables[node]), table, atol=1e-5, err_msg=node)


@each_model
def test_a_model_holds_all_that_was_learned_and_taught(name, tmp_path):
    assert_holds(model := logmark.load(STORED / name), ANSWERS["learned"][name])
    logmark.save(model, tmp_path / "again")
    assert_holds(logmark.load(tmp_path / "again"), ANSWERS["learned"][name])


@pytest.mark.parametrize(
    ("path", "model"),
    [("checkpoint.logmark", "folder/model.logmark"), ("../Watcher.logmark", "../LandmarkModel.logmark")],
)
def test_a_checkpoint_holds_its_model(path, model):
    assert_holds(logmark.load(STORED / path).model, ANSWERS["learned"][model])


@each_model
def test_a_model_finds_the_planted_parties(name):
    model = logmark.load(STORED / name)
    log, planted = (PEOPLE, PARTIES[:10]) if model.schema.by else (inputs("log"), OWN_PARTIES)
    findings, kept = logmark.find(log, model=model), set(planted) - {DISMISSED}
    assert parties_in(findings) - {None} == kept
    assert findings.count <= len(kept) + 1


@pytest.mark.parametrize("path", [MODEL, STORED / "taught.logmark"], ids=lambda path: path.stem)
def test_a_model_finds_the_party_in_one_new_day(path):
    """A day is too short to learn from, so only the stored routines can tell."""
    findings = logmark.find(LATER, model=path, start="2024-01-24", end="2024-01-24")
    assert parties_in(findings) == {PARTIES[11]}
    assert findings.moments[0].name in NAMES.values()
    weeks = {f"{week.entity} {week.channel.name}": week.usual for week in findings.weeks}
    for channel in "Ann room_noise", "Bo room_noise":
        # The week keeps its shape, while its level may follow the day.
        assert np.ptp(weeks[channel] - ANSWERS["learned"]["folder/model.logmark"]["weeks"][channel]) < 1


@pytest.mark.parametrize(
    "options",
    [
        {"model": MODEL},
        {"model": STORED / "taught.logmark"},
        {"by": "person", "feedback": STORED / "verdicts.csv"},
    ],
    ids=["folder", "taught", "verdicts.csv"],
)
def test_verdicts_and_names_stay_with_their_episodes(options):
    judged = {party_of(m): (m.verdict, m.name) for m in logmark.find(PEOPLE, **options).moments if m.verdict}
    assert judged == {party: ("keep", name) for party, name in NAMES.items()} | {DISMISSED: ("dismiss", None)}


def test_the_browser_finds_the_verdicts_that_it_stored():
    """It keeps them under the log's fingerprint."""
    assert logmark.find(PEOPLE, by="person").fingerprint == ANSWERS["fingerprint"]
    assert ANSWERS["fingerprint"].encode() in gzip.decompress((STORED / "folder/report.html.gz").read_bytes())


@pytest.mark.parametrize(
    ("function", "options", "expected"),
    [
        pytest.param(getattr(logmark, name), options, expected, id=f"{name} {options}")
        for name in ("search", "similar")
        for options, expected in ANSWERS[name]
    ],
)
def test_a_folder_gives_the_same_answers(function, options, expected):
    rows = function(STORED / "folder", **options).select(expected["columns"]).rows()
    assert json.loads(json.dumps(rows, default=str)) == expected["rows"] != []


def test_the_command_resumes_a_checkpoint(command, tmp_path):
    checkpoint = shutil.copy(STORED / "checkpoint.logmark", tmp_path)
    printed = command("watch", LATER, "--model", MODEL, "--no-follow", "--checkpoint", checkpoint)
    events = [event for event in map(json.loads, printed.splitlines()) if event.get("entity") != "Cy"]
    # Bo's party was open at the checkpoint. It closes under its id, and nothing earlier is told again.
    told = [(event["event"], party_at(event["entity"], event["start"])) for event in events]
    assert sorted(told) == [("close", PARTIES[13]), ("close", PARTIES[12]), ("open", PARTIES[13])]
    opened = next(e for e in ANSWERS["watch"][0] if party_at(e["entity"], e["start"]) == PARTIES[12])
    assert [event["id"] for event in events if event["entity"] == "Bo"] == [opened["id"]]
    assert all(event["name"] in NAMES.values() for event in events)


def test_a_watcher_goes_on_and_reports_the_later_parties():
    watcher = logmark.load(FOLDER / "Watcher.logmark")
    events = watcher.feed(inputs("log").write_csv().splitlines()[285:]) + watcher.close()
    closed = [party_at(None, e["start"]) for e in events if e["event"] == "close"]
    assert list(filter(None, closed)) == OWN_PARTIES[2:]
    assert closed.count(None) <= 1  # it knows no earlier peaks yet, so chance may raise one
