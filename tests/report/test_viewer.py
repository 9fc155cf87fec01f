"""The server of `logmark view`, without a browser."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from urllib.parse import urlsplit

import polars as pl
import pytest

import logmark
from tests.report.samples import folder_of, various


def ask(address, path="/", body=None, *, key=None, **headers):
    url = urlsplit(address)
    connection = HTTPConnection(url.netloc, timeout=60)
    target = f"{path}?{url.query if key is None else key}"
    connection.request("GET" if body is None else "POST", target, body, headers)
    response = connection.getresponse()
    answer = response.status, response.read()
    connection.close()
    return answer


def said(moment, **change):
    return json.dumps({"entity": None, "start": moment.start // 1000, "end": moment.end // 1000, **change})


@pytest.fixture
def folder(tmp_path):
    return folder_of(tmp_path / "out", various())


def test_only_the_page_with_its_key_gets_anything(serve, folder):
    viewer = serve(folder)
    address, verdict = viewer.address, said(various()[0], verdict="keep")
    assert viewer.socket.getsockname()[0] == "127.0.0.1"
    assert viewer.key != serve(folder).key
    assert b"wind" in ask(address)[1]
    assert ask(address, Host=f"localhost:{viewer.port}")[0] == 200
    strangers = [{"key": ""}, {"key": "key="}, {"key": "key=%C3%A9"}, {"key": f"key={viewer.key[:-1]}"}]
    strangers += [
        {"Host": f"example.test:{viewer.port}"},
        {"Origin": "http://example.test"},
        {"Origin": "null"},
    ]
    for stranger in [*strangers, {"Origin": "http://127.0.0.1:1"}]:
        for path, body in (("/", None), ("/ranking", None), ("/verdict", verdict)):
            assert ask(address, path, body, **stranger) == (403, b"")
    for path in ("/model.logmark", "/report.html", "/../out/scores.csv", "/ranking/"):
        assert ask(address, path) == (404, b"Not Found")
    assert not (folder / "saved-verdicts.csv").exists()


def test_what_is_no_verdict_is_refused(serve, folder):
    address, first = serve(folder).address, various()[0]
    bodies = ["", "[]", "{", b"\xff", said(first), said(first, verdict="maybe"), said(first, name=1)]
    bodies += [said(first, verdict="keep", end=0), said(first, verdict="keep", end=10**30)]
    for body in [*bodies, said(first, name="x" * 20_000), said(first, verdict="keep", entity="nobody")]:
        assert ask(address, "/verdict", body)[0] == 400
    assert not (folder / "saved-verdicts.csv").exists()


def test_two_viewers_at_once_lose_no_verdict(serve, folder):
    addresses = [serve(folder).address for _ in range(2)]

    def keep(number):
        return ask(addresses[number % 2], "/verdict", said(various()[number], verdict="keep"))[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(keep, range(8))) == [200] * 8
    assert pl.read_csv(folder / "saved-verdicts.csv")["verdict"].to_list() == ["keep"] * 8


def test_a_verdict_that_cannot_be_saved_says_so_and_changes_nothing(serve, folder, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    address = serve(folder).address
    before = ask(address, "/ranking")
    monkeypatch.setattr("logmark.workflow.open_folder.save_verdicts", full_disk)
    status, text = ask(address, "/verdict", said(various()[0], verdict="dismiss"))
    assert (status, b"No space left" in text, ask(address, "/ranking")) == (500, True, before)


def test_verdicts_outlive_a_killed_command_and_a_stopped_one_updates_the_tables(folder):
    words = [sys.executable, "-m", "logmark", "view", folder, "--no-open"]
    for number, stop in enumerate([signal.SIGKILL, signal.SIGINT]):
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                address = process.stdout.readline().strip()
                assert address.startswith("http://127.0.0.1:")
                assert ask(address, "/verdict", said(various()[number], verdict="dismiss"))[0] == 200
            finally:
                process.send_signal(stop)
            assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0
    assert len(logmark.search(folder, "dismissed")) == 2
    assert len(pl.read_csv(folder / "landmarks.csv")) == 4


def test_a_wrong_folder_or_a_taken_port_is_named(command, serve, folder, tmp_path):
    assert "logmark find" in command("view", tmp_path, status=1)
    assert "--port" in command("view", folder, "--port", serve(folder).port, status=1)
    (folder / "findings.npz").write_bytes(b"PK")
    assert "findings.npz is damaged" in command("view", folder, status=1)
