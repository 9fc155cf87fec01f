"""Zip members and gzip streams, opened within the limit on expansion."""

import gzip
import io
import zipfile
from typing import IO, Any

from logmark._core.errors import InputError
from logmark.logs.formats.limits import check_expansion, check_member, check_stated_entries


class Unpacker:
    """Serves the files of one reading, so that an archive is listed once and their expansion adds up."""

    def __init__(self) -> None:
        self.packed, self.unpacked = 0.0, 0  # the bytes of gzip streams so far
        self._archive: zipfile.ZipFile | None = None
        self._path = ""

    def archive(self, path: str) -> zipfile.ZipFile:
        """It stays open until another is asked for."""
        if self._archive is None or path != self._path:
            self.close()
            with open(path, "rb") as file:
                check_stated_entries(file)
            self._archive, self._path = zipfile.ZipFile(path), path
        return self._archive

    def close(self) -> None:
        if self._archive:
            self._archive.close()
        self._archive = None


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("it has a password, or a rare kind of compression. Unzip it first")
    check_member(member)
    return archive.open(member)


class _Counted:
    def __init__(self, file: IO[bytes], unpacker: Unpacker, weight: float) -> None:
        self.file, self.unpacker, self.weight = file, unpacker, weight

    def read(self, size: int = -1) -> bytes:
        data = self.file.read(size)
        self.unpacker.packed += self.weight * len(data)
        return data


class BoundedGzip(io.RawIOBase):
    """A gzip stream, whose size is not stated in advance. Each of its bytes takes `weight` on disk."""

    def __init__(self, file: IO[bytes], unpacker: Unpacker, weight: float) -> None:
        packed: Any = _Counted(file, unpacker, weight)
        self._file, self._unpacker = gzip.GzipFile(fileobj=packed, mode="rb"), unpacker

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        self._unpacker.unpacked += count
        check_expansion(self._unpacker.packed, self._unpacker.unpacked)
        return count
