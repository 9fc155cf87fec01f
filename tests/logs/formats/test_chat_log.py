import numpy as np
import pytest

from logmark.logs import LogStream, read_log
from tests.logs import samples

TIMES = samples.events(200)["time"]
WORDS = ["we", "you", "dinner", "late", "maybe", "train", "home", "soon", "love", "call", "never", "cake"]
SENDERS = ["Ana Lee", "bo", "+44 7700 900123"]


def lines(pattern, senders, body):
    return [pattern.format(time, senders[n % 3], body(n)) + "\n" for n, time in enumerate(TIMES)]


def said(n):
    words = np.random.default_rng(n).choice(WORDS, 3 + n % 5)
    return ["secret", "This secret message was deleted", " ".join([*words, "secret"])][min(n % 5, 2)]


@pytest.mark.parametrize(
    "pattern",
    ["[{:%F %T}] {}: {}", "{:%F %T} {}: {}", "{:%FT%T} {}: {}", "{:%F %T} | {}: {}", "{:%F %T} <{}> {}"],
)
def test_no_message_of_a_chat_is_kept_whole_or_streamed(pattern, tmp_path):
    (tmp_path / "a.log").write_text("".join(chat := lines(pattern, SENDERS, said)))
    log = read_log(tmp_path / "a.log")
    assert set(samples.kinds(log)) == {"events", "speaker Ana Lee", "speaker bo", "speaker #"}
    assert np.nansum(samples.values(log, "events")) == 200
    assert "secret" not in repr((log, log.timelines[0].context.rows()))
    samples.assert_chunks(samples.run(LogStream(log.schema), chat, (1, 50))[0], log)


def test_a_programs_parts_are_no_speakers(tmp_path):
    def template(n):
        return f"the {WORDS[n % 7]} queue was drained" + " again" * (n % 2)

    (tmp_path / "a.log").write_text("".join(lines("{:%F %T} {}: {}", ["Pool", "Cache", "Main"], template)))
    assert read_log(tmp_path / "a.log").schema.sources[0].columns == ("time", "level", "message")
