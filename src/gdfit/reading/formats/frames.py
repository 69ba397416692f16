"""Data frames as Arrow tables. A column that cannot be converted matters only if it is used."""

import io
import warnings
from typing import Any

import pyarrow as pa

from gdfit.common.errors import GdfitError
from gdfit.reading.cells.arrays import strings_of
from gdfit.reading.formats.batches import MemoryShard
from gdfit.reading.formats.source import Source

# What pandas infers for a column of objects that Arrow takes as it is.
_UNIFORM = ("string", "integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
_TEMPORAL = ("date", "datetime", "time", "timedelta")
_CONTAINERS = (list, tuple, dict, set, bytes)


def frame_shard(frame: Any) -> MemoryShard:
    """A pandas DataFrame, or any frame with Arrow's stream interface, such as polars'."""
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return MemoryShard("the frame", _from_pandas(frame))
    kind = type(frame).__name__
    if kind == "Series":
        raise GdfitError(
            "a Series is one column, but a fit needs a frame with the features and the target"
        )
    if hasattr(frame, "__array__") and not hasattr(frame, "__arrow_c_stream__"):
        raise GdfitError(
            f"expected a path or a data frame, not {kind}; "
            "for arrays use gdfit.GradientDescentRegressor().fit(X, y)"
        )
    try:
        if hasattr(frame, "__arrow_c_stream__"):
            return MemoryShard("the frame", pa.table(frame))
    except (pa.ArrowException, TypeError) as error:
        raise GdfitError(f"the {kind} cannot be read as a table ({error})") from None
    raise GdfitError(f"expected a path or a data frame, not {kind}")


def stata_shard(source: Source) -> MemoryShard:
    """A Stata file, whose value labels become levels."""
    import pandas as pd

    try:
        with warnings.catch_warnings(action="ignore"):
            frame = pd.read_stata(io.BytesIO(source.read()))
    except Exception as error:  # pandas passes on whatever a damaged file happens to cause
        reason = " ".join(str(error).split())
        raise GdfitError(f"{source.name} cannot be read as a Stata file ({reason})") from None
    return MemoryShard(source.name, _from_pandas(frame), "Stata")


def _from_pandas(frame: Any) -> pa.Table:
    columns = [_column(series) for _, series in frame.items()]
    return pa.table(columns, names=list(map(str, frame.columns)))


def _column(series: Any) -> pa.Array:
    """As Arrow converts it, or else as text."""
    import pandas as pd

    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = _column(series.cat.categories.to_series())
        codes = series.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(codes, levels, mask=codes < 0, ordered=True)
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    elif isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    elif isinstance(series.dtype, pd.IntervalDtype):
        return _as_text(series)
    elif series.dtype == object and pd.api.types.infer_dtype(series) not in _UNIFORM + _TEMPORAL:
        # Mixed cells, such as numbers with a "?", are read as a file's are.
        nested = (isinstance(c, _CONTAINERS) or getattr(c, "ndim", 0) > 0 for c in series)
        return _unusable(series) if any(nested) else _as_text(series)
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return _unusable(series) if series.dtype.kind == "c" else _as_text(series)


def _as_text(series: Any) -> pa.Array:
    cells = zip(series, series.isna(), strict=True)
    return strings_of(["" if absent else str(cell) for cell, absent in cells])


def _unusable(series: Any) -> pa.Array:
    """Lists and the like, under a type that is neither numbers nor text."""
    return _as_text(series).cast(pa.binary())
