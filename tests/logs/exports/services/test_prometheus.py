"""Made-up answers to range queries."""

import json

import numpy as np

from logmark.logs import read_log
from tests.logs.exports.checks import channel, total

LOAD = [20 + (n * 37 % 101) / 10 for n in range(200)]


def answer(path, *series, start=1709510400):
    result = [
        {"metric": labels, "values": [[start + 300 * n, str(value)] for n, value in enumerate(values)]}
        for labels, values in series
    ]
    path.write_text(json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}}))
    return path


def test_a_total_is_a_counter_however_rarely_it_rises(tmp_path):
    errors = [1000 + 300 * (n >= 100) + (n >= 20) for n in range(200)]
    log = read_log(answer(tmp_path / "q.json", ({"__name__": "errors_total", "job": "a"}, errors)))
    assert total(log, 'errors_total{job="a"}') == 301


def test_labels_that_differ_only_in_case_are_two_series(tmp_path):
    series = ({"path": "/API"}, LOAD), ({"path": "/api"}, [2 * value for value in LOAD])
    values = read_log(answer(tmp_path / "q.json", *series)).timelines[0].values
    np.testing.assert_allclose(sorted(values.sum(axis=1)), [sum(LOAD), 2 * sum(LOAD)], rtol=1e-5)


def test_a_series_keeps_its_name_whatever_else_a_file_holds(tmp_path):
    one, other = ({"__name__": "load", "job": "j", "host": host} for host in "ab")
    first = answer(tmp_path / "1.json", (one, LOAD), (other, ["NaN", "+Inf", *LOAD[2:]]))
    log = read_log([first, answer(tmp_path / "2.json", (one, LOAD), start=1709510400 + 60_000)])
    np.testing.assert_allclose(channel(log, 'load{host="a", job="j"}'), LOAD * 2, rtol=1e-5)
    assert np.isfinite(channel(log, 'load{host="b", job="j"}')).sum() == 198


def test_the_result_alone_is_read_alike(tmp_path):
    path = answer(tmp_path / "q.json", ({"__name__": "load", "job": "a"}, LOAD))
    path.write_text(json.dumps(json.loads(path.read_text())["data"]["result"], indent=1))
    np.testing.assert_allclose(channel(read_log(path), 'load{job="a"}'), LOAD, rtol=1e-5)
