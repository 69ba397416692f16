"""Parses text with Arrow, wherever that is sure to agree with the general parser in records.py."""

import re

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from gdfit.common.rows import MAX_MAGNITUDE
from gdfit.reading.cells.arrays import bytes_of, matrix_of
from gdfit.reading.cells.forms import Form
from gdfit.reading.formats.layout import Layout
from gdfit.reading.formats.records import CR, HASH, LF, QUOTE, SPACE, ZERO
from gdfit.reading.formats.shard import Parsed, Shard
from gdfit.reading.plan import Plan

_WHOLE, _DECIMAL = pa.int64(), pa.float64()
_ONE_BLOCK = 2**30  # bytes; so that Arrow does not cut the text up again


def parse_fast(text: bytes, shard: Shard, layout: Layout, plan: Plan) -> Parsed | None:
    """The rows, or None for text in which Arrow could read anything differently."""
    if not text or _may_hold_comments(text, layout):
        return None
    plain = {at: column.plain for at, column in shard.own_columns(plan).items() if column.plain}
    decimals = {at: form for at, form in plain.items() if not form.whole}
    # What Arrow cannot convert, it hands over as text. Whole numbers are the first to be given
    # up, since decimals can turn up among them late.
    attempts = [decimals, {}] if decimals else [{}]
    if len(plain) > len(decimals) and not _may_hold_codes(text, layout.separator):
        attempts.insert(0, plain)
    parsed = next(filter(None, (_parse_as(text, shard, layout, plan, a) for a in attempts)), None)
    if parsed is None or not _agrees_on_quotes(text, layout.separator, parsed.rows):
        return None
    if plan.keeps_all_rows or not _may_have_empty_rows(parsed):
        return parsed
    return None if _has_empty_rows(text, layout.separator) else parsed


def _parse_as(
    text: bytes, shard: Shard, layout: Layout, plan: Plan, plain: dict[int, Form]
) -> Parsed | None:
    """With the `plain` columns as numbers and the others as text; None if they are not so."""
    names = list(map(str, range(layout.padded_width)))
    name = {at: names[shard.positions[at]] for at in shard.own_columns(plan)}
    others = [at for at in name if at not in plain]
    trailing = names[layout.width :]  # the cells after trailing separators, which must be empty
    types = {name[at]: _WHOLE if form.whole else _DECIMAL for at, form in plain.items()}
    types |= {name[at]: pa.string() for at in others} | dict.fromkeys(trailing, pa.binary())
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(text),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_ONE_BLOCK),
            arrow_csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=QUOTE in text,
                ignore_empty_lines=not (layout.width == 1 and plan.keeps_all_rows),
            ),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=plan.gaps,
                decimal_point=plan.decimal,
                check_utf8=bool(others) and not text.isascii(),  # far faster than cell by cell
            ),
        )
    except pa.ArrowInvalid:
        return None
    batch = next(iter(table.combine_chunks().to_batches()), None)
    if batch is None or any(batch[column].total_values_length for column in trailing):
        return None
    converted = batch.select(range(len(plain)))
    numbers = matrix_of(converted)
    # Arrow reads more spellings of NaN than it was given, and a message must quote 1e999 as it is.
    if not -MAX_MAGNITUDE <= numbers.min(initial=0) <= numbers.max(initial=0) <= MAX_MAGNITUDE:
        gaps = sum(column.null_count for column in converted.columns)
        if np.count_nonzero(np.abs(numbers) <= MAX_MAGNITUDE) + gaps != numbers.size:
            return None
    return Parsed(plain, numbers, {at: batch[name[at]] for at in others})


def _may_hold_comments(text: bytes, layout: Layout) -> bool:
    """Whether a comment may pass for a row. Arrow refuses one of another width by itself."""
    if b"`" in text and b"```" in text:  # the search for a single byte is far faster
        return True
    if HASH not in text:
        return False
    codes = np.frombuffer(text, np.uint8)
    hashes = np.flatnonzero(codes == HASH)
    hashes = hashes[(codes[hashes - 1] <= SPACE) | (hashes == 0)]
    following = codes.take(hashes + 1, mode="clip")
    spaced = (following <= SPACE) | (following == HASH) | (following == ord(layout.separator))
    for start in hashes if layout.all_comments else hashes[spaced]:
        while start and text[start - 1] == SPACE:
            start -= 1
        if not start or text[start - 1] in (LF, CR):
            return True
    return False


def _may_hold_codes(text: bytes, separator: str) -> bool:
    """Whether a cell may be one such as 007 or 0x1F, which Arrow would take for a whole number."""
    codes = np.frombuffer(text, np.uint8)
    before, following = codes[:-2], codes[2:]
    opens = (before <= QUOTE) | (before == ord(separator))
    goes_on = (following >= ZERO) & (following != ord(separator))
    leading_zeros = 1 + np.flatnonzero((codes[1:-1] == ZERO) & opens & goes_on)
    in_date = np.isin(codes.take(leading_zeros + 2, mode="clip"), list(b"-/.:"))
    return bool(re.match(rb"0[\dxX]", text)) or not in_date.all()


def _agrees_on_quotes(text: bytes, separator: str, rows: int) -> bool:
    """The parsers differ on a space before a quote, and on a stray quote that swallows lines."""
    if QUOTE not in text:
        return True
    codes = np.frombuffer(text, np.uint8)
    if rows == np.count_nonzero(codes[:-1] == LF) + 1 and (
        SPACE not in text or not ((codes[:-1] == SPACE) & (codes[1:] == QUOTE)).any()
    ):
        return True
    # They also agree if all quotes are in pairs around whole cells, or all in the middle of cells.
    codes = np.frombuffer(b"\n" + text + b"\n", np.uint8)
    quotes = np.flatnonzero(codes == QUOTE)
    is_edge = np.zeros(256, bool)
    is_edge[list(f'\r\n"{separator}'.encode())] = True
    before, after = codes[quotes - 1], codes[quotes + 1]
    if len(quotes) % 2 == 0 and is_edge[before[::2]].all() and is_edge[after[1::2]].all():
        return True
    return not (is_edge[before] | (before == SPACE)).any()


def _may_have_empty_rows(parsed: Parsed) -> bool:
    """Whether some row has nothing in any column that was read. If not, no search is needed."""
    empty = np.ones(parsed.rows, bool)
    for values in parsed.numbers:
        empty &= np.isnan(values)
        if not empty.any():
            return False
    for cells in parsed.texts.values():
        offsets, data = bytes_of(cells)
        if len(data):
            empty &= (np.diff(offsets) == 0) | (data.take(offsets[:-1], mode="clip") <= SPACE)
        if not empty.any():
            return False
    return True


def _has_empty_rows(text: bytes, separator: str) -> bool:
    """Whether a line has nothing but separators, which Arrow would take for a row of gaps."""
    empty = rb'[%b \t"]+(?:[\r\n]|\Z)' % re.escape(separator.encode())
    # One search for each line end, since a pattern that starts with a literal is far faster.
    ends = [end for end in (b"\n", b"\r") if end in text]
    return bool(re.match(empty, text)) or any(re.search(end + empty, text) for end in ends)
