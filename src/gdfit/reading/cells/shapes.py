"""Reads a column of text at NumPy's speed, through the shapes of its cells.

A cell's shape is its text with the digits turned into ones: `$4,250.75` has the shape `$1,111.11`.
A million numbers have a few dozen shapes. Plain Python says what each shape means, and array
operations then apply that to all the cells.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from gdfit.common.rows import Flags, Floats, Indices
from gdfit.reading.cells.arrays import Bytes, arrow_of, bytes_of, encoded, floats_of, strings_from
from gdfit.reading.cells.dates import Order, days_in_text
from gdfit.reading.cells.forms import Form, Notation, form_of

_POINT_FOR_COMMA = bytes.maketrans(b",", b".")


class Shapes:
    """A column's cells, sorted into shapes."""

    def __init__(self, cells: pa.Array) -> None:
        offsets, self._data = bytes_of(cells)
        self._cells, self._starts = cells, offsets[:-1]
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(_shaped(self._data, self._starts))]
        shapes, codes = encoded(pa.Array.from_buffers(pa.string(), len(cells), buffers))
        self._shapes: list[str] = shapes.to_pylist()
        self._codes = codes.astype(np.intp)  # each cell's index among those
        self._forms = list(map(form_of, self._shapes))

    def count(self, weights: Indices | None = None) -> Counter[Form]:
        """How many cells have each form. `weights` says how often each cell occurs."""
        forms: Counter[Form] = Counter()
        counts = np.bincount(self._codes, weights, len(self._forms)).tolist()
        for form, count in zip(self._forms, counts, strict=True):
            forms[form] += int(count)
        return forms

    def where(self, test: Callable[[Form], object]) -> Flags | None:
        """Which cells have a form that passes the test; None if none has."""
        passed = [bool(test(form)) for form in self._forms]
        return np.array(passed)[self._codes] if any(passed) else None

    def numbers(self, notation: Notation) -> Floats:
        """The cells' values; NaN for all that are no numbers in this notation.

        Most shapes become plain numbers, which Arrow converts, once the bytes that no number has
        are sifted out. The few others, such as (1,200) and 50 m2, are converted in Python.
        """
        found = np.array([_sifting(shape, notation) for shape in self._shapes], np.int32)
        sizes, is_number, is_plain = found.reshape(-1, 3).T
        sifted = strings_from(
            sizes.take(self._codes),
            _sifted(self._data.tobytes(), notation),
            None if is_plain.all() else is_plain.take(self._codes) == 1,
        )
        values: Floats = floats_of([sifted.cast(pa.float64())], len(sifted))[0]
        if (is_number != is_plain).any():
            others = np.flatnonzero((is_number != is_plain).take(self._codes))
            cells, codes = encoded(self._cells.take(arrow_of(others)))
            converted = np.array([float(notation.plainly(cell)) for cell in cells.to_pylist()])
            values[others] = converted[codes]
        return values

    def days(self, order: Order) -> Floats:
        """Days since 1970-01-01 in local time; NaN for all cells that are no dates."""
        return days_in_text(self._data, self._starts, self._shapes, self._codes, order)


def count_forms(cells: Sequence[str]) -> Counter[Form]:
    """As `Shapes.count`, for a few cells and without Arrow."""
    data = np.frombuffer("\0".join(cells).encode(errors="replace"), np.uint8)
    shapes = _shaped(data, np.zeros(1, int)).tobytes().decode().split("\0") if cells else []
    forms: Counter[Form] = Counter()
    for shape, count in Counter(shapes).items():
        forms[form_of(shape)] += count
    return forms


def _shaped(data: Bytes, starts: Indices) -> Bytes:
    """The shapes of cells that lie end to end, from these offsets.

    The digits that bear on the meaning stay: the 0 of 012 and of 0,123, and the 2 of m2.
    """
    value = data - np.uint8(ord("0"))  # wraps around, so only digits are under 10
    before = np.empty(len(data) + 1, np.uint8)
    before[1:] = data
    before[starts] = 0
    before = before[:-1]
    leading_zero = (value == 0) & (before - np.uint8(ord("0")) > 9)
    changed = (value <= 9) & ~leading_zero & (before < ord("A"))
    # A product with the flags, since np.where is several times slower on bytes.
    shaped: Bytes = data - (value - np.uint8(1)) * changed.view(np.uint8)
    return shaped


@lru_cache(2**14)
def _sifting(shape: str, notation: Notation) -> tuple[int, bool, bool]:
    """A shape's length once sifted, whether it is a number, and whether it is then a plain one."""
    sifted, is_number = _sifted(shape.encode(), notation), notation.reads(form_of(shape))
    return len(sifted), is_number, is_number and sifted == notation.plainly(shape).encode()


def _sifted(data: bytes, notation: Notation) -> bytes:
    """Without the bytes that no plain number has, and with a point as the decimal mark."""
    exponent = "" if notation.unit else "eE+"  # in a unit, an e is just a letter
    kept = f"0123456789-{notation.decimal}{exponent}".encode()
    return data.translate(_POINT_FOR_COMMA, bytes(range(256)).translate(None, kept))
