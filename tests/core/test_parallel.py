from concurrent.futures import ThreadPoolExecutor

import pytest

from logmark._core.parallel import prefetch


def test_prefetch_keeps_the_order_and_stays_one_item_ahead():
    items, made = [0, None, b"", 3], []
    assert list(prefetch(items, None)) == items
    with ThreadPoolExecutor(1) as pool:
        ahead = prefetch((made.append(item) or item for item in items), pool)
        assert next(ahead) == 0
        assert pool.submit(len, made).result() == 2
        assert list(ahead) == items[1:]


def test_prefetch_raises_an_error_at_its_own_item():
    with ThreadPoolExecutor(1) as pool:
        ahead = prefetch((1 / n for n in (1, 0)), pool)
        assert next(ahead) == 1
        with pytest.raises(ZeroDivisionError):
            next(ahead)
