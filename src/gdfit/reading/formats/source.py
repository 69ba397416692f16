"""Where a shard's bytes come from, unpacked and decoded. One library call does each of those."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa

from gdfit.common.errors import GdfitError

MAX_LINE_BYTES = 2**20

# Each kind of compression, with the bytes that start such a file and the call that unpacks it.
PACKINGS: dict[str, tuple[re.Pattern[bytes], Callable[[IO[bytes]], Any]]] = {
    "gzip": (re.compile(rb"\x1f\x8b"), gzip.open),
    "bz2": (re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"), bz2.open),
    "xz": (re.compile(rb"\xfd7zXZ"), lzma.open),
    "zstd": (
        re.compile(rb"\x28\xb5\x2f\xfd"),
        lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
    ),
}
# What those calls raise for a file that is cut short, garbled or encrypted.
_DAMAGE = (EOFError, OSError, RuntimeError, zlib.error, lzma.LZMAError)


class Source(NamedTuple):
    """A file, a member of a zip archive, or text that was made from another format."""

    name: str
    content: Path | bytes
    packing: str | None = None  # "zip", or one of PACKINGS
    member: str = ""  # of a zip archive
    encoding: str = "utf-8"
    guessed: bool = True  # it was judged by its start alone, which the rest may contradict

    @property
    def seekable(self) -> bool:
        """Whether an offset in its UTF-8 text is also an offset in a file."""
        return self.encoding == "utf-8" and not self.packing and isinstance(self.content, Path)

    @property
    def stored_bytes(self) -> int:
        """The size of the file, packed as it may be."""
        content = self.content
        return content.stat().st_size if isinstance(content, Path) else len(content)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, unpacked but not decoded."""
        content = self.content
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
            if not self.packing:
                yield file
                return
            from zipfile import BadZipFile, ZipFile

            try:
                if self.packing == "zip":
                    with ZipFile(file) as archive, archive.open(self.member) as member:
                        yield member
                else:
                    _, unpack = PACKINGS[self.packing]
                    yield unpack(file)
            except (*_DAMAGE, BadZipFile) as error:
                raise GdfitError(
                    f"{self.name} is a damaged {self.packing} file ({error}); copy it again"
                ) from None

    def read(self, size: int = -1) -> bytes:
        """All bytes, or the first `size` of them, unpacked but not decoded."""
        with self.open() as file:
            return file.read(size)

    def chunks(self, size: int, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """The text as UTF-8, from one offset to another, about `size` bytes at a time."""
        with self.open() as file:
            if self.seekable:
                yield from _whole_lines(file, size, start, stop or file.seek(0, io.SEEK_END))
                return
            for chunk in self._decoded(file, size):
                if len(chunk) > start:
                    yield chunk[start:]
                start = max(0, start - len(chunk))

    def _decoded(self, file: IO[bytes], size: int) -> Iterator[bytes]:
        if self.encoding == "utf-8":
            yield from iter(lambda: file.read(size), b"")
            return
        try:
            text = io.TextIOWrapper(file, self.encoding, "replace", newline="")
            yield from iter(lambda: text.read(size).encode(), b"")
        except (LookupError, UnicodeError):
            message = f"{self.name} cannot be read as {self.encoding}. Name its encoding"
            raise GdfitError(message, encoding="NAME") from None

    def place(self, offset: int, lines_on: int = 0) -> str:
        """Such as "file.csv, line 13". Lines are counted only now, so a clean file pays nothing."""
        line, last = 1 + lines_on, b""
        for chunk in self.chunks(MAX_LINE_BYTES):
            before = chunk[:offset]
            line += before.count(b"\n") + before.count(b"\r") - (last + before).count(b"\r\n")
            last, offset = before[-1:], offset - len(before)
            if not offset:
                break
        return f"{self.name}, line {line}"


def _whole_lines(file: IO[bytes], size: int, start: int, stop: int) -> Iterator[bytes]:
    """Each chunk runs to the end of its last line, so that it needs no copy to become a piece."""
    while start < stop:
        file.seek(start + size)
        end = min(start + size + len(file.readline(MAX_LINE_BYTES)), stop)
        file.seek(start)
        yield file.read(end - start)
        start = end
