"""Finds one encoding for all of a table's files that are not in UTF-8.

chardet does the detecting. This only picks what it is shown: the cells with foreign letters, from
all the files, since a small shard or a million digits would leave it nothing to go on.
"""

import codecs
import re

from gdfit.common.errors import GdfitError
from gdfit.reading.formats.source import MAX_LINE_BYTES, Source

_WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_LEGACY = ["gb18030", "big5", "cp932", "cp949", "cp1252", "cp1251", "cp1250"]
_START_BYTES = 2**16
_ENOUGH_CELLS = 5000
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
    return source._replace(encoding="utf-8" if plain else encoding, guessed=False)


def with_encodings(sources: list[Source]) -> list[Source]:
    """The sources with their encodings, judged on all of their text."""
    found: dict[int, str] = {}
    cells: set[bytes] = set()
    legacy = []
    for at, source in enumerate(sources):
        start = source.read(_START_BYTES)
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
    """The cells that tell of another encoding. There are none if most of them are UTF-8."""
    cells: set[bytes] = set()
    with source.open() as file:
        while chunk := file.read(MAX_LINE_BYTES) + file.readline(MAX_LINE_BYTES):
            if not is_utf8(chunk):
                cells.update(cell for cell in _CELL_EDGE.split(chunk) if not cell.isascii())
            if len(cells) > _ENOUGH_CELLS:
                break
    valid = sum(is_utf8(cell + b" ") for cell in cells)
    return cells if 2 * valid < len(cells) else set()
