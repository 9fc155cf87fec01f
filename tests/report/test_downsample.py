from base64 import b64decode

import numpy as np
import polars as pl
import pytest

from logmark.logs.timeline import HOUR, MINUTE
from logmark.report import downsample as tracks
from tests.report.samples import at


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
