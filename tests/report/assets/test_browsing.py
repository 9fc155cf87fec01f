"""Filters, zoom, cards and keys, in Chromium."""

from dataclasses import replace

import pytest

from logmark.logs.timeline import DAY, HOUR, MINUTE, SECOND
from tests.report.browser import card, dates, day, overflows, press, ranks
from tests.report.samples import APP, NOISE, at, findings, moment, spring


def test_a_card_tells_its_moment_on_the_logs_own_clock(visit):
    page = visit(spring())
    first = card(page, 1).inner_text()
    for part in (
        "Sat 9 Mar 2024",
        "19:00 to 22:00",
        "3 hours",
        "Noise 85, usually 40.",
        "room 75%",
        "noise (dB)",
    ):
        assert part in first
    assert "02:00 to Mon 1 Apr 08:00 · 1 day 6 hours" in card(page, 3).inner_text()
    assert card(page, 2).locator(".ribbon span").all_text_contents() == ["idle", "music", "idle", "idle"]
    card(page, 1).locator(".area").hover()
    assert card(page, 1).locator(".reading").inner_text() == "Sat 9 Mar 20:00: 85, usually 40"


def test_the_slider_goes_from_the_best_to_the_weaker(visit):
    page = visit(spring())
    assert ranks(page) == [1, 2, 3]
    page.press("#depth", "Home")
    assert ranks(page) == [1]
    page.press("#depth", "End")
    assert ranks(page) == [1, 2, 3, 4, 5]
    assert page.inner_text("#status") == "3 landmarks and 2 weaker episodes"
    assert ["weaker" in card(page, rank).inner_text() for rank in (3, 4)] == [False, True]
    page.select_option("#order", label="By date")
    assert ranks(page) == [4, 1, 3, 2, 5]


def test_filters_by_text_kind_and_date(visit):
    page = visit(spring())
    for text, wanted in {"SATURDAY evening noise": [1], "music": [2], "monday": [3], "zebra": []}.items():
        page.fill("#search", text)
        assert ranks(page) == wanted
    assert "Nothing here matches" in page.inner_text("#end")
    press(page, "Clear filters")
    press(page, "Loud 2")
    assert ranks(page) == [1, 3]
    assert page.inner_text("#rule") == "Noise is high. Typical: 9 Mar 2024"
    page.fill("#from", "2024-04-01")
    assert ranks(page) == [3]
    press(page, "Clear filters")
    page.fill("#to", "2024-03-09")
    assert ranks(page) == [1]


def test_filters_by_person(visit):
    moments = [moment(f"2024-03-0{i}T12:00", entity=who) for i, who in enumerate(["민수", "Ana", "민수"], 2)]
    page = visit(findings(moments, by="person"))
    page.select_option("#entity", label="민수")
    assert ranks(page) == [1, 3]
    assert [cell.get_attribute("data-date") for cell in page.locator(".day.hot").all()] == [
        "2024-03-02",
        "2024-03-04",
    ]


def test_the_calendar_tells_gaps_from_quiet_days_and_picks_dates(visit):
    page = visit(spring())
    assert page.locator(".day.gap").all_text_contents() == ["20", "21"]
    assert page.locator("#timeline .gap").count() == 1
    look = "(cell) => getComputedStyle(cell).background"
    assert len({day(page, f"2024-03-{n}").evaluate(look) for n in ("09", "19", "20")}) == 3
    day(page, "2024-03-09").click()
    assert (ranks(page), page.locator(".pin").all_text_contents()) == ([1], ["1"])
    day(page, "2024-03-31").click(modifiers=["Shift"])
    assert (ranks(page), dates(page)) == ([1, 3], ("2024-03-09", "2024-03-31"))
    day(page, "2024-03-05").click()
    press(page, "Show 1 weaker episode")
    assert ranks(page) == [4]


def test_the_timeline_zooms_and_leads_to_cards(visit):
    page = visit(spring())
    box = page.locator("#timeline").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 40.5 / 61, box["y"] + 110)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 50.5 / 61, box["y"] + 110)
    page.mouse.up()
    assert (ranks(page), dates(page)) == ([2], ("2024-04-10", "2024-04-20"))
    assert page.locator(".day:not(.faded):not(.outside)").count() == 11
    press(page, "Whole log")
    page.locator(".pin", has_text="3").click()
    assert page.locator(".card:focus .rank").inner_text() == "3"
    press(card(page, 1), "Timeline")
    assert (ranks(page), dates(page)) == ([1], ("2024-03-08", "2024-03-10"))


def test_a_similar_moment_opens_even_if_it_is_filtered_out(visit):
    page = visit(spring())
    card(page, 1).get_by_role("link", name="25 Apr 2024").click()
    assert page.inner_text("#peek h3") == "Thu 25 Apr 2024"
    page.keyboard.press("Escape")
    assert not page.is_visible("#peek")


def test_the_keyboard_alone_is_enough(visit):
    page = visit(spring())
    for key in "jyjxjn":
        page.keyboard.press(key)
    page.keyboard.type("jy x")
    page.keyboard.press("Enter")
    assert page.inner_text("#tally") == "1 kept, 1 dismissed, 1 named"
    assert card(page, 3).locator(".name").inner_text() == "jy x"
    page.keyboard.press("/")
    page.keyboard.type("jy")
    assert ranks(page) == [3]
    page.fill("#search", "")
    page.press("#timeline", "+")
    assert dates(page) == ("2024-03-16", "2024-04-15")
    page.keyboard.press("ArrowLeft")
    assert ranks(page) == [1, 3]
    page.keyboard.press("0")
    day(page, "2024-03-01").focus()
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert ranks(page) == [1]


def test_the_usual_day_and_week(visit):
    page = visit(spring())
    press(page, "Usual day and week")
    assert page.locator(".routine h3").all_text_contents() == ["noise (dB)", "app"]
    usual_day, usual_week = page.locator(".routine").last.locator(".chart").all()
    assert usual_day.locator(".ribbon span").all_text_contents() == ["idle"]
    assert usual_week.locator(".ribbon span").all_text_contents() == ["idle", "maps"]


@pytest.mark.parametrize("weaker", [0, 2])
def test_a_quiet_log_says_so(visit, weaker):
    page = visit(findings([moment(f"2024-03-1{i}T12:00") for i in range(weaker)], 0))
    assert ranks(page) == []
    assert "Nothing stands out" in page.inner_text("#summary")
    assert "Nothing in this log stands out" in page.inner_text("#end")
    if weaker:
        press(page, "Show 2 weaker episodes")
        assert ranks(page) == [1, 2]


@pytest.mark.parametrize(
    ("step", "steps", "first", "told"),
    [
        (SECOND // 4, 700_000, "2024-03-01", "00:00:02.500 to 00:00:03.250 · 0.75 seconds"),
        (7 * MINUTE, 2000, "1969-12-28T23:00", "00:10 to 00:31 · 21 minutes"),
        (DAY, 3000, "1899-01-01", "to Fri 13 Jan 1899 · 3 days"),
        (7 * DAY, 300, "2020-01-06", "to Sun 5 Apr 2020 · 21 days"),
    ],
)
def test_any_step(visit, step, steps, first, told):
    page = visit(findings([moment(at(first) + 10 * step, step=step)], first=first, steps=steps, step=step))
    assert told in card(page, 1).inner_text()
    assert page.locator(".day.hot").count() >= 1
    assert page.locator(".day.gap, #timeline .gap").count() == 0
    press(card(page, 1), "Timeline")
    assert ranks(page) == [1]
    press(page, "Usual day and week")
    assert "NaN" not in page.inner_html("main")


def test_a_long_log_shows_a_year_at_a_time(visit):
    page = visit(
        findings([moment("2026-05-01", step=DAY), moment("2024-06-01", step=DAY)], steps=1200, step=DAY)
    )
    assert page.input_value("#year") == "2026"
    page.select_option("#year", "2024")
    assert ranks(page) == [2]
    assert "hot" in day(page, "2024-06-02").get_attribute("class")


def test_cards_are_drawn_as_they_are_needed(visit):
    page = visit(findings([moment(at("2024-03-01") + i * HOUR, 1) for i in range(1400)]))
    drawn = len(ranks(page))
    assert drawn < 30
    page.locator("#end").scroll_into_view_if_needed()
    card(page, drawn + 1).wait_for()


def test_phone_width_and_both_themes(visit):
    long = replace(NOISE, name="거실온도" * 30, group="g" * 80)
    moments = [moment("2024-03-09T19:00", channel=each, entity="e" * 90) for each in (long, APP)]
    page = visit(findings(moments, by="person", title="t" * 90))
    page.set_viewport_size({"width": 320, "height": 640})
    press(card(page, 1), "Keep")
    press(page, "More filters")
    assert page.is_visible("#from")
    assert not overflows(page)
    press(page, "Usual day and week")
    assert not overflows(page)
    paper = "getComputedStyle(document.documentElement).backgroundColor"
    light = page.evaluate(paper)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) != light
    page.click("#theme")
    assert page.evaluate(paper) == light
