"""Reads a column of text at NumPy's speed, through the shapes of its cells.

A cell's shape is its text with the digits turned into ones: `$4,250.75` has the shape `$1,111.11`.
A million numbers have a few dozen shapes. Plain Python says what each shape means, and array
operations then apply that to all the cells.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from gdfit.common.rows import Flags, Floats, Indices
from gdfit.reading.cells.arrays import Bytes, arrow_of, bytes_of, floats_of, strings_from
from gdfit.reading.cells.dates import (
    CENTURY_PIVOT,
    COMPACT_YEARS,
    MONTHS,
    ORDERS,
    SECONDS_A_DAY,
    Order,
    date_in,
    days_of,
)
from gdfit.reading.cells.forms import (
    Form,
    Notation,
    form_of,
)

_POINT_FOR_COMMA = bytes.maketrans(b",", b".")


def _shaped(data: Bytes, starts: Indices) -> Bytes:
    """Keeps the digits that bear on the meaning: the 0 of 012 and of 0,123, and the 2 of m2."""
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


def count_forms(cells: Sequence[str]) -> Counter[Form]:
    """The forms of a few cells, without the cost of importing Arrow's kernels."""
    data = np.frombuffer("\0".join(cells).encode(errors="replace"), np.uint8)
    shapes = _shaped(data, np.zeros(1, int)).tobytes().decode().split("\0") if cells else []
    forms: Counter[Form] = Counter()
    for shape, count in Counter(shapes).items():
        forms[form_of(shape)] += count
    return forms


@lru_cache(2**8)
def _chaff(notation: Notation) -> bytes:
    exponent = "" if notation.unit else "eE+"  # in a unit, an e is just a letter
    return bytes(set(range(256)) - set(f"0123456789-{notation.decimal}{exponent}".encode()))


def _sifted(data: bytes, notation: Notation) -> bytes:
    """Without the bytes that no number has. For most shapes that leaves just the number."""
    return data.translate(_POINT_FOR_COMMA, _chaff(notation))


@lru_cache(2**14)
def _can_be_sifted(shape: str, notation: Notation) -> bool:
    return _sifted(shape.encode(), notation) == notation.plainly(shape).encode()


class Shapes:
    """A column's cells, sorted into shapes."""

    def __init__(self, cells: pa.Array) -> None:
        offsets, self._data = bytes_of(cells)
        self._cells, self._starts = cells, offsets[:-1]
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(_shaped(self._data, self._starts))]
        coded = pa.Array.from_buffers(pa.string(), len(cells), buffers).dictionary_encode()
        self._shapes: list[str] = coded.dictionary.to_pylist()
        self._codes = np.from_dlpack(coded.indices).astype(np.intp)
        self._forms = list(map(form_of, self._shapes))

    def count(self, weights: Indices | None = None) -> Counter[Form]:
        """How many cells have each form. `weights` says how often each cell occurs."""
        forms: Counter[Form] = Counter()
        counts = np.bincount(self._codes, weights, len(self._forms)).tolist()
        for form, count in zip(self._forms, counts, strict=True):
            forms[form] += int(count)
        return forms

    def where(self, test: Callable[[Form], object]) -> Flags:
        """Which cells have a form that passes the test."""
        passed = np.array([bool(test(form)) for form in self._forms], bool)
        return passed[self._codes] if passed.any() else np.zeros(len(self._codes), bool)

    def numbers(self, notation: Notation) -> Floats:
        """The cells' values; NaN for all that are no numbers in this notation."""
        readable = np.array([notation.reads(form) for form in self._forms], bool)
        sifted = readable.copy()
        for at in np.flatnonzero(readable):
            sifted[at] = _can_be_sifted(self._shapes[at], notation)
        sizes = [len(_sifted(shape.encode(), notation)) for shape in self._shapes]
        plain = strings_from(
            np.array(sizes, np.int32).take(self._codes),
            _sifted(self._data.tobytes(), notation),
            None if sifted.all() else sifted.take(self._codes),
        )
        values: Floats = floats_of([plain.cast(pa.float64())], len(plain))[0]
        if (sifted != readable).any():  # such as (1,200) and 50 m2
            rest = np.flatnonzero((sifted != readable).take(self._codes))
            coded = self._cells.take(arrow_of(rest)).dictionary_encode()
            found = [float(notation.plainly(cell)) for cell in coded.dictionary.to_pylist()]
            values[rest] = np.array(found)[np.from_dlpack(coded.indices).astype(np.intp)]
        return values

    def days(self, order: Order) -> Floats:
        """Days since 1970-01-01 in local time; NaN for all cells that are no dates."""
        matches = list(map(date_in, self._shapes))
        groups = [_date_groups(match, order) for match in matches]

        def by_cell(values: Sequence[object]) -> Indices:
            return np.array(values, np.int64)[self._codes]

        def length(name: str) -> Indices:
            return by_cell([len(found[name][1]) if name in found else 0 for found in groups])

        def field(name: str, default: int) -> Indices:
            starts = self._starts + by_cell([found.get(name, (0, ""))[0] for found in groups])
            lengths = length(name)
            values = np.where(lengths > 0, 0, default)
            for place in range(lengths.max(initial=0)):
                digit = self._data.take(starts + place, mode="clip").astype(np.int64) - ord("0")
                values = np.where(place < lengths, 10 * values + digit, values)
            return values

        fields = {name: field(name, default) for name, default in _DEFAULT_FIELDS.items()}
        year, hour = fields["year"], fields["hour"]
        century = np.where(year < CENTURY_PIVOT, 2000, 1900)
        fields["year"] = np.where(length("year") == 2, year + century, year)
        named = by_cell([_month_named(found) for found in groups])
        fields["month"] = np.where(named > 0, named, fields["month"])
        half = by_cell([_HALVES[found.get("half", (0, ""))[1].lower()] for found in groups])
        fields["hour"] = np.where(half >= 0, hour % 12 + half, hour)
        days = days_of(fields) + field("fraction", 0) / 10.0 ** length("fraction") / SECONDS_A_DAY

        unlikely = (year < COMPACT_YEARS[0]) | (year > COMPACT_YEARS[1])
        compact = by_cell(["compact" in found for found in groups]) == 1
        undated = by_cell([not found for found in groups]) == 1
        return np.where(undated | (compact & unlikely), np.nan, days)


# A time alone is on day 0, and a month alone is its first day.
_DEFAULT_FIELDS = {"year": 1970, "month": 1, "day": 1, "hour": 0, "minute": 0, "second": 0}
_HALVES = {"": -1, "a": 0, "p": 12}


def _date_groups(match: re.Match[str] | None, order: Order) -> dict[str, tuple[int, str]]:
    """The byte at which each field of a date starts, and its shape."""
    if not match:
        return {}
    meaning = dict(zip(("first", "middle", "last"), ORDERS[order], strict=True))
    return {
        meaning.get(name, name): (len(match.string[: match.start(name)].encode()), text)
        for name, text in match.groupdict().items()
        if text is not None
    }


def _month_named(groups: dict[str, tuple[int, str]]) -> int:
    return MONTHS.index(groups["name"][1].lower()) + 1 if "name" in groups else 0
