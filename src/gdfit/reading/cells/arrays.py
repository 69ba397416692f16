"""Arrow arrays to and from NumPy's. Arrow's own conversions take 0.3 s to import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gdfit.common.rows import Flags, Floats, Indices

Bytes = NDArray[np.uint8]


def _bits(flags: Flags) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def arrow_of(values: NDArray[Any]) -> pa.Array:
    """Numbers or flags as an Arrow array."""
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])


def flags_of(flags: pa.Array) -> Flags:
    """Arrow's booleans, none of them null, as NumPy's."""
    return np.from_dlpack(flags.cast(pa.uint8())).view(bool)


def floats_of(columns: Sequence[pa.Array], rows: int) -> Floats:
    """Number columns as one array of shape (columns, rows), with NaN for null."""
    if not columns or not rows:
        return np.empty((len(columns), rows))
    return matrix_of(pa.RecordBatch.from_arrays(columns, names=[""] * len(columns)))


def matrix_of(batch: pa.RecordBatch) -> Floats:
    """A batch of number columns as one array of shape (columns, rows), with NaN for null."""
    if not batch.num_columns or not batch.num_rows:
        return np.empty((batch.num_columns, batch.num_rows))
    return np.asarray(batch.to_tensor(null_to_nan=True, row_major=False), float).T


def strings_from(lengths: Indices, data: Bytes | bytes, present: Flags | None = None) -> pa.Array:
    """Cells of these lengths, whose bytes lie end to end."""
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    validity = None if present is None else _bits(present)
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(lengths), buffers)


def strings_of(cells: Sequence[str]) -> pa.Array:
    """Python's strings as Arrow's."""
    data = [cell.encode(errors="replace") for cell in cells]
    return strings_from(np.fromiter(map(len, data), np.int32, len(cells)), b"".join(data))


def bytes_of(cells: pa.Array) -> tuple[Indices, Bytes]:
    """The bytes of all cells, and the offsets at which each starts and the last one ends."""
    _, offsets, data = cells.buffers()
    edges = np.frombuffer(offsets, np.int32)[cells.offset : cells.offset + len(cells) + 1]
    return edges - edges[0], np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]]


def encoded(cells: pa.Array) -> tuple[pa.Array, Indices]:
    """The different cells, and each cell's index among them."""
    coded = cells.dictionary_encode()
    return coded.dictionary, np.asarray(np.from_dlpack(coded.indices), np.int32)


def one_array(column: pa.ChunkedArray) -> pa.Array:
    """A table's column in one piece, without a copy if it already is."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
