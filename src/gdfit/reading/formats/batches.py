"""Shards that Arrow hands over in batches of rows: tables in memory, and Parquet files."""

import copy
import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import pyarrow as pa

from gdfit.common.errors import GdfitError
from gdfit.reading.formats.shard import Parsed, Piece, Shard, Types
from gdfit.reading.formats.source import Source
from gdfit.reading.formats.typed import cells_of_batch, parse_typed, types_of
from gdfit.reading.plan import Plan

BLOCK_CELLS = 2**19
PART_CELLS = 2**23
MIN_BLOCK_ROWS = 64
_BUFFER_BYTES = 2**16  # with no buffer, Arrow would hold whole row groups, which can be gigabytes


class BatchShard(Shard):
    """A shard whose rows are counted, and whose columns have types."""

    def __init__(self, name: str, schema: pa.Schema, rows: int) -> None:
        self.name, self.width = name, len(schema)
        self.header = ["" if n.startswith("__index_level_") else n for n in schema.names]
        self._total = rows
        self._rows = range(rows)  # fewer, once it is split

    @abstractmethod
    def _batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        """All rows, at most so many at a time."""

    def size(self) -> int:
        return self._total

    def head(self, rows: int) -> list[list[str]]:
        first = next(self._batches(rows), None)
        return [[] for _ in range(self.width)] if first is None else cells_of_batch(first)

    def pieces(self) -> Iterator[Piece]:
        full = max(MIN_BLOCK_ROWS, BLOCK_CELLS // max(self.width, 1))
        count = max(1, round(len(self._rows) / full))  # of pieces that are all the same size
        start = self._rows.start
        for batch in self._batches(max(1, math.ceil(len(self._rows) / count))):
            rows = len(batch)
            yield Piece(
                self, batch, start, rows, rows / full, start == 0, start + rows == self._total
            )
            start += rows

    def parse(self, piece: Piece, plan: Plan) -> Parsed:
        above_footer = self._total - plan.footer_of(self.index) - piece.start
        return parse_typed(piece.content.slice(0, max(0, above_footer)), piece, plan)

    def place(self, start: int, row: int, plan: Plan) -> str:
        return f"{self.name}, row {start + row + 1}"

    def load(self) -> float:
        return len(self._rows) * self.width / PART_CELLS

    def count(self, plan: Plan) -> int:
        stop = min(self._rows.stop, self._total - plan.footer_of(self.index))
        return max(0, stop - self._rows.start)


class MemoryShard(BatchShard):
    """A table in memory: a data frame, or a file that pandas has read."""

    def __init__(self, name: str, table: pa.Table, description: str = "") -> None:
        super().__init__(name, table.schema, len(table))
        self._table, self.description = table, description

    def types(self) -> Types:
        return types_of(self._table)

    def _batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        for start in range(0, len(self._table), rows):
            yield from self._table.slice(start, rows).combine_chunks().to_batches()


class ParquetShard(BatchShard):
    """A Parquet file, or some of its row groups."""

    description = "Parquet"

    def __init__(self, source: Source) -> None:
        self._source = source
        with self._open() as file:
            self._schema, groups = file.schema_arrow, range(file.num_row_groups)
            self._groups = {group: file.metadata.row_group(group).num_rows for group in groups}
        super().__init__(source.name, self._schema, sum(self._groups.values()))

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import pyarrow.parquet as pq

        source = self._source
        content = pa.BufferReader(source.read()) if source.packing else source.content
        try:
            with pq.ParquetFile(content, pre_buffer=False, buffer_size=_BUFFER_BYTES) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            message = f"{source.name} is a damaged Parquet file ({error}); copy it again"
            raise GdfitError(message) from None

    def types(self) -> Types:
        first = next(self._batches(1), None)  # it has the levels of the categories
        if first is None:
            return types_of(self._schema.empty_table())
        return types_of(first.replace_schema_metadata(self._schema.metadata))

    def _batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        with self._open() as file:
            is_large = len(self._rows) * self.width >= BLOCK_CELLS
            if self._groups:
                yield from file.iter_batches(rows, list(self._groups), use_threads=is_large)

    def split(self, carefully: bool) -> list[Self]:
        shards: list[Self] = []
        row = 0
        for group, rows in self._groups.items():
            if not shards or shards[-1].load() >= 1:
                shards.append(copy.copy(self))
                shards[-1]._rows, shards[-1]._groups = range(row, row), {}
            row += rows
            shards[-1]._groups[group] = rows
            shards[-1]._rows = range(shards[-1]._rows.start, row)
        return shards
