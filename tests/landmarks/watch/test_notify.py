import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import logmark
from logmark.landmarks.watch import notify
from tests.landmarks.watch.streams import DAY

pytest.importorskip("apprise")
SECRET = "s3cret-token"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.paths.append(self.path)
        status = server.answers.pop(0) if server.answers else 200
        if status == "hang":
            server.released.wait()
            return
        server.messages += [message] * (status == 200)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(notify, "RETRIES", (0.01, 0.01))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as own:
        own.answers, own.messages, own.paths, own.released = [], [], [], threading.Event()
        own.url = f"json://127.0.0.1:{own.server_port}/{SECRET}"
        threading.Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
        yield own
        own.released.set()
        own.shutdown()


@pytest.fixture
def words(model, later, tmp_path):
    logmark.save(model, tmp_path / "model")
    later.head(10 * DAY).write_csv(tmp_path / "log.csv")
    return [
        "watch",
        tmp_path / "log.csv",
        "--model",
        tmp_path / "model",
        "--no-follow",
        "--checkpoint",
        tmp_path / "state",
    ]


def test_opens_and_closes_are_sent_after_failures_and_the_secret_is_kept(server, words, command, tmp_path):
    server.answers = [500, 307]
    printed = command(*words, "--notify", server.url)
    assert [each["message"][:23] for each in server.messages] == [
        "OPEN   2023-02-18 18:00",
        "CLOSE  2023-02-18 18:00",
    ]
    assert set(server.paths) == {f"/{SECRET}"}
    assert "Could not notify json://" in printed
    assert SECRET not in printed
    assert SECRET not in repr(vars(logmark.load(tmp_path / "state")))


def test_a_server_that_always_fails_is_given_up(server, words, command):
    server.answers = [500] * 6
    assert command(*words, "--notify", server.url).count("Gave up notifying json://") == 2


def test_a_server_that_hangs_blocks_nothing_and_the_next_run_sends_again(server, words, command, monkeypatch):
    server.answers = ["hang"]
    with monkeypatch.context() as patch:
        patch.setattr(notify, "GRACE", 1.0)
        printed = command(*words, "--notify", server.url)
    assert '"close"' in printed
    assert "2 not yet sent" in printed
    command(*words, "--notify", server.url)
    assert len(server.messages) == 2


def test_text_of_the_log_stays_text(server):
    notifier = notify.Notifier(server.url + "?format=html", "log")
    notifier.send(
        {"event": "open", "id": "a", "start": "2024-01-01T00:00:00", "reasons": "<b>x</b> @everyone"}
    )
    notifier.stop(30)
    assert "&lt;b&gt;" in server.messages[0]["message"]
    assert "@everyone" not in server.messages[0]["message"]


def test_a_bad_address_is_refused_without_being_shown(words, command, monkeypatch):
    printed = command(*words, "--notify", f"nonsense://{SECRET}", status=1)
    assert "no address" in printed
    assert SECRET not in printed
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert 'pip install ".[notify]"' in command(*words, "--notify", "nonsense://", status=1)
