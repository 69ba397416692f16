"""Shards that Arrow hands over in batches of rows: tables in memory, and Parquet files."""

import copy
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import pyarrow as pa

from gdfit.common.errors import GdfitError
from gdfit.reading.formats.shard import Misjudged, Parsed, Piece, Shard, Types, gathered
from gdfit.reading.formats.source import Source
from gdfit.reading.formats.typed import cells_of_batch, parse_typed, types_of
from gdfit.reading.plan import Plan

BLOCK_CELLS = 2**19
PART_CELLS = 2**23
MIN_BLOCK_ROWS = 64
_BUFFER_BYTES = 2**16  # with no buffer, Arrow would hold whole row groups, which can be gigabytes
_SMALL_BYTES = 2**20  # opening a smaller file is a good share of the cost of reading it


class BatchShard(Shard):
    """A shard whose columns have types, and whose pieces start at a row, not a byte."""

    def __init__(self, name: str, schema: pa.Schema, size: int) -> None:
        self.name, self.width, self._size = name, len(schema), size
        self.header = ["" if n.startswith("__index_level_") else n for n in schema.names]

    @abstractmethod
    def _batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        """Its rows, at most so many at a time."""

    @abstractmethod
    def _rows(self) -> tuple[range, int]:
        """Which of its file's rows it holds, and how many the file has."""

    def size(self) -> int:
        return self._size

    def head(self, rows: int) -> list[list[str]]:
        first = next(self._batches(rows), None)
        return [[] for _ in range(self.width)] if first is None else cells_of_batch(first)

    def pieces(self) -> Iterator[Piece]:
        full, done = max(MIN_BLOCK_ROWS, BLOCK_CELLS // max(self.width, 1)), 0
        for batch in self._batches(full):
            held, total = self._rows()
            start, rows = held.start + done, len(batch)
            size = self._size * rows // total
            yield Piece(self, batch, start, size, rows / full, start == 0, start + rows == total)
            done += rows

    def parse(self, piece: Piece, plan: Plan) -> Parsed:
        _, total = self._rows()
        above_footer = total - plan.footer_of(self.index) - piece.start
        return parse_typed(piece.content.slice(0, max(0, above_footer)), piece, plan)

    def place(self, start: int, row: int, plan: Plan) -> str:
        return f"{self.name}, row {start + row + 1}"

    def load(self) -> float:
        held, _ = self._rows()
        return len(held) * self.width / PART_CELLS

    def count(self, plan: Plan) -> int:
        held, total = self._rows()
        return max(0, min(held.stop, total - plan.footer_of(self.index)) - held.start)


class MemoryShard(BatchShard):
    """A table in memory: a data frame, or a file that pandas has read."""

    def __init__(self, name: str, table: pa.Table, description: str = "") -> None:
        super().__init__(name, table.schema, table.get_total_buffer_size())
        self._table, self.description = table, description

    def types(self) -> Types:
        return types_of(self._table)

    def _batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        for start in range(0, len(self._table), rows):
            yield from self._table.slice(start, rows).combine_chunks().to_batches()

    def _rows(self) -> tuple[range, int]:
        return range(len(self._table)), len(self._table)


class ParquetShard(BatchShard):
    """A Parquet file, or some of its row groups."""

    description = "Parquet"

    def __init__(self, source: Source) -> None:
        self._source = source
        self._counts: list[int] | None = None  # of the rows in each group, once it has been opened
        self._groups = slice(None)  # those that it holds
        with self._open() as file:
            self._schema = file.schema_arrow
        super().__init__(source.name, self._schema, source.stored_bytes)

    def twin(self, source: Source, start: bytes) -> Self | None:
        size = source.stored_bytes
        if not source.guessed or size > _SMALL_BYTES:
            return None
        twin = copy.copy(self)
        twin._source, twin.name, twin._size, twin._counts = source, source.name, size, None
        return twin

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import pyarrow.parquet as pq

        source = self._source
        path = str(source.content)
        try:
            with pa.BufferReader(source.read()) if source.packing else pa.OSFile(path) as content:
                file = pq.ParquetFile(content, pre_buffer=False, buffer_size=_BUFFER_BYTES)
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                self._counts = [group.num_rows for group in groups]
                yield file
        except (pa.ArrowException, OSError) as error:
            message = f"{source.name} is a damaged Parquet file ({error}); copy it again"
            raise GdfitError(message) from None

    def _row_counts(self) -> list[int]:
        if self._counts is None:
            with self._open():
                pass
        return self._counts or []

    def types(self) -> Types:
        first = next(self._batches(1), None)  # it has the levels of the categories
        if first is None:
            return types_of(self._schema.empty_table())
        return types_of(first.replace_schema_metadata(self._schema.metadata))

    def _batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        with self._open() as file:
            if file.schema_arrow.names != self._schema.names:  # of a twin
                raise Misjudged
            if groups := range(file.num_row_groups)[self._groups]:
                yield from file.iter_batches(rows, groups, use_threads=self._size > _SMALL_BYTES)

    def _rows(self) -> tuple[range, int]:
        counts = self._row_counts()
        start = sum(counts[: self._groups.start or 0])
        return range(start, start + sum(counts[self._groups])), sum(counts)

    def split(self, carefully: bool) -> list[Self]:
        counts, shards = self._row_counts(), []
        for groups in gathered(range(len(counts)), counts.__getitem__, PART_CELLS / self.width):
            shards.append(copy.copy(self))
            shards[-1]._groups = slice(groups[0], groups[-1] + 1)
        return shards
