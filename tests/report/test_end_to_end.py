"""From a real run to the page, and from the page's verdicts back into a run."""

import shlex

import numpy as np
import polars as pl
import pytest

import logmark
from benchmarks.workspace import ROOT
from logmark.logs import simulate_phone
from logmark.report import render
from tests.report.browser import card, download, overflows, press, ranks

MARKUP = "</script><!--<b id=made>굵게</b>{{7*7}}"


def test_verdicts_go_back_into_find(visit, command, tmp_path, monkeypatch):
    log, out = ROOT / "examples/airports.csv.gz", tmp_path / "out"
    command("find", log, "--out", out)
    before = pl.read_csv(out / "landmarks.csv")
    page = visit(out / "report.html")
    assert page.inner_text("#status").startswith(f"{len(before)} landmarks")
    press(card(page, 1), "Dismiss")
    press(card(page, 2), "Keep")
    card(page, 2).get_by_label("Name").fill("=폭풍")
    verdicts, rows = download(page, tmp_path)
    monkeypatch.chdir(verdicts.parent)
    command(*shlex.split(page.text_content("#command"))[1:])
    after = pl.read_csv(out / "landmarks.csv")["start"]
    assert before["start"][0] not in after
    assert before["start"][1] in after
    # Now the page knows them from the run alone.
    page.evaluate("localStorage.clear()")
    page.reload()
    page.select_option("#judged", label="Kept")
    assert page.locator("#cards .name").all_text_contents() == ["=폭풍"]
    page.select_option("#judged", label="Dismissed")
    assert len(ranks(page)) == 1
    assert download(page, tmp_path)[1] == rows


@pytest.mark.parametrize("by", ["name", "score"])
def test_verdicts_go_back_to_the_right_person(visit, tmp_path, by):
    logs = [
        simulate_phone(14, random_state=i)[0].with_columns(pl.lit(who).alias(by))
        for i, who in enumerate(["=a", "007"])
    ]
    found = logmark.find(pl.concat(logs), by=by)
    page = visit(found)
    chosen = {}
    for who in ("=a", "007"):
        page.select_option("#entity", label=who)
        rank = ranks(page)[0]
        press(card(page, rank), "Keep")
        card(page, rank).get_by_label("Name").fill("trip")
        chosen[who] = found.moments[rank - 1].start
    taught = logmark.find(pl.concat(logs), by=by, feedback=download(page, tmp_path)[0])
    assert {m.entity: m.start for m in taught.moments if m.verdict == "keep" and m.name == "trip"} == chosen


def test_stored_verdicts_hold_as_a_log_grows_and_stay_out_of_its_twin(visit):
    log, twin = (simulate_phone(21, random_state=seed)[0] for seed in (0, 1))
    page = visit(logmark.find(log.head(len(log) * 3 // 4), top=1))
    press(card(page, 1), "Keep")
    assert visit(logmark.find(log), tab=page).locator('[data-judged="keep"]').count() == 1
    assert not visit(logmark.find(twin), tab=page).is_visible("#tray")


def test_markup_in_a_log_stays_text(visit, tmp_path):
    rng, hours = np.random.default_rng(0), np.arange(24 * 30)
    odd = (hours >= 400) & (hours < 406)
    log = pl.DataFrame(
        {
            "time": np.datetime64("2024-03-01", "us") + hours * 3_600_000_000,
            f"={MARKUP}": rng.normal(size=len(hours)) + 20 * odd,
            "state": np.where(odd, f"s{MARKUP}", rng.choice(["home", "work"], len(hours))),
            "<i id=made>": f"=w{MARKUP}",
        }
    )
    log.write_csv(tmp_path / "<u id=made>.csv")
    logmark.find(tmp_path / "<u id=made>.csv", by="<i id=made>", out=tmp_path / "out")
    page = visit(tmp_path / "out/report.html")
    card(page, 1).get_by_label("Name").fill(f"n{MARKUP}")
    for text in (f"={MARKUP}", f"s{MARKUP}", f"w{MARKUP}", f"n{MARKUP}"):
        assert text in card(page, 1).text_content()
    assert page.inner_text("h1") == "<u id=made>"
    for path in [download(page, tmp_path)[0], *(tmp_path / "out").glob("*.csv")]:
        cells = pl.read_csv(path, has_header=False, infer_schema=False).unpivot()["value"]
        assert f"'=w{MARKUP}" in cells
        assert not cells.str.starts_with("=").any()
    press(page, "Usual day and week")
    assert page.locator("#made").count() == 0
    assert not overflows(page)


def test_labels_add_the_networks_and_their_figures(visit):
    log, planted = simulate_phone(42, step_seconds=900, landmarks=["party", "hike"] * 4)
    found = logmark.find(
        log.rename({"phone_steps": f"phone_{MARKUP}"}), labels=planted.select("start", "end")
    )
    learned, page = found.model.label_model, visit(found)
    assert "chance" in card(page, 1).inner_text()
    press(page, "From labels")
    page.get_by_text("The learned networks").click()
    assert "_dev" not in page.inner_text(".networks")
    assert "labelled events: " in page.inner_text("#in-common")
    assert page.locator(".networks svg:visible").count() == len(learned.drawings()) > 0
    assert page.locator(".figures dd").all_text_contents() == [figure for _, figure in learned.held_out] != []
    assert page.locator("#made").count() == 0
    page.set_viewport_size({"width": 360, "height": 640})
    page.get_by_label("Full size").first.check()
    assert not overflows(page)


def test_no_coordinate_reaches_the_page():
    log, _ = simulate_phone(14)
    page = render(logmark.find(log))
    coordinates = log.select(pl.selectors.matches("(?i)lat|lon")).drop_nulls()
    assert coordinates.width == 2
    assert "place 1" in page
    for column in coordinates:
        assert column.name not in page.partition('id="data"')[2]
        assert not [value for value in column.round(2).unique() if f"{value:.2f}" in page]
