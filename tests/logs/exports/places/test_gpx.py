import numpy as np
import pytest

from logmark import InputError
from logmark.logs import read_log
from logmark.logs.timeline import MINUTE
from tests.logs.exports.checks import channel, texts, total

POINT = (
    '<trkpt lat="{:.5f}" lon="2"><ele>{}</ele><time>2024-05-{:02}T07:{:02}:{:02}Z</time><hdop>{}</hdop>'
    "<extensions><g:TrackPointExtension><g:hr>{}</g:hr></g:TrackPointExtension></extensions></trkpt>"
)


def saved(tmp_path, body, top='\n<?xml version="1.0"?>\n<!-- a watch -->'):
    (tmp_path / "a.gpx").write_text(f'{top}<gpx xmlns="http://www.topografix.com/GPX/1/1">{body}</gpx>')
    return tmp_path / "a.gpx"


def run(day):
    """A hundredth of a degree north, with one position that is far off."""
    north = [60 if n == 50 else 48 + n / 1e4 for n in range(101)]
    points = [POINT.format(north[n], n, day, *divmod(5 * n, 60), n % 3, 120 + day) for n in range(101)]
    return f"<trk><name>Run &amp; {day}</name><trkseg>{''.join(points)}</trkseg></trk>"


def test_tracks_match_the_file(tmp_path):
    waypoint = '<wpt lat="1" lon="1"><time>2020-01-01T00:00:00Z</time><name>Spring</name></wpt>'
    log = read_log(saved(tmp_path, waypoint + run(1) + run(3) + run(6)))
    assert log.schema.step == 5 * MINUTE
    assert total(log, "track distance") == pytest.approx(3 * 1.112, abs=0.001)
    assert set(channel(log, "heart rate")[~np.isnan(channel(log, "heart rate"))]) == {121, 123, 126}
    assert "hdop" not in [each.name for each in log.schema.channels]
    assert texts(log) == ["Run & 1", "Run & 3", "Run & 6"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<rte><rtept lat="1" lon="2"/></rte>', "no track points"),
        ("<a>" * 99, "nested"),
        ("<a>", "not valid"),
    ],
)
def test_what_is_no_track_is_refused(body, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_log(saved(tmp_path, body))


def test_entities_are_refused(tmp_path):
    with pytest.raises(InputError, match="entities"):
        read_log(saved(tmp_path, run(1), '<!DOCTYPE gpx [<!ENTITY a "b">]>'))
