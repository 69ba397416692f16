"""Shards whose columns come with types: Parquet files and data frames."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Category, Rows
from gdfit.reading.cells import Kind, Notation
from gdfit.reading.shard import Parsed, Request, category_of, floats_of, head_rows

BLOCK_CELLS = 2**19
PART_CELLS = 2**23


def _declared_kind(column: pa.DataType) -> Kind | None:
    if pa.types.is_dictionary(column):
        return "category"
    if pa.types.is_temporal(column):
        return "dates"
    if pa.types.is_nested(column) or "binary" in str(column) or "extension" in str(column):
        return "neither numbers nor text"
    return "number" if _is_number(column) else None


def _is_number(column: pa.DataType) -> bool:
    return any(test(column) for test in (pa.types.is_floating, pa.types.is_integer))


def _text(column: pa.Array) -> pa.Array:
    try:
        return column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        cells = [None if cell is None else str(cell) for cell in column.to_pylist()]
        return pa.array(cells, pa.string())


def _cells(column: pa.Array) -> list[str]:
    return [cell or "" for cell in _text(column).to_pylist()]


def _floats(column: pa.Array) -> pa.Array:
    if _is_number(column.type):
        return column if column.type == pa.float64() else column.cast(pa.float64(), safe=False)
    return pa.array(Notation().numbers(_cells(column)), pa.float64())


def _category(column: pa.Array) -> Category:
    coded = _text(column).dictionary_encode(null_encoding="encode")
    return category_of(_cells(coded.dictionary), np.from_dlpack(coded.indices))


@dataclass(frozen=True)
class TypedPiece:
    name: str
    first_row: int
    batch: pa.RecordBatch

    @property
    def size(self) -> int:
        return len(self.batch)

    def parse(self, request: Request) -> Parsed:
        columns = self.batch.columns
        rows = Rows(
            list(request.numbers),
            floats_of([_floats(columns[at]) for at in request.numbers.values()], self.size),
            {name: _category(columns[at]) for name, at in request.categories.items()},
        )
        return Parsed(rows, self._locate, lambda: list(map(_text, columns)))

    def _locate(self, row: int, position: int) -> tuple[str, str]:
        (text,) = _cells(self.batch.column(position).slice(row, 1))
        return f"{self.name}, row {self.first_row + row + 1}", text


class TypedShard(ABC):
    dialect = (",", ".")
    description = ""
    first_row = 0

    def __init__(self, name: str, schema: pa.Schema, rows: int, wanted_rows: int) -> None:
        self.name = name
        self.size: int | None = rows
        # pandas stores its index as a last column, which must not become the target.
        self.header: list[str] | None = [
            "" if field.startswith("__index_level_") else field for field in schema.names
        ]
        kinds = map(_declared_kind, schema.types)
        self.declared = {column: kind for column, kind in enumerate(kinds) if kind}
        first = next(self._batches(head_rows(len(schema), wanted_rows)), None)
        self.head = list(map(_cells, first.columns)) if first else [[] for _ in schema]
        self.block_rows = max(1, BLOCK_CELLS // max(len(schema), 1))

    @abstractmethod
    def _batches(self, rows: int) -> Iterator[pa.RecordBatch]: ...

    def pieces(self) -> Iterator[TypedPiece]:
        row = self.first_row
        for batch in self._batches(self.block_rows):
            yield TypedPiece(self.name, row, batch)
            row += len(batch)

    def parts(self) -> list[Self]:
        return [self]


class ParquetShard(TypedShard):
    description = "Parquet"

    def __init__(self, name: str, path: Path, wanted_rows: int) -> None:
        self.name, self.path = name, path
        try:
            with pq.ParquetFile(path) as file:
                schema, groups = file.schema_arrow, range(file.num_row_groups)
                self.groups = {group: file.metadata.row_group(group).num_rows for group in groups}
        except (pa.ArrowException, OSError) as error:
            raise self._damaged(error) from None
        super().__init__(name, schema, sum(self.groups.values()), wanted_rows)

    def _damaged(self, error: Exception) -> GdfitError:
        return GdfitError(f"{self.name} is a damaged Parquet file ({error}); copy it again")

    def _batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        try:
            # Unbuffered, Arrow would hold whole row groups, which can be gigabytes.
            with pq.ParquetFile(self.path, pre_buffer=False, buffer_size=2**16) as file:
                yield from file.iter_batches(rows, list(self.groups)) if self.groups else ()
        except (pa.ArrowException, OSError) as error:
            raise self._damaged(error) from None

    def parts(self) -> list[Self]:
        parts: list[Self] = []
        row = 0
        for group, rows in self.groups.items():
            if (
                not parts
                or row - parts[-1].first_row >= self.block_rows * PART_CELLS // BLOCK_CELLS
            ):
                parts.append(copy.copy(self))
                parts[-1].first_row, parts[-1].groups = row, {}
            parts[-1].groups[group] = rows
            row += rows
        return parts


class FrameShard(TypedShard):
    """A pandas DataFrame, or any frame with Arrow's stream interface, such as polars'."""

    def __init__(self, frame: Any, wanted_rows: int) -> None:
        if hasattr(frame, "iloc") and hasattr(frame, "columns"):
            columns = [
                # An object column can mix types, which Arrow refuses. Its text is read as a file's.
                pa.array(column.astype("string") if column.dtype == object else column)
                for _, column in frame.items()
            ]
            self.table = pa.table(columns, names=list(map(str, frame.columns)))
        elif hasattr(frame, "__arrow_c_stream__"):
            self.table = pa.table(frame)
        else:
            raise GdfitError(f"expected a path or a data frame, not {type(frame).__name__}")
        super().__init__("the frame", self.table.schema, len(self.table), wanted_rows)

    def _batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        for start in range(0, len(self.table), rows):
            yield from self.table.slice(start, rows).combine_chunks().to_batches()
