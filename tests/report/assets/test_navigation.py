"""The address, dates, the keyboard, printing and saving a card, at desktop and phone width."""

import io

from logmark.logs.timeline import DAY
from tests.report.browser import card, dates, day, each_screen, overflows, press, ranks
from tests.report.samples import at, findings, moment, spring

pytestmark = each_screen


def centre(locator):
    box = locator.bounding_box()
    return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}


def drag(page, screen, *cells):
    cells[0].scroll_into_view_if_needed()
    first, *rest = map(centre, cells)
    if screen == "phone":
        session = page.context.new_cdp_session(page)
        touches = [("touchStart", [first]), *(("touchMove", [point]) for point in rest), ("touchEnd", [])]
        for kind, points in touches:
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    else:
        page.mouse.move(**first)
        page.mouse.down()
        for point in rest:
            page.mouse.move(**point)
        page.mouse.up()


def test_back_reload_and_links_restore_the_controls_with_the_cards(visit):
    page = visit(spring())

    def state(page=page):
        return ranks(page), page.input_value("#search"), page.input_value("#order"), dates(page)

    states = [state()]
    page.locator("#search").press_sequentially("noise")
    states.append(state())
    page.select_option("#order", label="By date")
    states.append(state())
    page.fill("#to", "2024-03-10")
    assert state() == ([4, 1], "noise", "time", ("", "2024-03-10"))
    assert state(visit(page.url))[:3] == state()[:3]
    page.reload()
    assert ranks(page) == [4, 1]
    for earlier in reversed(states):
        page.go_back()
        assert state() == earlier


def test_the_open_card_and_the_tab_are_in_the_address(visit):
    page = visit(spring())
    card(page, 1).get_by_role("link", name="25 Apr 2024").click()
    assert visit(page.url).inner_text("#peek h3") == "Thu 25 Apr 2024"
    page.go_back()
    assert not page.is_visible("#peek")
    page.locator(".pin", has_text="3").click()
    page.reload()
    assert page.locator(".card:focus .rank").inner_text() == "3"
    press(page, "Usual day and week")
    assert visit(page.url).is_visible("#weeks")
    nonsense = "#tab=x&who=x&dates=1_2&month=x&kind=x&show=-1&card=x&at=2024-13-01_&verdict=%"
    assert ranks(visit(page.url.partition("#")[0] + nonsense)) == [1, 2, 3]


def test_a_month_opens_large_and_days_are_chosen_by_dragging(visit, screen):
    page = visit(findings([moment(f"2024-{n}T12:00") for n in ("03-05", "03-13", "07-04")], steps=300 * 24))
    drag(page, screen, *(day(page, f"2024-03-{n}") for n in ("04", "07", "10")))
    assert (ranks(page), dates(page)) == ([1], ("2024-03-04", "2024-03-10"))
    press(page, "March 2024")
    assert ranks(page) == [1, 2]
    assert page.locator("button.day").count() == 31
    assert min(day(page, "2024-03-13").bounding_box()[side] for side in ("width", "height")) > 36
    assert day(page, "2024-03-13").evaluate("(cell) => parseFloat(getComputedStyle(cell).fontSize)") > 12
    drag(page, screen, *(day(page, f"2024-03-{n}") for n in (26, 19, 12)))
    assert (ranks(page), dates(page)) == ([2], ("2024-03-12", "2024-03-26"))
    assert not overflows(page)
    press(page, "Month after")
    assert dates(page) == ("2024-04-01", "2024-04-30")
    press(page, "All months")
    assert ranks(page) == [1, 2, 3]


def test_typed_dates_are_taken_as_typed_and_impossible_ones_are_named(visit):
    page = visit(findings([moment("2013-11-15"), moment("2013-12-15")], first="2013-01-01", steps=365 * 24))

    def type_into(field, digits):
        page.click(field, position={"x": 16, "y": 16})
        page.keyboard.type(digits)

    press(page, "December 2013")
    type_into("#from", "01012013")
    type_into("#to", "11202013")
    assert (dates(page), ranks(page), page.inner_text("#complaint")) == (
        ("2013-01-01", "2013-11-20"),
        [1],
        "",
    )
    page.fill("#from", "2013-12-01")
    assert "later than" in page.inner_text("#complaint")
    page.fill("#to", "")
    page.fill("#from", "2015-01-01")
    assert "runs from 1 Jan 2013 to 31 Dec 2013" in page.inner_text("#complaint")
    type_into("#from", "02302013")
    page.focus("#search")
    assert "does not exist" in page.inner_text("#complaint")


def test_months_and_pins_are_reached_by_keyboard(visit):
    page = visit(spring())
    page.focus("#theme")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert dates(page) == ("2024-03-01", "2024-03-31")
    page.keyboard.press("Enter")
    assert page.locator(":focus").get_attribute("aria-label") == "March 2024"
    page.focus("#timeline")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator(".card:focus .rank").inner_text() == "1"


def test_printing_gives_every_card(visit):
    page = visit(findings([moment(at("2024-03-01") + i * DAY, 1) for i in range(30)]))
    assert len(ranks(page)) < 30
    page.pdf()
    assert len(ranks(page)) == 30


def test_a_card_is_saved_without_the_rest_of_the_log(visit, tmp_path):
    from matplotlib.image import imread

    page, files = visit(spring()), {}
    card(page, 1).get_by_label("Name").fill("<b>gig</b>")
    for label in ("Save page", "Save picture"):
        with page.expect_download() as started:
            press(card(page, 1), label)
        started.value.save_as(path := tmp_path / started.value.suggested_filename)
        files[path.suffix] = path
    picture, box = imread(io.BytesIO(files[".png"].read_bytes())), card(page, 1).bounding_box()
    assert picture.shape[1] >= 2 * box["width"]
    orange = (abs(picture[..., :3] - [0.76, 0.255, 0.047]) < 0.05).all(axis=2)
    assert orange[:, 200:].sum() > 200  # the curve, beside the rank
    text = files[".html"].read_text(encoding="utf-8").partition("<body>")[2]
    assert not [word for word in ("Apr", "music", "<script", "href", "home") if word in text]
    alone = visit(files[".html"])
    assert "<b>gig</b>" in alone.inner_text("h3")
    assert alone.locator(".observed").count() == 2
    assert not overflows(alone)
