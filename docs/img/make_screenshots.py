"""Retake the pictures of the report. From the repository's root, with Chromium installed:

python -m docs.img.make_screenshots
"""

import contextlib
import io
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

import logmark
from benchmarks.report import chromium
from benchmarks.workspace import ROOT

WIDTH, MARGIN = 1240, 8


def report(browser, log, **options):
    logmark.find(log, out=(out := Path(tempfile.mkdtemp(dir="."))), **options)
    page = browser.new_page(viewport={"width": WIDTH, "height": 3000})
    page.goto((out / "report.html").resolve().as_uri())
    return page


def save(name, page, first, last=None):
    """The part of the page from the top of one element to the bottom of another, in 256 colours."""
    top, bottom = first.bounding_box(), (last or first).bounding_box()
    y = max(top["y"] - MARGIN, 0)
    clip = {"x": 0, "y": y, "width": WIDTH, "height": bottom["y"] + bottom["height"] + MARGIN - y}
    image = Image.open(io.BytesIO(page.screenshot(clip=clip))).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(
        ROOT / f"docs/img/{name}.png", optimize=True
    )


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), chromium() as browser:
    for log in "life", "home", "service":
        subprocess.run([sys.executable, ROOT / "examples/simulate.py", log], check=True)

    page = report(browser, ROOT / "examples/airports.csv.gz")
    save("report", page, page.locator("body"), page.locator(".card").first)

    page = report(browser, "life", tz="Europe/London", min_duration="4h")
    save("guide-year", page, page.locator("body"), page.locator(".card").nth(1))

    page = report(browser, "history.csv", tz="Europe/London")
    save("guide-home", page, page.locator(".card").first, page.locator(".card").last)

    page = report(browser, "access.log.1")
    save("guide-service", page, page.locator("body"), page.locator(".card").last)
