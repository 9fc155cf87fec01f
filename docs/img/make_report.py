"""Remake report.png. From the repository's root, with Chromium installed: python -m docs.img.make_report"""

import io
import tempfile
from pathlib import Path

from PIL import Image

import logmark
from benchmarks.report import chromium
from benchmarks.workspace import ROOT

WIDTH, SCALE = 1240, 1.5

with tempfile.TemporaryDirectory() as folder, chromium() as browser:
    logmark.find(ROOT / "examples/airports.csv.gz", out=folder)
    page = browser.new_page(viewport={"width": WIDTH, "height": 1400}, device_scale_factor=SCALE)
    page.goto(Path(folder, "report.html").as_uri())
    last = page.locator(".card").nth(1).bounding_box()
    shot = page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"] + 13})

image = Image.open(io.BytesIO(shot)).convert("RGB")
image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(
    Path(__file__).with_name("report.png"), optimize=True
)
