"""Reading a page as its user would."""

import csv


def ranks(page):
    return [int(text) for text in page.locator("#cards .rank").all_text_contents()]


def card(page, rank):
    return page.locator(f'#cards [data-rank="{rank}"]')


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def download(page, folder):
    """The verdicts file and its rows."""
    with page.expect_download() as started:
        press(page, "Download verdicts")
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    with path.open(encoding="utf-8", newline="") as file:
        return path, list(csv.reader(file))


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
