import itertools

import pytest

from benchmarks.report import chromium, find_chromium
from logmark.report import render


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if not find_chromium():
        pytest.skip("needs Chromium on PATH (on Debian: apt-get install chromium)")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    """Open findings or a report's path. Pages share storage, and none may log an error or make a request."""
    context = browser.new_context(viewport={"width": 1280, "height": 900}, timezone_id="Europe/Berlin")
    context.set_default_timeout(15_000)
    trouble, requests, opened, numbers = [], set(), set(), itertools.count()
    context.on("console", lambda message: trouble.append(message.text))
    context.on("weberror", lambda error: trouble.append(error.error.stack))
    context.on("request", lambda request: requests.add(request.url))

    def open_page(source, script=None):
        path = source
        if not hasattr(source, "as_uri"):
            path = tmp_path / f"report-{next(numbers)}.html"
            path.write_text(render(source), encoding="utf-8")
        page = context.new_page()
        if script:
            page.add_init_script(script)
        opened.add(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert trouble == []
    assert requests == opened
