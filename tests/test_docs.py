"""Every `python` block of the docs runs, and so do the `logmark` and `python examples/` lines of `sh` blocks.

A landmark that a page shows must be listed by the command before it.
Lines that need a cluster are run by test_cluster.py.
"""

import re
import runpy
import shlex
import shutil
import sys

import pytest

from benchmarks.workspace import ROOT

BLOCK = re.compile(r"^```(python|sh|text)\n(.*?)^```", re.DOTALL | re.MULTILINE)
LISTED = re.compile(r"^ *\d+  (\w{3} \d{4}-\d\d-\d\d)", re.MULTILINE)  # the day of a landmark
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=name_of)
def test_examples_run(page, command, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names, printed = {"__name__": "__main__"}, ""
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        if language == "text":
            assert set(LISTED.findall(code)) <= set(LISTED.findall(printed))
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("logmark ") and "--scheduler" not in line:
                printed = command(*shlex.split(line, comments=True)[1:])
            elif line.startswith("python examples/"):
                monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True)[1:])
                runpy.run_path(sys.argv[0], run_name="__main__")


@pytest.mark.parametrize("page", [ROOT / "CHANGELOG.md", *PAGES], ids=name_of)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text())
    ):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
