"""A file, unpacked and decoded, as a stream of UTF-8 that is cut where records end."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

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
# What those calls, and zipfile, raise for a file that is cut short, garbled or encrypted.
_DAMAGE = (EOFError, OSError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@dataclass(frozen=True)
class Source:
    """Where a shard's bytes come from."""

    name: str
    content: Path | bytes
    packing: str | None = None  # "zip", or one of PACKINGS
    member: str = ""  # of a zip archive
    encoding: str = "utf-8"
    guessed: bool = True  # nothing but the start of the file has been looked at

    @property
    def seekable(self) -> bool:
        """Whether an offset in the stream is an offset in a file."""
        return self.encoding == "utf-8" and not self.packing and isinstance(self.content, Path)

    @property
    def stored_bytes(self) -> int:
        """The size of the file, packed as it may be."""
        content = self.content
        return content.stat().st_size if isinstance(content, Path) else len(content)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes."""
        content = self.content
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
            if not self.packing:
                yield file
                return
            try:
                if self.packing == "zip":
                    with zipfile.ZipFile(file) as archive, archive.open(self.member) as member:
                        yield member
                else:
                    yield PACKINGS[self.packing][1](file)
            except _DAMAGE as error:
                raise GdfitError(
                    f"{self.name} is a damaged {self.packing} file ({error}); copy it again"
                ) from None

    def start(self, size: int) -> bytes:
        """The first bytes, unpacked but not decoded."""
        with self.open() as file:
            return file.read(size)

    def chunks(self, size: int, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """The stream from one offset to another, in chunks of about `size` bytes."""
        with self.open() as file:
            if self.seekable:
                file.seek(start)
                while chunk := file.read(self._chunk_size(file, size, stop)):
                    yield chunk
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

    def _chunk_size(self, file: IO[bytes], size: int, stop: int | None) -> int:
        """A chunk that ends with its line needs no copy to become a block."""
        start = file.tell()
        rest = (os.fstat(file.fileno()).st_size if stop is None else stop) - start
        if rest <= size:
            return rest
        file.seek(start + size)
        size += len(file.readline(MAX_LINE_BYTES))
        file.seek(start)
        return min(size, rest)

    def line_start_after(self, offset: int) -> int | None:
        """The offset of the next line in a seekable file, if one starts soon."""
        with self.open() as file:
            file.seek(offset)
            return file.tell() if file.readline(MAX_LINE_BYTES).endswith(b"\n") else None

    def line_at(self, offset: int) -> int:
        """Counted only when a message needs it, so that a clean file pays nothing."""
        line, last = 1, b""
        for chunk in self.chunks(MAX_LINE_BYTES):
            part = chunk[:offset]
            line += part.count(b"\n") + part.count(b"\r") - (last + part).count(b"\r\n")
            last, offset = part[-1:], offset - len(part)
            if not offset:
                break
        return line

    def blocks(
        self, separator: str, size: int, start: int, stop: int | None = None
    ) -> Iterator[tuple[int, bytes]]:
        """Each block with its offset. A block starts and ends between records."""
        rest = b""
        for chunk in self.chunks(size, start, stop):
            data = rest + chunk
            end = last_record_end(data, separator)
            self.check_lines(data, start)
            rest = data[end:]
            if len(rest) > MAX_LINE_BYTES:
                line = self.line_at(start + end)
                raise GdfitError(f"{self.name}, line {line}: a quote opens and never closes")
            if end:
                yield start, data[:end]
            start += end
        if rest:
            yield start, rest

    def check_lines(self, data: bytes, offset: int) -> None:
        """Refuses a line past the limit, before it can fill the memory."""
        start = 0
        while len(data) - start > MAX_LINE_BYTES:
            end = _line_end(data, start, start + MAX_LINE_BYTES + 1)
            if not end:
                raise GdfitError(
                    f"{self.name}, line {self.line_at(offset + start)} is longer than the limit "
                    f"of {MAX_LINE_BYTES:,} bytes; save the table with one row on each line"
                )
            start = end


def _line_end(data: bytes, start: int, stop: int) -> int:
    feed = data.rfind(b"\n", start, stop)
    # A CR in last place may be half of a CRLF.
    return max(feed, data.rfind(b"\r", max(feed, start), stop - 1)) + 1


def last_record_end(data: bytes, separator: str) -> int:
    """The end of the last line that no quoted cell runs past; 0 if there is none."""
    end = _line_end(data, 0, len(data))
    stop = data.rfind(b'"', 0, end) + 1
    if not stop:
        return end
    edge = re.escape(separator.encode() + (b"\t" if separator == " " else b"")) + rb"\r\n"
    cell = re.compile(rb'(?<![^%b]) *+"(?:[^"]++|"")*+("?)' % edge)
    # After a lone quote that follows ordinary text no cell is open, so the scan can start there.
    closed = re.compile(rb'[^%b "]"(?!")' % edge).search(data, max(0, stop - 2**14), stop)
    if all(match[1] for match in cell.finditer(data, closed.end() if closed else 0, stop)):
        return end
    for match in reversed(list(cell.finditer(data, 0, stop))):
        if match.end() >= end or not match[1]:
            end = _line_end(data, 0, match.start() + 1)
    return end
