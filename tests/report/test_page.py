"""What the page holds, with no browser."""

import json
import re
from base64 import b64decode
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from logmark.logs.timeline import DAY, HOUR, MINUTE
from logmark.report import downsample as tracks
from logmark.report import render
from logmark.report.packing import pack_charts
from tests.report.made import APP, NOISE, at, findings, moment, spring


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


@pytest.mark.parametrize(("most", "width"), [(10_000, MINUTE), (100, HOUR)])
def test_tracks_keep_each_peak_and_each_gap(monkeypatch, most, width):
    monkeypatch.setattr(tracks, "MOST_BINS", most)
    monkeypatch.setattr(tracks, "BLOCK", 777)
    rng = np.random.default_rng(0)
    # The clock goes back an hour once, and later there is a gap.
    times = at("2024-10-26") + MINUTE * np.r_[17:1620, 1560:3000, 3500:5000]
    scores = rng.exponential(size=len(times))
    found = tracks.score_tracks(pl.DataFrame({"time": times.astype("M8[us]"), "score": scores}), None, MINUTE)
    [track] = found["tracks"]
    codes = np.frombuffer(b64decode(track["peaks"]), np.uint8)
    starts = int(track["start"] * 1000) + width * np.arange(len(codes))
    wanted = [max(scores[(times >= start) & (times < start + width)], default=np.nan) for start in starts]
    assert found["width"] * 1000 == width
    assert starts[0] <= times[0] <= times[-1] < starts[-1] + width
    peaks = np.where(codes, (codes - 1.0) / 254 * found["top"], np.nan)
    np.testing.assert_allclose(peaks, wanted, atol=found["top"] / 500)


def test_packed_charts_keep_their_shape_at_any_scale():
    shape = np.array([0, 0.3, np.nan, 1])
    charts = [(shape + 1e9,), (shape * 1e-12,), (np.full(2, 7.0),), (np.array([np.nan, np.inf]),)]
    packed = pack_charts(charts, "<u2")
    codes = np.frombuffer(b64decode(packed["codes"]), "<u2")
    assert codes.tolist() == [1, 19661, 0, 65535] * 2 + [1, 1, 0, 0]
    assert np.frombuffer(b64decode(packed["bounds"]))[:6].tolist() == [1e9, 1e9 + 1, 0, 1e-12, 7, 7]
