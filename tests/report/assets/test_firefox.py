"""The main path in Firefox."""

import shutil

import polars as pl
import pytest

from tests.report.firefox import firefox, wait_for
from tests.report.samples import folder_of, various


@pytest.fixture
def tab(tmp_path):
    pytest.importorskip("websockets")
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox on PATH (on Debian: apt-get install firefox-esr)")
    with firefox(path, tmp_path) as tab:
        yield tab
    assert tab.errors == []


def test_browsing_and_teaching(tab, serve, tmp_path):
    def shows(*ranks):
        return wait_for(lambda: tab.texts("#cards .rank") == list(map(str, ranks)))

    folder = folder_of(tmp_path / "out", various())
    viewer = serve(folder)
    tab.open(viewer.address)
    tab.click("[data-rank='1'] [data-verdict=dismiss]")
    assert shows(8, 1, 2, 3, 4, 5)
    tab.click("[data-rank='1'] input")
    tab.type("downpour")
    wait_for(lambda: tab.texts("#advice") == ["Saved."])
    assert pl.read_csv(folder / "saved-verdicts.csv")["name"].to_list() == [None, "downpour"]

    tab.open("about:blank")
    viewer.stop()
    tab.open((folder / "report.html").as_uri())
    tab.click("#search")
    tab.type("monday evening downpour")
    assert shows(1)
    tab.click("[data-verdict=keep]")
    tab.reload()
    assert shows(1)
    assert tab.texts("#tally") == ["1 kept, 1 dismissed, 1 named"]
    tab.click("#download")
    wait_for(lambda: any(b"keep,downpour" in path.read_bytes() for path in tmp_path.glob("verdicts.csv")))
    tab.click("#done")
    tab.click("[title$='PNG file']")
    wait_for(lambda: any(path.stat().st_size > 10_000 for path in tmp_path.glob("landmark-*.png")))
    tab.click("#clear")
    tab.click("[data-date='2024-03-13']")
    assert shows(3)
    tab.evaluate("history.back()")
    assert shows(1, 2, 3, 4, 5)
