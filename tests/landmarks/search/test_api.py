from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import logmark
from benchmarks.simulated import wide_log
from logmark.landmarks.search import index as index
from logmark.landmarks.search.index import write_episodes
from tests.landmarks.moments import SCHEMA, at, findings, moment
from tests.landmarks.simulated import Home


@pytest.fixture(scope="module")
def week():
    return findings(
        [
            moment("2024-03-09 19:00", 3, noise=9, inward=5, name="May's birthday"),  # a Saturday
            moment("2024-03-08 18:00", 8, noise=7),  # Friday evening, into Saturday
            moment("2024-03-10 01:00", 1, noise=-6, wifi=-5),  # in Saturday's night
            moment("2024-05-06 08:00", 2, heat=-7, sky="heavy rain"),
            moment("2024-03-12 13:00", 1, outward=6, place="place 12", name="생일파티"),
            moment("2025-01-01 10:00", 1, inward=-4, place="place 1"),
        ],
        count=5,
    )


@pytest.fixture(scope="module")
def people():
    moments = [moment(4 + day // 2, entity=who, noise=5 + day) for day, who in enumerate(["Ann", "Bob"] * 3)]
    return findings(moments, schema=replace(SCHEMA, by="name"))


@pytest.fixture
def folder(week, tmp_path):
    write_episodes(week, tmp_path / "episodes.parquet")
    return tmp_path


def ranks(frame):
    return frame["rank"].to_list()


QUERIES = {
    "": [1, 2, 3, 4, 5, 6],
    "saturday evening loud": [1],
    "Loud, on a SATURDAY!": [1, 2],
    "saturday night": [3],
    "fri sat evenings": [1, 2],
    "friday or monday": [2, 4],
    "weekend": [1, 2, 3],
    "not weekend": [4, 5, 6],
    "march": [1, 2, 3, 5],
    "may": [1, 4],
    "march 12th": [5],
    "9 march": [1, 2],
    "winter 2025": [6],
    "2024-05": [4],
    "2024-03-09T19:30": [1],
    "8 am": [4],
    "13:00": [5],
    "noise": [1, 2, 3],
    "room_noise_db": [1, 2, 3],
    "room": [1, 2, 3, 4],
    "temp": [4],
    "quiet": [3, 6],
    "low noise": [3],
    "noise low": [3],
    "noise high people": [1],
    "people high noise low": [],
    "people low noise": [],
    "lots of people": [1, 5],
    "unusual noise": [1, 2, 3],
    "cold": [4],
    "more cold": [4],
    "less cold": [],
    "less loud": [3],
    "cold room": [4],
    "hot": [],
    "people in": [1, 6],
    "people out": [5],
    "fewer people": [6],
    "wifi off": [3],
    "wifi on": [],
    "wifi on sunday": [3],
    "rain": [4],
    "heavy rain": [4],
    "place 1": [6],
    "unusual place": [5, 6],
    "first time": [4, 5, 6],
    "birthdays": [1],
    "may's birthday": [1],
    "파티": [5],
    "cold or loud": [1, 2, 4],
    "monday or loud": [1, 2, 4],
    "loud or monday": [1, 2, 4],
    "noise without people": [2, 3],
    "place landmarks": [5],
    "named": [1, 5],
    "new place": [5, 6],
    "monday to wednesday": [4, 5, 6],
    "sun-tue": [3, 4, 5],
    "between april and june": [4],
    "november to february": [6],
    "march 10-12": [3, 5],
    "2024-03-10 to 2024-06-01": [3, 4, 5],
    "9am to 1pm": [4, 6],
    "11pm until 2am": [2, 3],
    "2024/05/06": [4],
}


@pytest.mark.parametrize(("query", "expected"), QUERIES.items())
def test_queries(week, query, expected):
    assert ranks(logmark.search(week, query)) == expected


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("saturday zebra", "'zebra'"),
        ("satruday", "Did you mean 'saturday'"),
        ("2024-02-31", "2024-02-31"),
        ("6/5/2024", "day or the month first"),
        ("9 march to 6 may", "both ends alike"),
        ("after march", "--after"),
        ("(.*", r"\(\.\*"),
        ("loud " * 51, "50 words"),
    ],
)
def test_a_word_that_is_not_understood_is_named(week, query, message):
    with pytest.raises(logmark.InputError, match=message):
        logmark.search(week, query)


@given(st.lists(st.sampled_from(" ".join(QUERIES).split()) | st.text(max_size=4), max_size=5))
def test_any_words_give_episodes_or_a_message(week, words):
    with suppress(logmark.InputError):
        assert set(ranks(logmark.search(week, " ".join(words)))) <= set(range(1, 7))
    with suppress(logmark.InputError):
        assert len(logmark.similar(week, " ".join(words))) == 5


@given(st.integers(0, 200), st.integers(1, 60))
def test_times_agree_with_a_walk_through_the_hours(offset, length):
    start = datetime(2024, 3, 4) + timedelta(hours=offset)
    hours = [start + timedelta(hours=hour) for hour in range(length)]
    made = findings([moment(str(start), length, noise=5)])
    nights = [(hour.weekday(), hour.hour) for hour in hours]
    expected = any((day == 5 and hour >= 22) or (day == 6 and hour < 5) for day, hour in nights)
    assert len(logmark.search(made, "saturday night")) == expected
    assert len(logmark.search(made, "tuesday")) == any(day == 1 for day, _ in nights)


def test_names_in_any_spelling_and_names_that_are_times():
    made = findings([moment(10, noise=5, name="Sunday afternoon at McDonald's Café"), moment(17, heat=5)])
    assert ranks(logmark.search(made, "sunday afternoon")) == [1, 2]
    assert [ranks(logmark.search(made, word)) for word in ("mcdonalds", "donald", "CAFE")] == [[1]] * 3


def test_no_data_finds_silences_and_is_no_negation():
    silent, unheard = moment(4, heat=5), moment(5, noise=5)
    for each in silent, unheard:
        each.clues = [replace(each.clues[0], type="silence")]
    made = findings([silent, unheard, moment(6, heat=5)])
    assert ranks(logmark.search(made, "no data")) == [1, 2]
    assert ranks(logmark.search(made, "no data from temperature")) == [1]
    assert ranks(logmark.search(made, "no temperature")) == [2]


def test_no_data_finds_a_silence_of_the_whole_log_and_nothing_where_there_is_none():
    home = Home()
    frame, gap = home.frame(other=home.noise(1)), home.during(10, 6, 12)
    assert logmark.search(logmark.find(frame), "no data", top=100).is_empty()
    found = logmark.find(frame.filter(~gap))
    for query in "no data", "no data from power":
        assert logmark.search(found, query)["reasons"].to_list() == ["no data for 12 hours"]


def test_outage_finds_a_channel_at_zero_and_a_silent_log():
    log = wide_log(28 * 96, 900, 2, "Poisson").with_row_index()
    log = log.with_columns(c0=pl.when(pl.col("index").is_between(1000, 1100)).then(0).otherwise("c0"))
    found = logmark.find(log.filter(~pl.col("index").is_between(2000, 2100)).drop("index"))
    assert sorted(found.landmarks["type"]) == ["silence", "stuck"]
    assert ranks(logmark.search(found, "outage landmarks")) == [1, 2]


def test_a_hit_says_what_it_matched_on_if_its_reasons_do_not(command, tmp_path):
    fourth, untold = moment(4, heat=9, inward=8, wifi=-7, noise=6), moment(5, heat=9)
    untold.signature["room_noise_db"] = 4.0
    made = findings([fourth, untold, moment(6, noise=5)])
    assert logmark.search(made, "loud")["also"].to_list() == [
        "room_noise_db 6, usually 0",
        "high room noise",
        None,
    ]
    assert logmark.search(made, "room")["also"].null_count() == 3
    write_episodes(made, tmp_path / "episodes.parquet")
    assert "usually 0; also high room noise" in command("search", tmp_path, "loud")


def test_before_and_after(week):
    assert ranks(logmark.search(week, before=5)) == [3, 1, 2]
    assert ranks(logmark.search(week, after="birthday")) == [3, 5, 4, 6]
    assert ranks(logmark.search(week, "loud", before="#5", top=1)) == [1]
    assert ranks(logmark.search(week, after=1, within="1d")) == [3]
    assert ranks(logmark.search(week, after=2, before=5)) == [1, 3]
    assert ranks(logmark.search(week, after=date(2024, 3, 10))) == [5, 4, 6]
    with pytest.raises(logmark.InputError, match="needs --before or --after"):
        logmark.search(week, within="1d")


def test_entities(people, week):
    assert logmark.search(people, "bob")["by_name"].to_list() == ["Bob"] * 3
    assert ranks(logmark.search(people, after=1)) == [3, 5]
    assert ranks(logmark.search(people, after=1, entity="bob")) == [4, 6]
    assert ranks(logmark.similar(people, "2024-03-04", entity="Bob")) == [4, 6]
    with pytest.raises(logmark.InputError, match="'Cy'"):
        logmark.search(people, entity="Cy")
    with pytest.raises(logmark.InputError, match="--by"):
        logmark.search(week, entity="Ann")


@pytest.mark.parametrize(
    "which", [1, "1", "May's birthday", "2024-03-09", "9 March 2024 20:00", datetime(2024, 3, 9, 19)]
)
def test_similar_by_rank_name_or_time(week, which):
    found = logmark.similar(week, which)
    assert ranks(found)[0] == 2
    assert 1 not in ranks(found)
    assert found["likeness"].is_sorted(descending=True)


@pytest.mark.parametrize(
    ("which", "message"),
    [
        (0, "no episode number 0"),
        (7, "has 6"),
        ("2024-03-13", "nearest is number 5"),
        ("wedding", "Unknown name"),
    ],
)
def test_similar_to_nothing(week, which, message):
    with pytest.raises(logmark.InputError, match=message):
        logmark.similar(week, which)


def test_the_folder_answers_as_the_findings_do(phone):
    _, planted, found, folder = phone
    loud = logmark.search(folder, "loud evening photos")
    assert_frame_equal(loud, logmark.search(found, "loud evening photos"))
    parties = at(found, planted, "party")
    assert {party.rank for party in parties} <= set(ranks(loud))
    assert ranks(logmark.similar(folder, parties[0].rank, top=2)) == parties[0].similar[:2]
    assert b"37.5" not in (folder / "episodes.parquet").read_bytes()


def test_commands(command, folder):
    assert "May's birthday: " in command("search", folder, "saturday", "evening", "loud")
    assert "(6)" in command("search", folder, "--after", 4)
    assert "'monday' fits 1, 'loud' fits 2" in command("search", folder, "monday loud")
    assert "'zebra'" in command("search", folder, "loud zebra", status=1)
    assert "Fri 2024-03-08 18:00" in command("similar", folder, "2024-03-09", "20:00", "--top", 1)
    command("search", folder, "noise", "--out", folder / "found.csv")
    assert ranks(pl.read_csv(folder / "found.csv")) == [1, 2, 3]
    command("similar", folder, 1, "--out", folder / "like.json")
    assert len(pl.read_json(folder / "like.json")) == 5


def test_a_run_without_episodes(command, tmp_path):
    write_episodes(findings([]), tmp_path / "episodes.parquet")
    assert "No episode matches" in command("search", tmp_path, "loud monday")
    assert "has 0" in command("similar", tmp_path, 1, status=1)
    assert "No episode covers" in command("similar", tmp_path, "2024-01-01", status=1)


def test_missing_damaged_foreign_and_newer_files(command, folder, monkeypatch):
    path = folder / "episodes.parquet"
    assert "logmark find" in command("search", folder / "nowhere", "loud", status=1)
    monkeypatch.setattr(index, "FORMAT", 0)
    assert "newer" in command("search", folder, "loud", status=1)
    path.write_bytes(path.read_bytes()[:200])
    assert "damaged" in command("search", folder, "loud", status=1)
    pl.DataFrame({"a": [1]}).write_parquet(path)
    assert "damaged" in command("similar", folder, 1, status=1)
