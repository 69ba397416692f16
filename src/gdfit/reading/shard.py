"""What every format offers: shards, which come in pieces, which parse into blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from gdfit.common.errors import GdfitError
from gdfit.common.names import tidy
from gdfit.common.rows import Category, Floats, Rows
from gdfit.reading.cells import Kind

# Kinds of column are judged on the first rows: this many, or fewer in a wide table.
HEAD_ROWS = 2000
_HEAD_CELLS = 200_000


def head_rows(width: int, wanted: int) -> int:
    return max(50, min(wanted, _HEAD_CELLS // max(width, 1)))


@dataclass(frozen=True)
class Request:
    """The columns to parse: each name with its position in the shard."""

    numbers: dict[str, int]
    categories: dict[str, int]
    order: Sequence[int] = ()  # the positions of all the table's columns


@dataclass(frozen=True)
class Parsed:
    """A piece before its checks. NaN and the level "" are missing; infinity is a bad cell."""

    rows: Rows
    locate: Callable[[int, int], tuple[str, str]]  # row, position -> its place, its text
    texts: Callable[[], list[pa.Array]]  # every column, as it was written
    fault: GdfitError | None = None  # what ended the rows early


class Piece(Protocol):
    def parse(self, request: Request) -> Parsed: ...

    @property
    def size(self) -> int:
        """In the units of the shard's size."""


class Shard(Protocol):
    name: str
    header: list[str] | None
    head: list[list[str]]  # the first cells of each column
    declared: dict[int, Kind]  # kinds that the format itself states
    size: int | None
    dialect: tuple[str, str]  # the separator and decimal mark in which to write its rows

    @property
    def description(self) -> str: ...

    def pieces(self) -> Iterator[Piece]: ...

    def parts(self) -> Sequence["Shard"]:
        """Runs of rows that another machine can read on its own."""


def floats_of(columns: Sequence[pa.Array], rows: int) -> Floats:
    """Arrow's float columns as one array. Unlike `to_numpy`, this does not import pandas."""
    if not columns or not rows:
        return np.empty((len(columns), rows))
    batch = pa.RecordBatch.from_arrays(columns, names=[""] * len(columns))
    return np.asarray(batch.to_tensor(null_to_nan=True, row_major=False)).T


def category_of(spellings: Sequence[str], codes: ArrayLike) -> Category:
    tidied = Category(list(map(tidy, spellings)), np.asarray(codes, np.int32))
    levels = sorted(set(tidied.levels))
    return Category(levels, tidied.recoded(levels))


def category_of_cells(cells: Sequence[str]) -> Category:
    codes: dict[str, int] = {}
    coded = [codes.setdefault(cell, len(codes)) for cell in cells]
    return category_of(list(codes), coded)
