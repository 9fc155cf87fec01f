from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from logmark._core.errors import InputError
from logmark.logs import LogStream, ReadOptions, read_log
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


def repetitive(n):
    return ["secret", "love you secret", "bo: good night my secret love", "secret"][n % 4]


def shown(log):
    return repr((log, log.timelines[0].context.rows()))


@pytest.mark.parametrize("senders", [SENDERS, ["Aunt Jo", "Aunt Em", "Aunt Jo"], ["me"] * 3])
@pytest.mark.parametrize(
    "pattern",
    [
        "{:%F %T} {}: {}",
        "{:%F %H:%M} {}: {}",
        "{:%d.%m.%Y %I:%M:%S %p} {}: {}",
        "({:%F %T}) {}: {}",
        "{:%F %T}, {} : {}",
        "{:%F %T} [{}] {}",
        "{:%F %T}\t{}\t{}",
        "{:%F %T} | {} | {}",
        "{0:%F %T} <{1}> {2}\n{0:%F %T} -!- cy has joined\n{0:%F %T} * cy has quit: secret",
    ],
)
def test_a_chat_needs_no_original_sentence(pattern, senders, tmp_path):
    (tmp_path / "a.log").write_text("".join(lines(pattern, senders, repetitive)))
    log = read_log(tmp_path / "a.log")
    assert np.nansum(samples.values(log, "events")) == 200
    assert "secret" not in shown(log)


@pytest.mark.parametrize("pattern", ["{:%b %d %T} {}: {}", "{:%b %d %T} <{}> {}"])
def test_a_chat_without_years_is_no_syslog(pattern, tmp_path):
    (tmp_path / "a.log").write_text("".join(lines(pattern, ["Ana Lee", "bo", "Cy"], repetitive)))
    with pytest.raises(InputError) as error:
        read_log(tmp_path / "a.log")
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("sender", "body"), [("Author", "Content"), ("sender_name", "text"), ("user", "message")]
)
def test_a_table_of_senders_and_messages_is_a_chat_too(sender, body):
    columns = {sender: [SENDERS[n % 2] for n in range(200)], body: list(map(repetitive, range(200)))}
    frame = pl.DataFrame({"time": TIMES, **columns})
    assert "secret" not in shown(read_log(frame))
    assert "secret" in shown(read_log(frame, ReadOptions(types={body: "category"})))
    assert "secret" in shown(read_log(frame.with_columns(level=pl.lit("info"))))


def drained(n):
    return f"the {WORDS[n % 7]} queue was drained" + " again" * (n % 3 + n % 2)


@pytest.mark.parametrize(
    "pattern", ["{:%F %T} INFO {}: {}", "{:%F %T} {}: [info] {}", "{:%F %T} {}: {} in 3 ms"]
)
def test_levels_or_figures_show_a_program(pattern, tmp_path):
    (tmp_path / "a.log").write_text("".join(lines(pattern, ["Pool", "Cache", "Main"], drained)))
    assert read_log(tmp_path / "a.log").schema.sources[0].columns == ("time", "level", "message")


@pytest.mark.parametrize(
    ("pattern", "column"), [("{:%F %T} {}: {}", "message"), ("{:%F %T}\t{}\t{}", "column 3")]
)
def test_a_program_that_writes_like_a_chat_is_read_as_the_note_says(pattern, column, tmp_path):
    (path := tmp_path / "a.log").write_text("".join(lines(pattern, ["Pool", "Cache", "Main"], drained)))
    assert any(f"--channel {column}" in note.replace('"', "") for note in read_log(path).notes)
    log = read_log(path, ReadOptions(channel=column))
    assert "drained" in shown(log)
    samples.assert_same(read_log(path, schema=log.schema), log)
    old = replace(log.schema, plain_messages=True, sources=(replace(log.schema.sources[0], keys=()),))
    samples.assert_same(read_log(path, schema=old), log)
