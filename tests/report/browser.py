"""Reading a page as its user would."""

import csv

import pytest

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 900}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True},
}
each_screen = pytest.mark.parametrize("screen", SCREENS)


def ranks(page):
    return [int(text) for text in page.locator("#cards .rank").all_text_contents()]


def card(page, rank):
    return page.locator(f'#cards [data-rank="{rank}"]')


def judged(page):
    return page.locator("#cards .card").evaluate_all("cards => cards.map((card) => card.dataset.judged)")


def day(page, date):
    return page.locator(f'[data-date="{date}"]')


def dates(page):
    return page.input_value("#from"), page.input_value("#to")


def saved(page):
    """Wait until the viewer has every verdict."""
    page.locator("#advice", has_text="Saved.").wait_for()


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def download(page, folder):
    """The verdicts file and its rows."""
    with page.expect_download() as started:
        press(page, "Download verdicts")
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    press(page.locator("#tray"), "Close")
    with path.open(encoding="utf-8", newline="") as file:
        return path, list(csv.reader(file))


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
