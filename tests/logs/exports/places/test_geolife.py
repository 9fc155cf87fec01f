from datetime import datetime

import pytest

from logmark.logs import ReadOptions, read_log
from tests.logs.exports.checks import by_step

HEADER = "Geolife trajectory\nWGS 84\nAltitude is in Feet\nReserved 3\n0,2,255,My Track,0,0,2,8421376\n0\n"


def test_files_stack_and_times_are_in_utc(tmp_path):
    for day in 1, 2:
        rows = [
            f"{40 + 0.1 * (n * day == 46)},116.3,0,-777,39874.5,2009-03-0{day},{n:02}:00:00\n"
            for n in range(24)
        ]
        (tmp_path / f"{day}.plt").write_text(HEADER + "".join(rows), newline="\r\n")
    log = read_log(sorted(tmp_path.iterdir()), ReadOptions(tz="Asia/Shanghai"))
    assert log.notes[0].startswith("Read 48 rows: GeoLife")
    assert by_step(log, "distance from usual place") == {
        datetime(2009, 3, 3, 7): pytest.approx(11.12, abs=0.01)
    }
