"""What cards, counts and tabs say is true, at desktop and phone width."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl

import logmark
from logmark.landmarks.results import Cluster
from logmark.logs.timeline import DAY, HOUR
from tests.report.browser import card, day, each_screen, overflows, press, ranks
from tests.report.samples import APP, at, findings, moment

pytestmark = each_screen


def chips(page):
    return [" ".join(text.split()) for text in page.locator(".chip:visible").all_inner_texts()]


def test_the_header_slider_and_kinds_follow_every_filter(visit):
    moments = [
        moment("2024-03-04T12:00", entity="Ann", kind=0),
        moment("2024-03-05T12:00", entity="Ann", kind=0),
        moment("2024-04-06T12:00", entity="Bo", kind=1, channel=APP),
        moment("2024-04-07T12:00", entity="Bo", kind=0),
    ]
    kinds = [Cluster("loud", "", 1, 3), Cluster("music", "", 3, 1)]
    page = visit(findings(moments, by="who", kinds=kinds))

    def told():
        return page.inner_text("#summary strong"), chips(page)

    assert told() == ("4 landmarks", ["Loud 3", "Music 1"])
    page.select_option("#entity", label="Bo")
    assert told() == ("2 of 4 landmarks", ["Loud 1", "Music 1"])
    assert page.inner_text("#period").startswith("for Bo from")
    page.press("#depth", "Home")
    assert (ranks(page), page.inner_text("#depth-text")) == ([3], "The most memorable")
    press(page, "Loud 1")
    assert ranks(page) == [4]
    page.goto(page.url.partition("#")[0] + "#")
    page.fill("#to", "2024-03-31")
    assert told() == ("2 of 4 landmarks", ["Loud 2"])
    press(page, "Clear filters")
    page.fill("#search", "music")
    assert told() == ("1 of 4 landmarks", ["Music 1"])
    press(page, "Clear filters")
    page.select_option("#judged", label="None yet")
    press(card(page, 3), "Keep")
    assert told() == ("3 of 4 landmarks", ["Loud 3"])


def test_a_score_is_explained_and_a_name_that_spread_says_so(visit):
    moments = [
        moment("2024-03-04T12:00", name="gig"),
        moment("2024-03-05T12:00", name="gig", name_is_own=False),
    ]
    moments[0].similar = [2]
    untaught = [replace(moments[0], score=2.5), moments[1]]
    page = visit(findings(moments, untaught=untaught))
    card(page, 1).locator(".score").click()
    about = card(page, 1).locator(".about").inner_text()
    assert (
        "scores about 0.5, and a landmark starts with 2 or more. Your verdicts raised it from 2.5." in about
    )
    assert page.locator("#cards .name").all_inner_texts() == ["gig", "Like “gig”"]
    assert card(page, 2).get_by_label("Name").input_value() == ""
    assert "Like “gig”" in card(page, 1).locator(".similar").inner_text()
    assert "Like “gig”" in day(page, "2024-03-05").get_attribute("title")


def test_labels_lead_with_a_sentence_and_are_told_from_new_finds(visit):
    scores = {"03-04": 0.9, "03-06": 0.8, "03-08": 0.7, "03-12": 0.1}
    moments = [moment(f"2024-{date}T19:00", score=score) for date, score in scores.items()]
    moments[1].repeat_of = moments[2].repeat_of = 1  # under labels they are not folded
    labels = [(None, each.start, each.end) for each in (*moments[:2], moments[3], moment("2024-04-01T19:00"))]
    figures = {"the model": "0.81", "unusualness alone": "0.30", "chance": "0.02"}
    held_out = [(f"Average precision, {name}", figure) for name, figure in figures.items()]
    found = findings(moments, 3, labels=labels, untaught=[replace(moments[0], score=0.6), *moments[1:]])
    label_model = SimpleNamespace(held_out=held_out, drawings=dict)
    page = visit(replace(found, model=replace(found.model, label_model=label_model)))
    assert card(page, 1).locator(".score").inner_text().split() == ["90%", "chance"]
    assert "raised it from 60%." in card(page, 1).locator(".about").text_content()
    assert page.locator(".tag.label, .tag.find").all_inner_texts() == ["Your label", "Your label", "New find"]
    press(page, "From labels")
    assert page.inner_text("#in-common") == (
        "What marks your 4 labelled events: high noise (3 of them), in the evening (3 of them)."
    )
    assert page.inner_text("#trust").startswith("You can mostly trust the new finds. On days that")
    assert page.inner_text("#recall").startswith("The landmarks hold 2 of your 4 labels, and 1 new find.")
    assert page.locator("#missed li").all_inner_texts() == [
        "Tue 12 Mar 2024, 19:00 to 22:00: a weaker episode, rank 4",
        "Mon 1 Apr 2024, 19:00 to 22:00: no episode",
    ]
    assert not overflows(page)
    press(page, "Show the new finds")
    assert ranks(page) == [3]


def test_a_change_that_ends_within_a_month_is_marked_whole(visit):
    changes = [moment("2024-03-02", 40 * 24, type="change"), moment("2024-04-15", 7 * 24, type="change")]
    page = visit(findings(changes))
    days = ("03-02", "03-03", "04-15", "04-21", "04-22")
    marked = [each for each in days if "hot" in day(page, f"2024-{each}").get_attribute("class")]
    assert marked == ["03-02", "04-15", "04-21"]


def test_types_repeats_and_routes(visit):
    nights = [moment(at("2024-03-04T23:00") + i * DAY, repeat_of=1 if i else None) for i in range(4)]
    route = [("place 1", 0, 0), ("place 2", 12, 3), ("place 3", 15, -4), ("place 1", 0, 0)]
    others = [
        moment("2024-04-01", 30 * 24, type="change"),
        moment("2024-04-10T09:00", type="stuck", route=route, context="<i>Ski</i> trip"),
    ]
    page = visit(findings(nights + others))
    assert (ranks(page), page.inner_text("#status")) == ([1, 5, 6], "6 landmarks, with 3 repeats folded")
    card(page, 1).get_by_text("4 nights like this").click()
    card(page, 1).get_by_role("link", name="6 Mar 2024").click()
    assert "Repeats\n4 Mar 2024" in page.inner_text("#peek")
    page.keyboard.press("Escape")
    assert page.locator("#cards .tag.type").all_inner_texts() == ["Lasting change", "Stuck"]
    assert "to the end of the log" in card(page, 5).inner_text()
    assert ["hot" in day(page, f"2024-04-0{n}").get_attribute("class") for n in (1, 2)] == [True, False]
    assert card(page, 6).locator(".route text").all_text_contents()[:4] == [
        "place 1",
        "place 2",
        "place 3",
        "5 km",
    ]
    assert card(page, 6).locator(".context").inner_text() == "<i>Ski</i> trip"
    assert not overflows(page)
    for text, wanted in {
        "stuck": [6],
        "ski trips": [6],
        "changes": [5],
        "night march 4-7": [1, 2, 3, 4],
        "repeats": [2, 3, 4],
    }.items():
        page.fill("#search", text)
        assert ranks(page) == wanted
    page.fill("#search", "")
    day(page, "2024-03-06").click()
    assert ranks(page) == [2, 3]


def test_the_usual_day_shows_a_short_habit_and_the_level_of_each_hour(visit):
    minutes = np.arange(0, 14 * 1440, 10)
    hour = minutes % 1440 // 60
    log = pl.DataFrame(
        {
            "time": (at("2024-03-04") + minutes * HOUR // 60).astype("M8[us]"),
            "shower": (hour == 7) & (minutes % 60 < 20),
            "doing": np.select([hour < 8, hour == 8], ["asleep", "travel"], "work"),
        }
    )
    page = visit(logmark.find(log))
    press(page, "Usual day and week")

    def reading(channel, hour):
        chart = page.locator(".routine", has_text=channel).locator(".chart").first
        area = chart.locator(".area")
        area.hover(position={"x": area.bounding_box()["width"] * (hour + 0.5) / 24, "y": 20})
        return chart.locator(".reading").inner_text()

    assert 28 <= int(reading("shower", 7).removeprefix("07:00: ").partition("%")[0]) <= 36
    assert [reading("doing", hour) for hour in (7, 8, 9)] == ["07:00: asleep", "08:00: travel", "09:00: work"]
