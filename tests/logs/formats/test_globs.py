import pytest

from logmark import InputError
from logmark.logs import ReadOptions, read_log
from tests.logs import samples


def test_a_glob_is_expanded_unless_a_file_has_its_name(tmp_path):
    for name in ("a", "b", "[a]"):
        samples.wide(50).write_csv(tmp_path / f"{name}.csv")

    def people(name):
        return [each.entity for each in read_log(tmp_path / name, ReadOptions(by="file")).timelines]

    assert people("?.csv") == ["a", "b"]
    assert people("[a].csv") == ["[a]"]
    with pytest.raises(InputError, match=r"\*\.txt"):
        people("*.txt")
