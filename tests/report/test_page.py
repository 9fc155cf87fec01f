"""What the page holds, with no browser."""

import json
import re
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import logmark
from logmark.logs.timeline import DAY
from logmark.report import render
from logmark.report.payload import build_payload
from tests.report.samples import APP, NOISE, at, findings, moment, spring


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def test_the_policy_allows_no_request():
    page = render(spring())
    policy = re.search(r'Content-Security-Policy" content="(.*?)"', page)[1]
    sources = {source for rule in policy.split(";") for source in rule.split()[1:] if "sha256" not in source}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'unsafe-inline'", "data:"}
    assert re.findall(r'(?:src|href)="(.*?)"', page) == ["data:,"]


def test_levels_that_are_not_drawn_stay_out():
    assert "never drawn" not in render(spring())


@pytest.mark.parametrize("name", ["noise", "거실<" * 60])
def test_a_crowd_stays_under_five_megabytes_and_everyone_keeps_their_best(name):
    channels = [replace(NOISE, name=f"{name}{i}") for i in range(20)]
    moments = [
        moment(at("2024-03-01") + i * DAY, 40, channel=channels[i % 20], entity=f"p{who}")
        for who in range(100)
        for i in range(80)
    ]
    page = render(findings(moments, by="person", steps=365 * 24))
    data = data_of(page)
    assert len(page.encode()) < 5_000_000
    assert f"{len(data['moments'])} of the 8000 episodes" in page
    assert len({card[1] for card in data["moments"] if card[-1]}) == 100
    assert len({entity for entity, _ in data["weeks"]}) == 100


def test_long_levels_do_not_swell_the_page():
    moments = []
    for number in range(40):
        channel = replace(APP, name=f"app{number}", levels=tuple(f"{i:0500}" for i in range(360)))
        moments.append(moment("2024-03-09", 120, channel=channel, text="rare"))
        moments[-1].clues[0].curve.observed[:] = np.arange(360)
    assert len(render(findings(moments)).encode()) < 5_000_000


def test_charts_and_kinds_use_a_channels_plain_name():
    times = pl.datetime_range(datetime(2024, 1, 1), datetime(2024, 1, 29), "1h", eager=True)
    used = np.random.default_rng(0).uniform(1, 2, len(times))
    used[300:310] += 20
    found = logmark.find(
        pl.DataFrame({"entity_id": "sensor.gas", "state": used.cumsum(), "last_changed": times})
    )
    assert [channel["title"] for channel in build_payload(found)["channels"]] == ["units of gas"]
    assert found.kinds[0].title == "More units of gas"
