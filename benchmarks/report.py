"""The report on large logs: its size, the time to make it, and how quickly it answers in Chromium."""

import gc
import json
import shutil
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

import logmark
from benchmarks.harness import Result, timed
from benchmarks.workspace import ROOT

TITLE = "The report"

# From just before an event until the frame that follows it has been painted.
RESPONSE = """async ([id, kind, value]) => {
  const node = document.getElementById(id), start = performance.now();
  if (value !== null) node.value = value;
  node.dispatchEvent(new Event(kind));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"

# Chromium draws its own toolbar in further processes, and keeps one spare, which doubles the cost of a tab.
# The switch replaces Playwright's list, so the second half is what that turns off and matters here.
FEATURES_OFF = (
    "InitialWebUI WebUIReloadButton WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup "
    "PreloadTopChromeWebUI SpareRendererForSitePerProcess RenderDocument "
    "PaintHolding DestroyProfileOnBrowserClose AvoidUnnecessaryBeforeUnloadCheckSync HttpsUpgrades "
    "MediaRouter OptimizationHints NetworkTimeServiceQuerying PreconnectToSearch AimEnabled LensOverlay"
)
LEAN = ["--process-per-site", f"--disable-features={FEATURES_OFF.replace(' ', ',')}"]


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=LEAN)
        yield browser
        browser.close()


def simulated(days, minutes, channels, seed=0):
    """Daily cycles with noise, and about every third day a few hours in which four channels jump."""
    rng, per_day = np.random.default_rng(seed), 1440 // minutes
    steps = np.arange(days * per_day)
    values = rng.standard_normal((channels, len(steps)), np.float32)
    values += 3 * np.sin(2 * np.pi * steps / per_day).astype(np.float32)
    for start in rng.integers(len(steps), size=days // 3):
        values[rng.choice(channels, 4, replace=False), start : start + per_day // 8] += rng.uniform(4, 9)
    columns = {f"room{i // 5}_sensor{i % 5}": row for i, row in enumerate(values)}
    return pl.DataFrame({"time": np.datetime64("2023-01-01", "us") + steps * minutes * 60 * 10**6, **columns})


def crowd(count):
    logs = [simulated(365, 60, 10, seed).with_columns(person=pl.lit(f"p{seed}")) for seed in range(count)]
    return pl.concat(logs)


def _row(name, findings, browser):
    from logmark.report import render

    seconds, text = timed(lambda: render(findings))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        path.write_text(text, encoding="utf-8")
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto(path.as_uri())
        load = page.evaluate(PAINTED)
        actions = [("depth", "input", 99), ("search", "input", "sensor1 evening"), ("zoom-in", "click", None)]
        responses = [round(page.evaluate(RESPONSE, list(action))) for action in actions]
        page.close()
    return [
        name,
        len(findings.moments),
        len(text.encode()) / 1e6,
        round(1000 * seconds),
        round(load),
        *responses,
    ]


def large_reports():
    logs = {
        "a year of minutes, 50 channels": lambda: logmark.find(simulated(365, 1, 50)),
        "100 people, each a year of hours, 10 channels": lambda: logmark.find(crowd(100), by="person"),
    }
    with chromium() as browser:
        rows = [_row(name, make(), browser) for name, make in logs.items()]
    return Result(
        "Size and speed of the page",
        "Simulated logs. `render` is warm. The other times are in headless Chromium, until the next frame is "
        "painted: opening the file, moving the slider to its end, the first search, and zooming in.",
        ["log", "episodes", "MB", "render, ms", "load, ms", "slider, ms", "search, ms", "zoom, ms"],
        rows,
    )


def _verdict_row(name, log, **options):
    from logmark.landmarks.feedback.verdicts import Verdict, VerdictRows
    from logmark.report.ranking import build_ranking
    from logmark.workflow.open_folder import OpenFolder

    with tempfile.TemporaryDirectory() as folder:
        moments, seconds = logmark.find(log, out=folder, **options).moments, []
        run = OpenFolder(Path(folder))
        gc.freeze()  # as `Viewer.serve` does
        for number, moment in enumerate(moments[:20]):
            said = Verdict(moment.entity, moment.start, moment.end, "keep" if number % 2 else "dismiss", None)
            start = time.perf_counter()
            json.dumps(build_ranking(run.judge(VerdictRows([said]))))
            seconds.append(time.perf_counter() - start)
        gc.unfreeze()
    return [
        name,
        len(moments),
        *(round(1000 * each) for each in (seconds[0], np.median(seconds), max(seconds))),
    ]


def verdicts():
    rows = [_verdict_row("the airport log", ROOT / "examples" / "airports.csv.gz")]
    rows += [_verdict_row(f"{count} simulated people", crowd(count), by="person") for count in (10, 100)]
    return Result(
        "A verdict in the viewer",
        "Twenty verdicts in turn, each timed until it is saved and the new ranking is ready to send.",
        ["log", "episodes", "first, ms", "median, ms", "slowest, ms"],
        rows,
    )


BENCHMARKS = [large_reports, verdicts]
