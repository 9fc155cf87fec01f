"""A made-up ride in FIT, written byte by byte."""

import struct
from datetime import datetime

import pytest
from fitdecode.utils import compute_crc

from logmark._core.errors import InputError
from logmark.logs import read_log
from tests.logs.exports.checks import by_step, channel, texts, total

START = datetime(2024, 5, 1, 8)
STAMP = int((START - datetime(1989, 12, 31)).total_seconds())
TYPES = {"B": 0x02, "I": 0x86, "i": 0x85}
PULSES = [100 + at % 50 for at in range(200)]


def messages(number, fields, layout, rows):
    head = struct.pack("<BBBHB", 0x40, 0, 0, number, len(fields))
    head += b"".join(
        bytes([at, struct.calcsize(code), TYPES[code]]) for at, code in zip(fields, layout, strict=True)
    )
    return head + b"".join(struct.pack("<B" + layout, 0, *row) for row in rows)


def fit(body):
    data = struct.pack("<BBHI4s", 12, 16, 2100, len(body), b".FIT") + body
    return data + struct.pack("<H", compute_crc(data))


def ride():
    """A thousandth of a degree to the north each minute, which is 6.7 km/h."""
    rows = [
        (STAMP + 60 * at, int((40 + at / 1000) * 2**31 / 180), 2**27, bpm) for at, bpm in enumerate(PULSES)
    ]
    session = messages(18, (2, 7, 9, 5), "IIIB", [(STAMP, 199 * 60_000, 2_210_000, 2)])
    return fit(messages(20, (253, 0, 1, 3), "IiiB", rows) + session)


def test_a_ride_has_its_sensors_its_movement_and_its_distance(tmp_path):
    (tmp_path / "ride.fit").write_bytes(ride())
    log = read_log(tmp_path / "ride.fit")
    assert channel(log, "heart rate").tolist() == PULSES
    assert min(by_step(log, "heart rate")) == START
    assert channel(log, "movement")[100] == round(6.67)
    assert total(log, "track distance") == pytest.approx(22.1)
    assert texts(log) == ["cycling"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (ride()[:-40], "damaged"),
        (ride()[:-2] + b"..", "damaged"),
        (fit(messages(0, (0,), "B", [(2,)])), "no dated activity"),
    ],
    ids=["cut short", "checksum", "settings"],
)
def test_other_files_are_refused_with_the_cause(tmp_path, data, cause):
    (tmp_path / "file.fit").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_log(tmp_path / "file.fit")
