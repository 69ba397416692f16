"""Shards whose columns come with types: tables in memory, and Parquet files."""

import copy
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from gdfit.common.errors import GdfitError
from gdfit.common.names import tidy
from gdfit.reading.cells.arrays import floats_of, strings_of
from gdfit.reading.cells.dates import SECONDS_A_DAY
from gdfit.reading.cells.forms import DATE, NUMBER, OTHER, Form
from gdfit.reading.formats.shard import Extent, Parsed, Request, Types
from gdfit.reading.formats.source import Source

BLOCK_CELLS = 2**19
PART_CELLS = 2**23
MIN_BLOCK_ROWS = 64


_FLOAT = pa.float64()
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def _stated_form(kind: pa.DataType) -> Form | None:
    """None for text, which is judged by its cells."""
    if pa.types.is_dictionary(kind):
        return None
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        return NUMBER
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return DATE
    is_text = "string" in str(kind) and not pa.types.is_nested(kind)
    if is_text or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return None
    return None if "uuid" in str(kind) else OTHER


def text_of(column: pa.Array) -> pa.Array:
    """A column of any type as text, with empty cells for nulls."""
    try:
        cells = None if isinstance(column, pa.ExtensionArray) else column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        cells = None
    if cells is None:
        return strings_of(["" if cell is None else str(cell) for cell in column.to_pylist()])
    return cells.fill_null(strings_of([""])[0]) if cells.null_count else cells


def _floats(column: pa.Array) -> pa.Array:
    if pa.types.is_decimal(column.type) or pa.types.is_float16(column.type):
        column = column.cast(pa.string())  # a direct cast can miss the nearest float
    return column.cast(_FLOAT, safe=False)


def _days(column: pa.Array) -> pa.Array:
    """Days since 1970-01-01 by the local clock; a time or a duration as days."""
    import pyarrow.compute as pc

    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    if getattr(column.type, "tz", None):
        column = pc.local_timestamp(column)
    ticks = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    a_day = strings_of([str(_TICKS_A_SECOND[column.type.unit] * SECONDS_A_DAY)]).cast(pa.float64())
    return pc.divide(_floats(ticks), a_day[0])


def parse_typed(columns: Sequence[pa.Array], count: int, request: Request) -> Parsed:
    """Numbers and dates as they are, where the plan wants those, and all else as text."""
    plain, numbers, texts = {}, [], {}
    for at, plan in request.columns.items():
        column = columns[request.positions[at]]
        if plan.reads == "number" and column.type == _FLOAT:
            plain[at] = NUMBER
            numbers.append(column)
            continue
        if pa.types.is_dictionary(column.type) and plan.reads != "text":
            column = column.dictionary_decode()
        form = _stated_form(column.type)
        if (form, plan.reads) in ((NUMBER, "number"), (DATE, "date")):
            plain[at] = NUMBER if form == NUMBER else DATE
            numbers.append(_floats(column) if form == NUMBER else _days(column))
        else:
            texts[at] = text_of(column)
    return Parsed([count], plain, floats_of(numbers, count), texts)


@dataclass(frozen=True)
class TypedPiece:
    """A run of rows as Arrow holds them."""

    batch: pa.RecordBatch
    extent: Extent
    following: int  # the shard's rows after these

    def _body(self, request: Request) -> pa.RecordBatch:
        return self.batch.slice(0, max(0, len(self.batch) + self.following - request.footer))

    def parse(self, request: Request) -> Parsed:
        body = self._body(request)
        return parse_typed(body.columns, len(body), request)

    def texts(self, request: Request) -> list[pa.Array]:
        return list(map(text_of, self._body(request).columns))


def _block_rows(width: int) -> int:
    return max(MIN_BLOCK_ROWS, BLOCK_CELLS // max(width, 1))


def types_of(table: pa.Table | pa.RecordBatch) -> Types:
    """What the types of a table's first rows, and pandas' notes on them, say of its columns."""
    schema = table.schema
    notes = json.loads((schema.metadata or {}).get(b"pandas", "{}"))
    categorical = {
        column.get("field_name")
        for column in notes.get("columns", [])
        if column.get("pandas_type") == "categorical"
    }
    forms, categories, quoted = {}, {}, set()
    for at, field in enumerate(schema):
        if pa.types.is_dictionary(field.type):
            # Other writers than pandas list the levels as they came, unless they say otherwise.
            declared = field.type.ordered or field.name in categorical
            categories[at] = _levels(table.column(at)) if declared else []
        elif field.name in categorical:  # Parquet keeps a categorical of numbers as numbers
            categories[at] = []
        elif form := _stated_form(field.type):
            forms[at] = form
        else:
            quoted.add(at)
    index = [at for at, name in enumerate(schema.names) if name in notes.get("index_columns", [])]
    has_numbers = any(form == NUMBER and at not in index for at, form in forms.items())
    has_floats = any(map(pa.types.is_floating, schema.types))
    return Types(
        forms,
        categories,
        frozenset(index),
        frozenset(quoted if has_numbers else ()),
        frozenset("." if has_floats else ""),
    )


def _levels(column: pa.Array | pa.ChunkedArray) -> list[str]:
    chunks = getattr(column, "chunks", [column])
    levels = (level for chunk in chunks for level in text_of(chunk.dictionary).to_pylist())
    return list(dict.fromkeys(map(tidy, levels)))


def head_of(batch: pa.RecordBatch | None, width: int) -> list[list[str]]:
    """A batch's cells as text, column by column."""
    if batch is None:
        return [[] for _ in range(width)]
    return [text_of(column).to_pylist() for column in batch.columns]


class TypedShard(ABC):
    """What tables in memory and Parquet files share."""

    separator = ""

    def __init__(self, name: str, schema: pa.Schema, rows: int) -> None:
        self.name, self.width = name, len(schema)
        self.size: int | None = rows
        self.header: list[str] | None = [
            "" if column.startswith("__index_level_") else column for column in schema.names
        ]
        self._rows = range(rows)  # of this part
        self._total = rows

    @property
    def load(self) -> float:
        return len(self._rows) * self.width / PART_CELLS

    @abstractmethod
    def _batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        """All rows, at most so many at a time."""

    def head(self, rows: int) -> list[list[str]]:
        return head_of(next(self._batches(rows), None), self.width)

    def pieces(self) -> Iterator[TypedPiece]:
        start = self._rows.start
        # Blocks of one size leave no stub at the end, so the last holds all the closing rows.
        blocks = max(1, round(len(self._rows) / _block_rows(self.width)))
        for batch in self._batches(max(1, -(-len(self._rows) // blocks))):
            rows, following = len(batch), self._total - start - len(batch)
            share = rows / _block_rows(self.width)
            yield TypedPiece(
                batch, Extent(start, rows, share, rows, not start, not following), following
            )
            start += rows

    def place(self, start: int, row: int, request: Request) -> str:
        return f"{self.name}, row {start + row + 1}"

    def parts(self, carefully: bool) -> list[Self]:
        return [self]

    def count(self, request: Request) -> int:
        return max(0, min(self._rows.stop, self._total - request.footer) - self._rows.start)


class MemoryShard(TypedShard):
    """A table in memory: a data frame, or a file that pandas has read."""

    def __init__(self, name: str, table: pa.Table, description: str = "") -> None:
        super().__init__(name, table.schema, len(table))
        self.description = description
        self.types = types_of(table)
        self._table = table

    def _batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        for start in range(0, len(self._table), rows):
            yield from self._table.slice(start, rows).combine_chunks().to_batches()


class ParquetShard(TypedShard):
    """A Parquet file, or some of its row groups."""

    description = "Parquet"

    def __init__(self, source: Source) -> None:
        self._source = source
        self.name = source.name
        with self._open() as file:
            schema, groups = file.schema_arrow, range(file.num_row_groups)
            self._groups = {group: file.metadata.row_group(group).num_rows for group in groups}
        super().__init__(source.name, schema, sum(self._groups.values()))
        self._schema = schema

    @property
    def types(self) -> Types:
        first = next(self._batches(1), None)
        if first is None:
            return types_of(self._schema.empty_table())
        return types_of(first.replace_schema_metadata(self._schema.metadata))

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import pyarrow.parquet as pq

        source = self._source
        content = pa.BufferReader(source.start(-1)) if source.packing else source.content
        try:
            # Unbuffered, Arrow would hold whole row groups, which can be gigabytes.
            with pq.ParquetFile(content, pre_buffer=False, buffer_size=2**16) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            message = f"{self.name} is a damaged Parquet file ({error}); copy it again"
            raise GdfitError(message) from None

    def _batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        with self._open() as file:
            is_large = len(self._rows) * self.width >= BLOCK_CELLS
            if self._groups:
                yield from file.iter_batches(rows, list(self._groups), use_threads=is_large)

    def parts(self, carefully: bool) -> list[Self]:
        parts: list[Self] = []
        row = 0
        for group, rows in self._groups.items():
            if not parts or parts[-1].load >= 1:
                parts.append(copy.copy(self))
                parts[-1]._rows, parts[-1]._groups = range(row, row), {}
            row += rows
            parts[-1]._groups[group] = rows
            parts[-1]._rows = range(parts[-1]._rows.start, row)
        return parts
