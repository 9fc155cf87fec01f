"""Writing files so that a failure never leaves half of one, or half of a set."""

import glob
import os
import secrets
import shutil
import signal
import stat
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]
OWNER_ONLY = 0o600


def is_public(path: PathLike) -> bool:
    """Whether every user of this machine can reach a file and read it."""
    file = Path(os.path.realpath(os.path.expanduser(path)))
    try:
        return file.stat().st_mode & 0o044 == 0o044 and all(
            folder.stat().st_mode & 0o011 == 0o011 for folder in file.parents
        )
    except OSError:
        return False


@contextmanager
def replacing(path: PathLike, *, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path that, if the block succeeds, is synced and renamed to `path`.

    A private file can be read by its owner only. No file is more readable than the one it replaces.
    """
    with replacing_all([path], private=private) as (temporary,):
        yield temporary


@contextmanager
def replacing_all(paths: Sequence[PathLike], *, private: bool = False) -> Iterator[list[Path]]:
    """As `replacing`, for files that belong together: if one cannot be replaced, none is."""
    targets = [Path(os.path.realpath(path)) for path in paths]
    temporaries = list(map(_beside, targets))
    backups = list(map(_beside, targets)) if len(targets) > 1 else []
    with _unwinding_on_termination(), ExitStack() as cleanup:
        for own in (*temporaries, *backups):
            cleanup.callback(_remove, own)
        for path, target, temporary in zip(paths, targets, temporaries, strict=True):
            with _naming(path):
                temporary.touch(_mode(target) & (OWNER_ONLY if private else 0o666), exist_ok=False)
        yield temporaries
        for temporary in temporaries:
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
        for target, backup in zip(targets, backups, strict=False):
            _back_up(target, backup)
        _move_in(temporaries, targets, backups)


def remove_temporaries(paths: Iterable[Path]) -> None:
    """Delete what a killed process left beside these files."""
    for path in (Path(os.path.realpath(each)) for each in paths):
        for stray in path.parent.glob(f".*{glob.escape(path.name[:100])}.{'[0-9a-f]' * 8}*.tmp"):
            _remove(stray)


def _beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")


def _mode(target: Path) -> int:
    return stat.S_IMODE(target.stat().st_mode) | OWNER_ONLY if target.exists() else 0o666


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _back_up(target: Path, backup: Path) -> None:
    if target.exists():
        try:
            os.link(target, backup)
        except OSError:  # a file system without hard links
            backup.touch(OWNER_ONLY)
            shutil.copy2(target, backup)


def _move_in(temporaries: list[Path], targets: list[Path], backups: list[Path]) -> None:
    try:
        for temporary, target in zip(temporaries, targets, strict=True):
            with _naming(target):
                temporary.replace(target)
    except BaseException:
        moved = [at for at, temporary in enumerate(temporaries) if not temporary.exists()]
        for at in moved if len(moved) < len(targets) else ():
            if backups[at].exists():
                backups[at].replace(targets[at])
            else:
                _remove(targets[at])
        raise


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    """An error names the user's file, and not the temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """SIGTERM and SIGHUP unwind the block, as Ctrl-C does, before they end the process."""
    received: list[int] = []

    def unwind(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise SystemExit(128 + number)

    ours = [
        number
        for name in ("SIGTERM", "SIGHUP")
        if threading.current_thread() is threading.main_thread()
        and (number := getattr(signal, name, None))
        and signal.getsignal(number) == signal.SIG_DFL
    ]
    try:
        for number in ours:
            signal.signal(number, unwind)
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
