"""Parses text with Arrow, wherever that is sure to agree with the general parser in records.py."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from gdfit.common.rows import MAX_MAGNITUDE
from gdfit.reading.cells.arrays import bytes_of, matrix_of
from gdfit.reading.cells.forms import Form
from gdfit.reading.formats.layout import Layout
from gdfit.reading.formats.shard import Parsed, Request

_LF, _CR, _SPACE, _QUOTE, _HASH, _ZERO = b'\n\r "#0'
_CACHED_BYTES = 2**17  # so many, and a few masks of them, stay in the processor's cache
_WHOLE_BLOCK = 2**30  # so that Arrow does not cut a block up again

# Columns by their positions in the shard, each with Arrow's name for its type.
Typing = tuple[tuple[int, str], ...]


def parse_fast(data: bytes, layout: Layout, request: Request) -> Parsed | None:
    """The rows, or None for a block in which Arrow could read anything differently."""
    if not data or _may_hold_comments(data, layout):
        return None
    plain = {at: column.plain for at, column in request.columns.items() if column.plain}
    decimals = {at: form for at, form in plain.items() if not form.whole}
    # Whole numbers are the first to be given up, since decimals can turn up among them late.
    attempts = [plain, decimals, {}]
    if len(decimals) < len(plain) and _may_hold_codes(data, layout.separator):
        del attempts[0]
    for at, attempt in enumerate(attempts):
        if attempt not in attempts[:at] and (parsed := _parse_as(data, layout, request, attempt)):
            if _may_have_empty_rows(parsed) and _has_empty_rows(data, layout, request):
                return None
            return parsed if _agrees_on_quotes(data, layout.separator, parsed.count) else None
    return None


def texts_fast(data: bytes, layout: Layout, request: Request) -> list[pa.Array] | None:
    """All columns as text, on the same terms."""
    if _may_hold_comments(data, layout) or _has_empty_rows(data, layout, request):
        return None
    batch = _arrow(data, layout, tuple((at, "string") for at in range(layout.width)), request)
    if batch is None or not _agrees_on_quotes(data, layout.separator, len(batch)):
        return None
    return list(batch.columns[: layout.width])


def _parse_as(
    data: bytes, layout: Layout, request: Request, plain: dict[int, Form]
) -> Parsed | None:
    """With the `plain` columns as numbers and the others as text; None if they are not so."""
    positions = request.positions
    others = [at for at in request.columns if at not in plain]
    typing = [(positions[at], "int64" if form.whole else "double") for at, form in plain.items()]
    typing += [(positions[at], "string") for at in others]
    batch = _arrow(data, layout, tuple(typing) or ((0, "binary"),), request)
    if batch is None:
        return None
    converted = batch.select(range(len(plain)))
    numbers = matrix_of(converted)
    # Arrow reads more spellings of NaN than it was given, and a message must quote 1e999 as it is.
    odd = numbers.size - np.count_nonzero((numbers >= -MAX_MAGNITUDE) & (numbers <= MAX_MAGNITUDE))
    if odd and odd != sum(column.null_count for column in converted.columns):
        return None
    texts = {at: batch.column(index) for index, at in enumerate(others, len(plain))}
    return Parsed([len(batch)], plain, numbers, texts)


@lru_cache(8)  # for a thousand columns, making these takes a fifth as long as parsing a block
def _options(
    width: int, padded_width: int, typing: Typing, gaps: tuple[str, ...], decimal: str
) -> tuple[arrow_csv.ReadOptions, arrow_csv.ConvertOptions]:
    padding = [(at, "binary") for at in range(width, padded_width)]
    types = {str(at): pa.type_for_alias(name) for at, name in [*typing, *padding]}
    names = list(map(str, range(padded_width)))
    return (
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_WHOLE_BLOCK),
        arrow_csv.ConvertOptions(
            column_types=types, include_columns=list(types), null_values=gaps, decimal_point=decimal
        ),
    )


def _arrow(data: bytes, layout: Layout, typing: Typing, request: Request) -> pa.RecordBatch | None:
    """The columns in the order of `typing`, and then those that trailing separators make."""
    reading, converting = _options(
        layout.width, layout.padded_width, typing, request.gaps, request.decimal
    )
    parsing = arrow_csv.ParseOptions(
        delimiter=layout.separator,
        newlines_in_values=_QUOTE in data,
        ignore_empty_lines=not (layout.width == 1 and request.keeps_empty_rows),
    )
    try:
        table = arrow_csv.read_csv(pa.py_buffer(data), reading, parsing, converting)
    except pa.ArrowInvalid:
        return None
    batches = table.combine_chunks().to_batches()
    if len(batches) != 1:
        return None
    padding = (batches[0].column(at) for at in range(len(typing), table.num_columns))
    return None if any(column.total_values_length for column in padding) else batches[0]


def _agrees_on_quotes(data: bytes, separator: str, rows: int) -> bool:
    """The parsers differ on a space before a quote, and on a stray quote that swallows lines."""
    if _QUOTE not in data:
        return True
    text = np.frombuffer(data, np.uint8)
    lines = np.count_nonzero(text[:-1] == _LF) + 1
    if rows == lines and not ((text[:-1] == _SPACE) & (text[1:] == _QUOTE)).any():
        return True
    return _plainly_quoted(data, separator)


def _may_hold_comments(data: bytes, layout: Layout) -> bool:
    """Whether a comment may pass for a row. Arrow refuses one of another width by itself."""
    if b"`" in data and b"```" in data:
        return True
    if _HASH not in data:
        return False
    text = np.frombuffer(data, np.uint8)
    hashes = np.flatnonzero(text == _HASH)
    hashes = hashes[(text[hashes - 1] <= _SPACE) | (hashes == 0)]
    following = text.take(hashes + 1, mode="clip")
    spaced = (following <= _SPACE) | (following == _HASH) | (following == ord(layout.separator))
    for at in hashes if layout.all_comments else hashes[spaced]:
        start = at
        while start and data[start - 1] == _SPACE:
            start -= 1
        if not start or data[start - 1] in (_LF, _CR):
            return True
    return False


def _plainly_quoted(data: bytes, separator: str) -> bool:
    """Whether all quotes are in pairs around whole cells, or all are in the middle of cells."""
    text = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(text == _QUOTE)
    edge = np.zeros(256, bool)
    edge[list(f'\r\n"{separator}'.encode())] = True
    before, after = text[quotes - 1], text[quotes + 1]
    if len(quotes) % 2 == 0 and edge[before[::2]].all() and edge[after[1::2]].all():
        return True
    return not (edge[before] | (before == _SPACE)).any()


def _may_hold_codes(data: bytes, separator: str) -> bool:
    """Whether a cell may be one such as 007 or 0x1F, which Arrow would take for a number."""
    text = np.frombuffer(data, np.uint8)
    zeros = []
    for start in range(0, len(text), _CACHED_BYTES):
        run = text[start : start + _CACHED_BYTES + 2]
        before, following = run[:-2], run[2:]
        opens = (before <= _QUOTE) | (before == ord(separator))
        goes_on = (following >= _ZERO) & (following != ord(separator))
        zeros.append(start + 1 + np.flatnonzero((run[1:-1] == _ZERO) & opens & goes_on))
    in_date = np.isin(text.take(np.concatenate(zeros) + 2, mode="clip"), list(b"-/.:"))
    return bool(re.match(rb"0[\dxX]", data)) or not in_date.all()


def _may_have_empty_rows(parsed: Parsed) -> bool:
    """Whether some row has nothing in any of the columns that were read."""
    empty = np.ones(parsed.count, bool)
    for values in parsed.numbers:
        empty &= np.isnan(values)
        if not empty.any():
            return False
    for cells in parsed.texts.values():
        offsets, data = bytes_of(cells)
        if len(data):
            empty &= (np.diff(offsets) == 0) | (data.take(offsets[:-1], mode="clip") <= _SPACE)
        if not empty.any():
            return False
    return True


def _has_empty_rows(data: bytes, layout: Layout, request: Request) -> bool:
    if request.keeps_empty_rows:
        return False
    empty = rb'[%b \t"]+(?:[\r\n]|\Z)' % re.escape(layout.separator.encode())
    # One search for each line end, since a pattern that starts with a literal is far faster.
    starts = [end for end in (b"\n", b"\r") if end in data]
    return bool(re.match(empty, data)) or any(re.search(end + empty, data) for end in starts)
