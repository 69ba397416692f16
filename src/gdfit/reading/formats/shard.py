"""What every format offers: a shard comes in pieces, and a piece parses into columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import pyarrow as pa

from gdfit.common.rows import Floats
from gdfit.reading.cells.forms import Form
from gdfit.reading.formats.source import Source
from gdfit.reading.plan import ColumnPlan, Plan

T = TypeVar("T")

FULL = 0.6  # of a block or a part; those of a large shard are a little under or over 1


class Misjudged(Exception):
    """A shard is not as its start suggested, so the table must be opened again, thoroughly."""


class Types(NamedTuple):
    """What a format with types, such as Parquet, states about its columns, by position."""

    forms: Mapping[int, Form] = {}  # of the columns that hold no text
    categories: Mapping[int, list[str]] = {}  # with their levels, if those have an order
    stored_index: frozenset[int] = frozenset()  # pandas' row labels
    quoted: frozenset[int] = frozenset()  # text, in a table that has real numbers too
    # "." if some column holds floats: whoever made those read points, and left 1,234 as text.
    decimal_marks: frozenset[str] = frozenset()


class Piece(NamedTuple):
    """A run of one shard's rows, read but not parsed."""

    shard: "Shard"
    content: Any  # bytes of text, or an Arrow batch
    start: int  # the offset in that text, or the row
    size: int  # in bytes
    share: float  # of a full block
    is_first: bool
    is_last: bool


class Origin(NamedTuple):
    """A piece that has been parsed: how many rows it gave, and what else it held."""

    piece: Piece
    rows: int
    skipped: Mapping[str, int] = {}  # lines that are no rows, by what the output calls them
    labelled: int = 0  # the rows from a label such as "Total" to the end of the shard
    misfits: int = 0  # lines of another width than the table's
    first_misfit: str = ""  # as a sentence


class Parsed(NamedTuple):
    """The columns of some pieces, by position: as numbers where those are plain, else as text."""

    plain: dict[int, Form]  # the columns of `numbers` in order, each with the form of its cells
    numbers: Floats  # shape (columns, rows); NaN for a gap
    texts: dict[int, pa.Array]
    origins: Sequence[Origin] = ()

    @property
    def rows(self) -> int:
        """The count of rows."""
        return int(self.numbers.shape[1])

    @property
    def share(self) -> float:
        """Of a full block."""
        return sum(origin.piece.share for origin in self.origins)

    def locate(self, row: int) -> tuple[Piece, int]:
        """The piece that gave a row, and which of that piece's rows it is."""
        for origin in self.origins:
            if row < origin.rows:
                return origin.piece, row
            row -= origin.rows
        raise IndexError(row)


class Shard(ABC):
    """One file of a table, a part of one, or a frame."""

    name: str  # as messages call it
    header: list[str] | None
    width: int
    description: str  # how it is written, in a few words
    separator = ""  # none, in a format whose columns have types

    # Its place in its table, which `open_table` fills in.
    index = 0
    partition: Sequence[str] = ()  # the values of the table's first columns, from folder names
    positions: Sequence[int] = ()  # of each of the table's columns among its own; -1 for those

    def own_columns(self, plan: Plan) -> dict[int, ColumnPlan]:
        """The plan's columns, less those that come from the names of its folders."""
        if not self.partition:
            return plan.columns
        return {at: column for at, column in plan.columns.items() if at >= len(self.partition)}

    def twin(self, source: Source, start: bytes) -> Self | None:
        """The next file, which starts with these bytes, as a shard that is laid out like this one.

        That spares thousands of small files a look each. None if the file needs its own.
        """
        return None

    def types(self) -> Types:
        """What the format itself states about the columns."""
        return Types()

    @abstractmethod
    def size(self) -> int | None:
        """The sum of its pieces' sizes, if that is known without reading it."""

    @abstractmethod
    def head(self, rows: int) -> list[list[str]]:
        """The first cells of each column."""

    @abstractmethod
    def pieces(self) -> Iterator[Piece]:
        """All rows, in order."""

    @abstractmethod
    def parse(self, piece: Piece, plan: Plan) -> Parsed:
        """The columns that the plan asks for."""

    @abstractmethod
    def place(self, start: int, row: int, plan: Plan) -> str:
        """Where a row of the piece at `start` stands, such as "file.csv, line 13"."""

    # The rest is for a cluster.

    @abstractmethod
    def load(self) -> float:
        """The work of reading it, as a share of what one task should do."""

    def split(self, carefully: bool) -> list[Self]:
        """Itself as smaller shards, which workers can read on their own.

        Text may be split inside a quoted cell, unless it is done `carefully`, by reading it all.
        """
        return [self]

    @abstractmethod
    def count(self, plan: Plan) -> int | None:
        """The likely count of rows, found without parsing. None if it was split inside a cell."""


def gathered(items: Iterable[T], size: Callable[[T], float], enough: float) -> Iterator[list[T]]:
    """The items in order, in lists whose sizes add up to `enough`, but for the last."""
    found: list[T] = []
    total = 0.0
    for item in items:
        found.append(item)
        total += size(item)
        if total >= enough:
            yield found
            found, total = [], 0
    if found:
        yield found
