"""A text file as a stream of UTF-8, cut into blocks that end where a record ends."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Self, cast

import chardet

from gdfit.common.errors import GdfitError

MAX_LINE_BYTES = 2**20

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_LEGACY = ["gb18030", "big5", "cp932", "cp949", "cp1252", "cp1251", "cp1250"]


@dataclass(frozen=True)
class Source:
    name: str
    content: Path | bytes
    encoding: str = "utf-8"
    gzipped: bool = False

    @property
    def seekable(self) -> bool:
        """Whether an offset in the stream is an offset in a file."""
        return self.encoding == "utf-8" and not self.gzipped and isinstance(self.content, Path)

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        content = self.content
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if self.gzipped else file
            except (EOFError, zlib.error, gzip.BadGzipFile):
                raise GdfitError(f"{self.name} is a damaged gzip file; copy it again") from None
            except (LookupError, UnicodeError):
                message = f"{self.name} cannot be read as {self.encoding}. Name its encoding"
                raise GdfitError(message, encoding="NAME") from None

    def decoded_as(self, encoding: str | None) -> Self:
        if encoding is None:
            with self._open() as file:
                lines = file.read(2**18).splitlines(keepends=True)
            # Rows of plain numbers tell nothing of the encoding, and drown the words that do.
            telling = b"".join(line for line in lines if not line.isascii() or b"\0" in line)
            words = re.sub(rb"[-\d.,;\s]{4,}", b" ", telling)
            found = chardet.detect(words, include_encodings=[*_UNICODE, *_LEGACY])
            if not (encoding := found["encoding"]):
                raise GdfitError(f"{self.name} is not text, Parquet or xlsx; save it as CSV")
        # A file that starts as ASCII may go on as UTF-8.
        is_utf8 = encoding.lower() in ("ascii", "utf8", "utf-8", "utf-8-sig")
        return replace(self, encoding="utf-8" if is_utf8 else encoding.lower())

    def chunks(self, size: int, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        with self._open() as file:
            if self.encoding == "utf-8":
                file.seek(start)
                while chunk := file.read(self._chunk_size(file, size, stop)):
                    yield chunk
                return
            text = io.TextIOWrapper(file, self.encoding, "replace", newline="")
            while chunk := text.read(size).encode():
                yield chunk[start:]
                start = max(0, start - len(chunk))

    def _chunk_size(self, file: IO[bytes], size: int, stop: int | None) -> int:
        start = file.tell()
        if self.seekable:  # a chunk that ends with its line needs no copy to become a block
            file.seek(start + size)
            size += len(file.readline(MAX_LINE_BYTES))
            file.seek(start)
        return size if stop is None else min(size, stop - start)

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
            end = _last_record_end(data, separator)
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


def _last_record_end(data: bytes, separator: str) -> int:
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
