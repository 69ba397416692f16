"""Finds one encoding for all of a table's files that are not in UTF-8."""

import codecs
import re
from dataclasses import replace

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.reading.source import MAX_LINE_BYTES, Source

_WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_LEGACY = ["gb18030", "big5", "cp932", "cp949", "cp1252", "cp1251", "cp1250"]
_SAMPLE_BYTES = 2**16
# Of the bytes past ASCII, a legacy file has most invalid as UTF-8, and a damaged UTF-8 file few.
_DAMAGED_SHARE = 0.2
# None of these is the second byte of a character in a legacy encoding.
_CELL_EDGE = re.compile(rb'[,;\t\r\n"]')


def is_utf8(data: bytes) -> bool:
    """Whether bytes are UTF-8. Their last character may be cut."""
    try:
        return data.isascii() or codecs.utf_8_decode(data, "strict", False) is not None
    except UnicodeDecodeError:
        return False


def with_encoding(source: Source, encoding: str) -> Source:
    """The source in an encoding that is no longer a guess."""
    encoding = encoding.lower()
    plain = encoding in ("ascii", "utf8", "utf-8", "utf-8-sig")
    return replace(source, encoding="utf-8" if plain else encoding, guessed=False)


def with_encodings(sources: list[Source]) -> list[Source]:
    """The sources with their encodings, judged on all of their text."""
    found: dict[int, str] = {}
    cells: set[bytes] = set()
    legacy = []
    for at, source in enumerate(sources):
        start = source.start(_SAMPLE_BYTES)
        if b"\0" in start:
            found[at] = _detected(source, start, _WIDE)
        elif foreign := _foreign_cells(source):
            cells |= foreign
            legacy.append(at)
    if legacy:
        # Sorted, so that the order of the rows and the cut of the shards change nothing.
        encoding = _detected(sources[legacy[0]], b" ".join(sorted(cells)), _LEGACY)
        found |= dict.fromkeys(legacy, encoding)
    return [with_encoding(source, found.get(at, "utf-8")) for at, source in enumerate(sources)]


def _detected(source: Source, sample: bytes, candidates: list[str]) -> str:
    import chardet

    encoding = chardet.detect(sample, include_encodings=["utf-8", *candidates])["encoding"]
    if not encoding:
        raise GdfitError(f"{source.name} is not text, Parquet, xlsx or Stata; save it as CSV")
    return encoding


def _foreign_cells(source: Source) -> set[bytes]:
    """Cells with bytes past ASCII, which alone tell of the encoding. None for a file in UTF-8."""
    cells: set[bytes] = set()
    high = invalid = 0
    with source.open() as file:
        while chunk := file.read(MAX_LINE_BYTES) + file.readline(MAX_LINE_BYTES):
            if chunk.isascii():
                continue
            high += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) > 127))
            if not is_utf8(chunk):
                invalid += len(chunk) - len(chunk.decode(errors="ignore").encode())
                cells.update(cell for cell in _CELL_EDGE.split(chunk) if not cell.isascii())
            if invalid > _SAMPLE_BYTES:
                break
    return cells if invalid > _DAMAGED_SHARE * high else set()
