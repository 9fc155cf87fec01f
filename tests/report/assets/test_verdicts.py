"""Giving, storing and downloading verdicts, in Chromium."""

import json
from dataclasses import replace

from logmark.landmarks.feedback.verdicts import Verdict
from tests.report.browser import card, download, each_screen, judged, overflows, press, ranks
from tests.report.samples import at, findings, moment, spring


@each_screen
def test_verdicts_survive_a_reload_and_download(visit, tmp_path):
    page = visit(spring())
    press(card(page, 1), "Keep")
    card(page, 1).get_by_label("Name").fill('생일, "party"')
    press(card(page, 2), "Dismiss")
    card(page, 3).get_by_label("Name").fill("=1+1")
    page.reload()
    assert judged(page) == ["keep", "dismiss", ""]
    assert card(page, 1).get_by_label("Name").input_value() == '생일, "party"'
    path, rows = download(page, tmp_path)
    assert path.name == "verdicts.csv"
    assert rows == [
        ["start", "end", "verdict", "name"],
        ["2024-03-09T19:00:00", "2024-03-09T22:00:00", "keep", '생일, "party"'],
        ["2024-03-31T02:00:00", "2024-04-01T08:00:00", "", "'=1+1"],
        ["2024-04-16T08:00:00", "2024-04-16T11:00:00", "dismiss", ""],
    ]
    visit(page.url, tab=page).select_option("#judged", label="Dismissed")
    assert ranks(page) == [2]


def test_verdicts_follow_times_and_people_into_a_second_run(visit, tmp_path):
    first = [moment("2024-03-09T19:00", entity="@ana"), moment("2024-03-12T10:00", entity="@ana")]
    page = visit(findings(first, by="who"))
    press(card(page, 1), "Keep")
    press(card(page, 2), "Dismiss")
    second = [moment("2024-03-09T19:00", entity="bo"), moment("2024-03-09T18:00", 5, entity="@ana")]
    visit(findings(second, by="who", steps=3000), tab=page)
    assert judged(page) == ["", "keep"]
    press(card(page, 2), "Dismiss")
    assert download(page, tmp_path)[1] == [
        ["start", "end", "verdict", "name", "who"],
        ["2024-03-09T18:00:00", "2024-03-09T23:00:00", "dismiss", "", "'@ana"],
        ["2024-03-12T10:00:00", "2024-03-12T13:00:00", "dismiss", "", "'@ana"],
    ]


def test_two_tabs_keep_each_others_verdicts(visit):
    one, other = visit(spring()), visit(spring())
    press(card(one, 1), "Keep")
    other.locator('[data-judged="keep"]').wait_for()
    press(card(other, 2), "Dismiss")
    one.locator('[data-judged="dismiss"]').wait_for()
    assert judged(one) == judged(other) == ["keep", "dismiss", ""]


def test_another_log_has_its_own_verdicts(visit):
    page = visit(spring())
    press(card(page, 1), "Keep")
    for other in ("title", "fingerprint"):
        visit(replace(spring(), **{other: "office"}), tab=page)
        assert judged(page) == ["", "", ""]
        assert not page.is_visible("#download")


def test_a_verdict_from_feedback_can_be_taken_back(visit, tmp_path):
    page = visit(findings([moment(f"2024-03-0{day}T19:00", verdict="keep") for day in (8, 9)]))
    press(card(page, 1), "Keep")
    page.reload()
    assert judged(page) == ["", "keep"]
    assert [row[2] for row in download(page, tmp_path)[1][1:]] == ["", "keep"]


def test_without_storage_the_page_says_so_and_still_downloads(visit, tmp_path):
    page = visit(
        spring(), "Object.defineProperty(window, 'localStorage', { get() { throw new Error('off'); } })"
    )
    press(card(page, 1), "Keep")
    assert "cannot store" in page.inner_text("#tray")
    assert len(download(page, tmp_path)[1]) == 2


def told(verdict, name=None):
    """A run of one moment, whose file had a row on it."""
    only = moment("2024-03-09T19:00", verdict=verdict, name=name)
    return findings([only], verdicts=[Verdict(None, only.start, only.end, verdict, name)])


@each_screen
def test_a_newer_file_overrides_the_browser_and_an_older_one_does_not(visit, tmp_path):
    page = visit(findings([moment("2024-03-09T19:00")]))
    press(card(page, 1), "Keep")
    other = visit(told("dismiss"))
    assert judged(other) == ["dismiss"]
    assert judged(visit(told(None), tab=other)) == [""]
    download(page, tmp_path)
    press(card(page, 1), "Dismiss")
    assert judged(visit(told("keep"), tab=other)) == ["dismiss"]  # that file is the download from before
    assert judged(visit(told("dismiss"), tab=other)) == ["dismiss"]
    visit(told("keep"), tab=page)  # and this one was edited since
    assert judged(page) == ["keep"]
    assert [row[2] for row in download(page, tmp_path)[1][1:]] == ["keep"]


def test_verdicts_that_the_first_release_stored_are_found(visit):
    span = {"entity": None, "start": at("2024-03-09T19:00") // 1000, "end": at("2024-03-09T22:00") // 1000}
    stored = json.dumps([span | {"verdict": "keep", "name": "gig"}])
    page = visit(spring(), f"""localStorage.setItem('logmark:["home","0",null]', '{stored}')""")
    assert (judged(page), card(page, 1).locator(".name").inner_text()) == (["keep", "", ""], "gig")


@each_screen
def test_a_download_keeps_the_verdicts_that_meet_no_card(visit, tmp_path):
    elsewhere = Verdict(None, at("2023-01-01T10:00"), at("2023-01-01T12:00"), "keep", "N/A")
    page = visit(replace(spring(), verdicts=[elsewhere], command="logmark find 'a b.csv' --by who"))
    press(card(page, 1), "Dismiss")
    assert [row[2:] for row in download(page, tmp_path)[1][1:]] == [["keep", "N/A"], ["dismiss", ""]]
    press(page, "Download verdicts")
    assert page.inner_text("#command") == "logmark find 'a b.csv' --by who"
    assert page.is_visible("#command")
    assert not overflows(page)
