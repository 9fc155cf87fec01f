"""--ignore also leaves out the channels that are made from positions."""

import pytest

from logmark.logs import ReadOptions, read_log, simulate_phone


@pytest.mark.parametrize("name", ["movement", "distance from usual place"])
def test_a_channel_made_from_positions_can_be_ignored(name):
    frame = simulate_phone(3, landmarks=())[0]
    whole, log = read_log(frame), read_log(frame, ReadOptions(ignore=[name]))
    assert {each.name for each in whole.schema.channels} - {each.name for each in log.schema.channels} == {
        name
    }
    assert not any("matches no column" in note for note in log.notes)
    assert len(read_log(frame, schema=log.schema).schema.channels) == len(log.schema.channels)
