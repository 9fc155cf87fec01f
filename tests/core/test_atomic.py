import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from logmark._core.atomic import is_public, remove_temporaries, replacing, replacing_all

posix = pytest.mark.skipif(os.name != "posix", reason="modes and signals")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write(folder, names):
    with replacing_all([folder / name for name in names]) as temporaries:
        for temporary in temporaries:
            temporary.write_text("new")


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("error", [PermissionError(13, "Access is denied"), KeyboardInterrupt()])
@pytest.mark.parametrize("locked", "abc")
def test_if_one_file_cannot_be_replaced_none_is(tmp_path, monkeypatch, locked, error, links):
    for name in "ac":
        (tmp_path / name).write_text("old")
    move = Path.replace

    def refuse(*_):
        raise error

    def no_links(*_):
        raise OSError(95, "Operation not supported")

    monkeypatch.setattr(Path, "replace", lambda own, to: (refuse if to.name == locked else move)(own, to))
    if not links:
        monkeypatch.setattr(os, "link", no_links)
    with pytest.raises(type(error)):
        write(tmp_path, "abc")
    assert contents(tmp_path) == {"a": "old", "c": "old"}
    write(tmp_path, set("abc") - {locked})
    assert list(contents(tmp_path).values()).count("new") == 2


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_terminated_writer_leaves_nothing_and_a_killed_one_is_cleared_after(tmp_path, name):
    (target := tmp_path / "a[1]").write_text("old")
    (tmp_path / ".a[1].mine.tmp").write_text("mine")
    before = contents(tmp_path)
    script = (
        "import signal, sys; from logmark._core.atomic import replacing\n"
        f"with replacing(sys.argv[1]) as outer, replacing(outer): signal.raise_signal(signal.{name})"
    )
    assert subprocess.run([sys.executable, "-c", script, target]).returncode == -getattr(signal, name)
    if name == "SIGKILL":
        assert len(contents(tmp_path)) == 4
        remove_temporaries([target])
    assert contents(tmp_path) == before


@posix
def test_a_file_is_no_more_readable_than_the_one_it_replaces(tmp_path):
    (tmp_path / "a").touch(0o600)
    with replacing(tmp_path / "a") as temporary:
        temporary.write_text("new")
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


@posix
def test_a_readable_file_in_a_closed_folder_is_not_public(tmp_path):
    tmp_path.chmod(0o700)
    (tmp_path / "a").touch()
    (tmp_path / "a").chmod(0o644)
    assert not is_public(tmp_path / "a")
    assert is_public(os.devnull)
