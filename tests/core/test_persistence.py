import json
from collections import deque
from datetime import date, datetime, timedelta

import numpy as np
import pytest

import logmark
from logmark._core.persistence import codec
from logmark._core.version import VERSION
from logmark.prototypes import Condition, RuleClassifier


def condition(value):
    return Condition(0, "size", ">", value)


def round_trip(value):
    arrays = {}
    node = json.loads(json.dumps(codec.encode(value, arrays)))
    return codec.build(codec.decode(node, arrays, lambda record: record))


def test_state_survives_a_round_trip():
    value = {
        (1, "a"): [None, True, float("inf"), {3}, frozenset("x"), deque([1], 5)],
        "times": (date(2024, 1, 2), datetime(2024, 1, 2, 3), timedelta(1, 2, 3)),
        2: np.float32(0.1),
    }
    assert round_trip(value) == value
    for rng in np.random.default_rng(1), np.random.RandomState(1):
        assert round_trip(rng).random() == rng.random()


def test_arrays_keep_their_type_shape_and_order_in_few_entries(tmp_path):
    table = np.arange(12).reshape(3, 4)
    small = [table.astype(kind) for kind in ("?", "u1", "f2", ">f8", "i8")]
    small += [table[:, ::2], table[:0], np.array(0.5), np.array([np.nan, -np.inf])]
    apart = [np.asfortranarray(table), table.astype("M8[s]"), np.arange(10_000.0)]
    logmark.save(condition(small + apart), path := tmp_path / "model")
    for saved, loaded in zip(small + apart, logmark.load(path).value, strict=True):
        np.testing.assert_array_equal(loaded, saved, strict=True)
        assert isinstance(loaded, np.ndarray)
        assert loaded.flags.aligned
        assert loaded.flags.writeable
        assert loaded.flags.fnc == saved.flags.fnc
    with np.load(path) as entries:
        assert len(entries) == len(apart) + 2


def rewritten(path, **changes):
    header = json.loads(np.load(path)["logmark"].tobytes()) | changes
    with path.open("wb") as file:
        np.savez(file, logmark=np.frombuffer(json.dumps(header).encode(), np.uint8))
    return path


def test_model_files_that_cannot_be_read_say_why(tmp_path):
    path = tmp_path / "model"
    logmark.save(condition(1.0), path)
    assert logmark.load(path) == condition(1.0)
    with pytest.raises(logmark.ModelFileError, match="does not know"):
        logmark.load(rewritten(path, model={"object": "os.system", "state": {"dict": [[], []]}}))
    with pytest.raises(logmark.ModelFileError, match="newer logmark"):
        logmark.load(rewritten(path, format=99))


def test_any_damaged_byte_is_noticed_or_harmless(tmp_path):
    path = tmp_path / "model"
    logmark.save(condition(np.float64(1.0)), path)
    good, refused = path.read_bytes(), 0
    for at in range(0, len(good), 3):
        path.write_bytes(good[:at] + bytes([good[at] ^ 0x55]) + good[at + 1 :])
        try:
            assert logmark.load(path) == condition(1.0)
        except logmark.ModelFileError:
            refused += 1
    assert refused > len(good) // 6


def test_foreign_code_is_not_saved_and_the_old_file_stays(tmp_path):
    (tmp_path / "model").write_text("old")
    with pytest.raises(logmark.ModelFileError, match="Use pickle"):
        logmark.save(condition(print), tmp_path / "model")
    assert (tmp_path / "model").read_text() == "old"


def header_of(path):
    with np.load(path) as entries:
        return json.loads(entries["logmark"].tobytes())


def test_a_file_says_which_version_wrote_it(tmp_path):
    logmark.save(condition(1.0), tmp_path / "model")
    assert header_of(tmp_path / "model")["version"] == VERSION


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_that_lacks_a_field_is_refused_in_one_line(tmp_path, command, version):
    logmark.save(condition(1.0), path := tmp_path / "model")
    node = header_of(path)["model"]
    node["state"] = {"dict": [each[:-1] for each in node["state"]["dict"]]}
    printed = command("inspect", rewritten(path, model=node, format=version), status=1)
    assert printed == f"Error: Cannot load {path}: its prototypes.Condition lacks 'value'.\n"


def test_a_field_that_is_not_declared_is_refused(tmp_path):
    logmark.save(condition(1.0), path := tmp_path / "model")
    node = header_of(path)["model"]
    node["state"] = {"dict": [[*each, "colour"] for each in node["state"]["dict"]]}
    with pytest.raises(logmark.ModelFileError, match="has 'colour'"):
        logmark.load(rewritten(path, model=node))


def test_an_attribute_that_is_not_declared_is_not_dropped_silently(tmp_path):
    model = RuleClassifier()
    model.colour = "red"
    with pytest.raises(logmark.ModelFileError, match="no field for 'colour'"):
        logmark.save(model, tmp_path / "model")


def test_unset_fields_must_be_listed(tmp_path):
    model = RuleClassifier(max_rules=3)
    logmark.save(model, path := tmp_path / "model")
    assert vars(logmark.load(path)) == model.get_params()
    with pytest.raises(logmark.ModelFileError, match="lacks 'n_features_in_'"):
        logmark.load(rewritten(path, model=header_of(path)["model"] | {"unset": []}))
