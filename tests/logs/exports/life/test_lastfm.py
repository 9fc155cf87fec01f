import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from logmark.logs import read_log
from tests.logs.exports.checks import by_step, texts

SECONDS = [1_700_000_040 + 60 * n * n for n in range(60, 0, -1)]


def written(second, pattern="%d %b %Y %H:%M"):
    return datetime.fromtimestamp(second, UTC).strftime(pattern)


def track(second):
    return {
        "artist": {"mbid": "", "#text": "A, B"},
        "name": "Song",
        "date": {"uts": str(second), "#text": ""},
    }


PLAYING = {"artist": {"mbid": "", "#text": "A, B"}, "name": "Song", "@attr": {"nowplaying": "true"}}
FILES = {
    "uts": "uts,utc_time,artist,album,track\n"
    + "".join(f'{s},{written(s)},"A, B",X,Song\n' for s in [*SECONDS, 1]),
    "bare": '"A, B",X,Song,\n' + "".join(f'"A, B",,Song,{written(s)}\n' for s in [*SECONDS, *[0] * 9]),
    "bare, from a spreadsheet": "".join(f'A, B;"X";Song;"{written(s)}";\r\n' for s in [*SECONDS, 0]),
    "stats": "Artist;Album;AlbumId;Track;Date#me\n"
    + "".join(f'"A, B";"X";"";"Song";"{s}000"\n' for s in SECONDS),
    "stats json": json.dumps(
        {"scrobbles": [{"track": "Song", "artist": "A, B", "album": "X", "date": s * 1000} for s in SECONDS]}
    ),
    "api": json.dumps({"recenttracks": {"track": [PLAYING, *map(track, SECONDS)]}}),
    "pages": json.dumps([{"track": list(map(track, SECONDS[at : at + 20]))} for at in (0, 20, 40)]),
}


@pytest.mark.parametrize("form", FILES)
def test_scrobbles_match_the_file(form, tmp_path):
    (tmp_path / "export").write_text(FILES[form])
    log = read_log(tmp_path / "export")
    assert by_step(log, "scrobbles") == Counter(
        datetime.fromisoformat(written(s, "%Y-%m-%d %H:00")) for s in SECONDS
    )
    assert Counter(texts(log)) == {"A, B": 60, "Song": 60}
