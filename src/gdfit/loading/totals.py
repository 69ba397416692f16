"""Sums of some columns for each of very many codes, such as the levels of a category."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Floats, Indices, Rows
from gdfit.model.families import Families
from gdfit.model.variables import Variable, name_of

MAX_TOTALS = 500_000_000  # 4 GB
_WAITING_ROWS = 250_000  # enough to repay going through a large table
_SUMS_A_VALUE = 4  # up to which summing into a fresh table costs less than adding each value


class Entry(NamedTuple):
    """A value for each row, and the column of the totals that it is added to."""

    column: int | Indices  # one for all rows, or each row's own, which is -1 for none
    values: Floats


def family_entries(families: Families, rows: Rows, weights: Floats) -> list[Entry]:
    """The weighted values of the terms that are not plain columns."""
    pairs = zip(families.families, families.cells(rows), strict=True)
    return [Entry(f.positions[cells], families.values(f, rows) * weights) for f, cells in pairs]


def check_totals(variable: Variable, levels: int, each: int) -> None:
    """Refuses a category whose totals would not fit in memory."""
    if levels * each > MAX_TOTALS:
        raise GdfitError(
            f"{name_of(variable)!r} has {levels:,} levels, and each needs {each:,} sums, which is "
            f"past the limit of {MAX_TOTALS:,} in all. Use fewer terms or folds"
        )


class Totals:
    """A table of sums, with a place for each column and code.

    The table may be far larger than a block. Then the entries of several blocks wait, and are
    added together.
    """

    def __init__(self, shape: tuple[int, int], codes: Indices, entries: list[Entry]) -> None:
        """Of rows with these codes. The shape is (columns, codes)."""
        self._shape, self._waiting = shape, [(codes.astype(np.intp), entries)]
        self._table: Floats | None = None
        if math.prod(shape) <= _SUMS_A_VALUE * len(codes) * len(entries):
            self._settle()

    def merge(self, other: Self) -> Self:
        """Adds other rows."""
        self._waiting += other._waiting
        if other._table is not None:
            self._settle()[:] += other._table
        if sum(len(codes) for codes, _ in self._waiting) >= min(self._shape[1], _WAITING_ROWS):
            self._settle()
        return self

    @property
    def table(self) -> Floats:
        """The sums, with shape (columns, codes)."""
        return self._settle()[:-1]

    def __getstate__(self) -> dict[str, Any]:
        """Only totals travel back from a Dask worker, never rows."""
        self._settle()
        return vars(self)

    def _settle(self) -> Floats:
        """Adds the entries that wait, and returns the table with a spare column for -1."""
        columns, size = self._shape
        if self._table is None:
            self._table = np.zeros((columns + 1, size))
        if not self._waiting:
            return self._table
        runs, entries = zip(*self._waiting, strict=True)
        codes, self._waiting = _joined(runs), []
        # A column at a time, so that its sums stay in the processor's cache.
        for alike in zip(*entries, strict=True):
            column, values = alike[0].column, _joined([entry.values for entry in alike])
            if not isinstance(column, int):
                cells = _joined([entry.column for entry in alike]) * size + codes
                np.add.at(self._table.reshape(-1), cells, values)
            elif size <= _SUMS_A_VALUE * len(codes):  # unlike `at`, this lets other threads run
                self._table[column] += np.bincount(codes, values, size)
            else:
                np.add.at(self._table[column], codes, values)
        return self._table


def _joined(runs: Sequence[Any]) -> Any:
    return runs[0] if len(runs) == 1 else np.concatenate(runs)
