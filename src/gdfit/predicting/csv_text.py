"""Writes CSV a column at a time. Arrow's own writer quotes every cell and guards no formula."""

from collections.abc import Container, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdfit.common.files import FORMULA, SIGNED_NUMBER
from gdfit.common.rows import Floats


def _text(cell: str) -> pa.Array:
    """As `pa.array([cell])`, which would spend a third of a second importing pandas."""
    data = cell.encode()
    ends = pa.py_buffer(np.array([0, len(data)], np.int32))
    return pa.StringArray.from_buffers(1, ends, pa.py_buffer(data))


def _bytes(cells: pa.Array) -> memoryview:
    """The text of all the cells, end to end, without a copy."""
    _, ends, data = cells.buffers()
    offsets = np.frombuffer(ends, np.int32)[cells.offset : cells.offset + len(cells) + 1]
    return memoryview(data or b"")[offsets[0] : offsets[-1]]


def numbers(values: Floats, decimal: str) -> pa.Array:
    """Each number as the shortest text that reads back exactly, and NaN as an empty cell."""
    present = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little"))
    floats = pa.Array.from_buffers(pa.float64(), len(values), [present, pa.py_buffer(values)])
    cells = floats.cast(pa.string())
    return cells if decimal == "." else pc.replace_substring(cells, ".", decimal)


def _escaped(cells: pa.Array, separator: str, numeric: bool) -> pa.Array:
    """With a ' before what a spreadsheet would run, and quotes around what it would split."""
    data = bytes(_bytes(cells))  # one search of all the text spares most columns the rest
    if not numeric and any(mark in data for mark in b"-=+@\t\r"):
        doubtful = pc.invert(pc.match_substring_regex(cells, SIGNED_NUMBER))
        formulas = pc.and_(pc.match_substring_regex(cells, FORMULA), doubtful)
        if formulas.true_count:
            cells = pc.if_else(formulas, pc.binary_replace_slice(cells, 0, 0, "'"), cells)
    # A spreadsheet may split at another separator than ours, so those are quoted too.
    if any(mark in data for mark in f'"\r\n\t;{separator}'.encode()):
        doubled = pc.replace_substring(cells, '"', '""')
        pattern = rf'(?s)^(.*["\r\n\t;\x{ord(separator):02x}].*)$'
        cells = pc.replace_substring_regex(doubled, pattern, r'"\1"')
    return cells


def lines(columns: Sequence[pa.Array], separator: str, numeric: Container[int] = ()) -> memoryview:
    """Columns of text as lines of CSV. Those at the positions `numeric` hold no formula."""
    if not len(columns[0]):
        return memoryview(b"")
    cells = [_escaped(column, separator, at in numeric) for at, column in enumerate(columns)]
    joined = pc.binary_join_element_wise(*cells, _text(separator)[0], null_handling="replace")
    return _bytes(pc.binary_join_element_wise(joined, _text("")[0], _text("\n")[0]))


def header(names: Sequence[str], separator: str) -> memoryview:
    """The names as one line of CSV."""
    return lines(list(map(_text, names)), separator)
