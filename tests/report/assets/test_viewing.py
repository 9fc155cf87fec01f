"""Teaching through `logmark view`, in the browser."""

import polars as pl

from tests.report.browser import card, download, each_screen, judged, overflows, press, ranks, saved
from tests.report.samples import folder_of, moment, various

NIGHTS = [moment(f"2024-04-0{day}T23:00") for day in (1, 2, 3)]


def dates_shown(page):
    return [int(text.split()[1]) for text in page.locator("#cards h3 time").all_text_contents()]


@each_screen
def test_a_verdict_is_saved_and_reranks_without_moving_the_card(visit, serve, tmp_path):
    viewer = serve(folder_of(tmp_path / "out", various()))
    page = visit(viewer.address)
    third = card(page, 3).element_handle()
    third.evaluate("(card) => card.scrollIntoView({ block: 'center' })")
    top = third.bounding_box()["y"]
    press(card(page, 3), "Dismiss")
    saved(page)
    assert abs(third.bounding_box()["y"] - top) < 1.5
    assert (dates_shown(page), ranks(page)) == ([10, 11, 12, 13, 14, 15], [1, 2, 8, 3, 4, 5])
    assert page.inner_text("#summary strong") == "5 landmarks"
    assert pl.read_csv(tmp_path / "out/saved-verdicts.csv")["verdict"].to_list() == ["dismiss"]
    press(card(page, 8), "Dismiss")  # still under the pointer, to be taken back
    saved(page)
    assert ranks(page) == [1, 2, 3, 4, 5, 6]
    card(page, 1).get_by_label("Name").press_sequentially("a gale")
    saved(page)
    page.keyboard.type("!")  # the field has kept the focus
    saved(page)
    page.reload()
    assert page.locator("#cards .name").all_text_contents()[0] == "a gale!"
    assert not overflows(page)


def test_the_buttons_stay_under_the_pointer_when_a_card_loses_its_repeats(visit, serve, tmp_path):
    page = visit(serve(folder_of(tmp_path / "out", various()[:1] + NIGHTS)).address)
    button = card(page, 2).locator("[data-verdict=dismiss]").element_handle()
    assert "3 nights like this" in card(page, 2).inner_text()
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    button.click()
    saved(page)
    assert page.locator(".repeats").count() == 0
    assert abs(button.bounding_box()["y"] - box["y"]) < 5


def test_two_tabs_share_their_verdicts_and_neither_undoes_the_other(visit, serve, tmp_path):
    address = serve(folder_of(tmp_path / "out", various())).address
    one, other = visit(address), visit(address, "window.setInterval = () => 0")  # that one lags
    press(card(one, 1), "Keep")
    saved(one)
    card(other, 1).get_by_label("Name").fill("gale")
    saved(other)
    one.locator(".name", has_text="gale").first.wait_for()
    assert judged(one)[0] == judged(other)[0] == "keep"
    assert pl.read_csv(tmp_path / "out/saved-verdicts.csv").select("verdict", "name").rows() == [
        ("keep", "gale")
    ]


@each_screen
def test_without_the_server_the_page_says_what_is_not_saved_and_offers_it(visit, serve, tmp_path):
    viewer = serve(folder_of(tmp_path / "out", various()))
    page = visit(viewer.address)
    press(card(page, 1), "Keep")
    saved(page)
    viewer.stop()
    press(card(page, 2), "Dismiss")
    page.locator("#advice", has_text="has stopped. 1 change not saved").wait_for()
    assert [row[2] for row in download(page, tmp_path)[1][1:]] == ["keep", "dismiss"]
    assert not overflows(page)


def test_an_open_page_follows_a_later_run(visit, serve, tmp_path):
    page = visit(serve(folder_of(tmp_path / "out", various()[1:3])).address)
    press(card(page, 1), "Keep")
    saved(page)
    folder_of(tmp_path / "out", various()[:3])
    card(page, 3).wait_for()
    assert dict(zip(dates_shown(page), judged(page), strict=True)) == {10: "", 11: "keep", 12: ""}
