"""The page's search gives what the command's gives."""

import random
from dataclasses import replace

import pytest

import logmark
from benchmarks.workspace import ROOT
from logmark.landmarks.results import Curve
from logmark.landmarks.search import terms, time_terms, vocabulary
from logmark.landmarks.search.index import EpisodeIndex
from logmark.landmarks.similarity.clustering import cluster_moments
from tests.landmarks import moments as made
from tests.landmarks.search.test_api import QUERIES
from tests.report import samples
from tests.report.browser import card, each_screen, ranks

# Drawing every card would take minutes, so this reads the list that the cards are drawn from.
ANSWERS = """(queries) => queries.map((text) => {
  view.text = text;
  select();
  return queryError ? null : shown.map((moment) => moment.rank);
})"""
REPORTED = ["fog in december", "saturday evening", "rain", "2013-02-09", "ann", "anna", "анна", "STRASSE"]
REPORTED += ["heavy fog", "no data", "no data from wind", "cancelled low visibility", "little rain"]
ODD = ["constructor", "__proto__", "(.*", "+", "or", "not", "2013-02-30", "3.4.2013", "3/4/2013", "13/4/2013"]


def generated(index, count):
    """Queries from the run's own words, the language's, times in each form, and slips."""
    rng, known = random.Random(0), vocabulary.Vocabulary(index)
    starts = index.episodes["start"].to_list()
    forms = ["%Y-%m-%d", "%Y-%m", "%Y", "%d %B", "%b %d", "%d.%m.%Y", "%m/%d/%Y", "%H:%M", "%I %p", "%a-Sun"]
    words, labels = [*known.words, *known.keywords], [channel.name for channel in index.channels]
    for column in filter(None, ("name", "context", index.by)):
        labels += index.episodes[column].drop_nulls().unique(maintain_order=True).to_list()

    def time(form=None):
        return rng.choice(starts).strftime(form or rng.choice(forms))

    def slip():
        word = rng.choice(words)
        return rng.choice([word[:4], word + "s", word.upper(), word[1:]])

    makers = [
        lambda: rng.choice(words),
        lambda: rng.choice(labels),
        lambda: f"{rng.choice(sorted(terms.DIRECTIONS))} {rng.choice(known.words)}",
        lambda: f"{rng.choice(known.words)} {rng.choice(['high', 'low', 'on', 'off'])}",
        lambda: rng.choice(list(time_terms.PERIODS)),
        lambda: rng.choice(rng.choice(index.episodes["reasons"]).split()),
        lambda: f"{time(form := rng.choice(forms))} to {time(form)}",
        lambda: f"between {time(form := rng.choice(forms))} and {time(form)}",
        time,
        slip,
    ]
    joints = [" ", " ", " or ", " or ", " not ", *(f" {word} " for word in sorted(vocabulary.FILLERS)[:2])]
    return [rng.choice(joints).join(rng.choice(makers)() for _ in range(1 + i % 3)) for i in range(count)]


def household():
    people, names = (
        ["Ann", "Joanna", "Anne", "Анна", "Жанна"],
        ["May's birthday", "생일파티", "McDonald's Café"],
    )
    rng, flat = random.Random(1), samples.moment("2024-03-01").clues[0].curve
    happenings = {"noise": 7, "heat": -7, "inward": 5, "outward": -6, "wifi": -5}
    happenings |= {"sky": "heavy rain", "place": "place 12"}
    moments = []
    for number in range(60):
        did = {key: happenings[key] for key in rng.sample(list(happenings), rng.randint(1, 4))}
        start = f"2024-{rng.randint(3, 5):02}-{rng.randint(1, 28):02} {rng.randrange(24):02}:00"
        each = made.moment(start, rng.choice([1, 3, 30]), entity=people[number % 5], **did)
        each.clues = [
            replace(clue, curve=Curve(flat.times, *[flat.usual * float("nan")] * 4)) for clue in each.clues
        ]
        each.name, each.verdict = (
            rng.choice([*names, *[None] * 9]),
            rng.choice(["keep", "dismiss", None, None]),
        )
        each.type = rng.choice(["deviation", "deviation", "stuck", "change", "day shape", "first time"])
        each.clues[0] = replace(each.clues[0], type=each.type)
        each.context = rng.choice(["", "", "Lunch in New York", "Straße; ΟΔΟΣ 12", "Monday stand-up"])
        each.repeat_of = 1 if number % 9 == 8 else None
        moments.append(each)
    found = samples.findings(moments, 40, by="who", steps=100 * 24, weeks=[])
    return replace(found, kinds=cluster_moments(moments, 40))


@pytest.mark.parametrize("log", ["airports", "household"])
def test_the_page_and_the_command_find_the_same_episodes(visit, log):
    found = household() if log == "household" else logmark.find(ROOT / "examples/airports.csv.gz")
    index = EpisodeIndex.of(found)
    queries = [*filter(None, QUERIES), *REPORTED, *ODD, *generated(index, 200)]

    def answer(query):
        try:
            return logmark.search(index, query)["rank"].to_list()
        except logmark.InputError:
            return None

    expected, page = {query: answer(query) for query in queries}, visit(found)
    # A second run of the script, in a scope whose names can be reached.
    source = page.text_content("script[type=module]")
    answers = page.evaluate(f"(queries) => {{ {source}; return ({ANSWERS})(queries); }}", queries)
    assert dict(zip(queries, answers, strict=True)) == expected
    assert sum(map(bool, expected.values())) > 120
    assert sum(value is None for value in expected.values()) > 20
    page.reload()
    for query in ("fog in december", "rain", "2013-02-09") if log == "airports" else ():
        page.fill("#search", query)
        assert ranks(page)[:8] == expected[query][:8] != []


@each_screen
def test_a_person_is_found_by_their_own_name_and_an_unknown_word_is_named(visit):
    moments = [samples.moment(f"2024-03-1{i}", entity=who) for i, who in enumerate(["Joanna", "Ann", "Anne"])]
    page = visit(samples.findings(moments, 1, by="who"))
    card(page, 1).get_by_label("Name").fill("wedding")
    for text, wanted in {"ann": [2], "weddings": [1], "noise satruday": []}.items():
        page.fill("#search", text)
        assert ranks(page) == wanted
    assert page.inner_text("#complaint") == "Did not understand “satruday”. Did you mean “saturday”?"
