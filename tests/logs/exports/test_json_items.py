import json
from types import SimpleNamespace

import pytest

from logmark import InputError
from logmark.logs.exports.json_items import json_items


def items(text, size=3):
    data = text.encode()
    blocks = [data[at : at + size] for at in range(0, len(data), size)]
    return list(json_items(SimpleNamespace(blocks=lambda: iter(blocks))))


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_items_are_the_same_wherever_blocks_end(size):
    document = {"a": [{"é": '"]}'}, [1.5], 12345.678], "n": 1234e30, "none": [], "b": {"c": [1]}}
    expected = [*(("a", item) for item in document["a"]), ("n", 1234e30), ("b", {"c": [1]})]
    assert items(json.dumps(document, indent=1, ensure_ascii=False), size) == expected
    assert items('[{"a": 1}, null]', size) == [("", {"a": 1}), ("", None)]


@pytest.mark.parametrize("text", ['{"a": [{}, {"b"', '{"a": [{}', "[{} {}]", "[{}] [{}]", "[" * 10**5, ""])
def test_damage_is_an_input_error(text):
    with pytest.raises(InputError, match="not valid JSON"):
        items(text, 10**5)
