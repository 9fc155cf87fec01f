import itertools
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from benchmarks.report import chromium, find_chromium
from logmark.report import render
from logmark.report.viewer import Viewer
from logmark.workflow.open_folder import OpenFolder
from tests.report.browser import SCREENS, press


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if not find_chromium():
        pytest.skip("needs Chromium on PATH (on Debian: apt-get install chromium)")
    with chromium() as browser:
        yield browser


@pytest.fixture
def screen():
    """`each_screen` overrides it."""
    return "desktop"


@pytest.fixture
def visit(browser, screen, tmp_path):
    """Open findings, a report's path or a viewer's address, in a new tab unless one is given.

    Pages share storage. None may raise an error, or make a request except to its own viewer.
    """
    context = browser.new_context(timezone_id="Europe/Berlin", locale="en-US", **SCREENS[screen])
    context.set_default_timeout(20_000)
    trouble, requests, opened, numbers = [], set(), set(), itertools.count()
    context.on("console", lambda message: "Failed to load" in message.text or trouble.append(message.text))
    context.on("weberror", lambda error: trouble.append(error.error.stack))
    context.on("request", lambda request: requests.add(place_of(request.url)))

    def place_of(url):
        return urlsplit(url).netloc or urlsplit(url).path

    def open_page(source, script=None, tab=None):
        if hasattr(source, "moments"):
            path = tmp_path / f"report-{next(numbers)}.html"
            path.write_text(render(source), encoding="utf-8")
            source = path
        page, url = tab or context.new_page(), source if isinstance(source, str) else source.as_uri()
        if script:
            page.add_init_script(script)
        opened.add(place_of(url))
        page.goto(url)
        if screen == "phone" and page.is_visible("#unfold") and not page.is_visible("#peek"):
            press(page, "More filters")
        return page

    yield open_page
    context.close()
    assert trouble == []
    assert requests == opened


@pytest.fixture
def serve():
    """Start a viewer of a folder in this process. Its `stop` waits until it has ended."""

    def start(folder):
        viewer = stack.enter_context(Viewer(OpenFolder(folder), 0, warn=warnings.append))
        thread = threading.Thread(target=viewer.serve)

        def stop():
            viewer.server.should_exit = True
            thread.join()

        viewer.stop = stop
        thread.start()
        stack.callback(stop)
        return viewer

    warnings = []
    with ExitStack() as stack:
        yield start
    assert warnings == []
