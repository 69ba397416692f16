"""What every format offers: shards, which come in pieces, which parse into columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

import pyarrow as pa

from gdfit.common.rows import Floats
from gdfit.reading.cells.forms import Form
from gdfit.reading.plan import ColumnPlan

# The first plan is made from the first rows: this many, or fewer in a wide table.
HEAD_ROWS = 2000
_HEAD_CELLS = 50_000
_MIN_HEAD_ROWS = 50


def head_rows(width: int) -> int:
    """How many rows the first plan is made from."""
    return max(_MIN_HEAD_ROWS, min(HEAD_ROWS, _HEAD_CELLS // max(width, 1)))


class Misjudged(Exception):
    """A shard is not as its start suggested, so the table must be opened again, thoroughly."""


@dataclass(frozen=True)
class Request:
    """What to parse. Columns go by their positions in the table."""

    columns: dict[int, ColumnPlan]
    positions: Sequence[int]  # of each of the table's columns in the shard
    gaps: tuple[str, ...] = ("",)
    decimal: str = "."  # the mark in the plain columns
    keeps_empty_rows: bool = False
    footer: int = 0  # closing rows to leave out, if the piece ends its shard


@dataclass
class Parsed:
    """The requested columns of some pieces: as numbers where those are plain, else as text."""

    counts: list[int]  # the rows of each piece
    plain: dict[int, Form]  # the columns of `numbers`, each with the form of its cells
    numbers: Floats  # shape (columns, rows); NaN for a gap
    texts: dict[int, pa.Array]
    skipped: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)  # one for each misfit line; the first in words
    # For each piece, the rows from a label such as "Total" to its end.
    labelled: list[int] = field(default_factory=lambda: [0])

    @property
    def count(self) -> int:
        """The rows of all the pieces."""
        return int(self.numbers.shape[1])


class Extent(NamedTuple):
    """Where a piece lies in its shard, and how large it is."""

    start: int  # in the units of the shard's size, as `size` is
    size: int
    share: float  # of a full block
    rows: float  # an estimate
    is_first: bool
    is_last: bool


class Piece(Protocol):
    """A run of one shard's rows, read but not parsed."""

    @property
    def extent(self) -> Extent:
        """Where it lies in its shard."""

    def parse(self, request: Request) -> Parsed:
        """The requested columns."""

    def texts(self, request: Request) -> list[pa.Array]:
        """All of the shard's columns, as they were written."""


class Shard(Protocol):
    """One file of a table, or a frame."""

    @property
    def name(self) -> str:
        """As messages call it."""

    @property
    def header(self) -> list[str] | None:
        """The names of its columns as they are written."""

    @property
    def width(self) -> int:
        """The count of its columns."""

    @property
    def size(self) -> int | None:
        """In bytes or rows, if that is known without reading it."""

    @property
    def load(self) -> float:
        """The work of reading it, as a share of a full part."""

    @property
    def separator(self) -> str:
        """Empty for a format whose columns have types."""

    @property
    def description(self) -> str:
        """How it is written, in a few words."""

    @property
    def types(self) -> "Types":
        """What the format itself states about the columns."""

    def head(self, rows: int) -> list[list[str]]:
        """The first cells of each column."""

    def pieces(self) -> Iterator[Piece]:
        """All rows, in order."""

    def place(self, start: int, row: int, request: Request) -> str:
        """Where a row of the piece at `start` stands, such as "file.csv, line 13"."""

    def parts(self, carefully: bool) -> Iterable[Self]:
        """Runs of rows that another machine can read on its own. Unless `carefully`, which reads
        the whole shard, a cut may fall inside a quoted cell."""

    def count(self, request: Request) -> int | None:
        """The likely count of rows, found without parsing. None if the part ends inside a cell."""


@dataclass(frozen=True)
class Types:
    """What a format states about its columns, by position."""

    forms: dict[int, Form] = field(default_factory=dict)  # of those that hold no text
    categories: dict[int, list[str]] = field(default_factory=dict)  # with their order, if any
    index: frozenset[int] = frozenset()  # where pandas stored its index
    quoted: frozenset[int] = frozenset()  # text, in a table that has real numbers too
    # Whoever made floats of its other columns read decimal points, and so left 1,234 as text.
    marks: frozenset[str] = frozenset()
