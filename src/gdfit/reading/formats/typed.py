"""Columns that come with Arrow's types, as those of frames, Parquet and JSON do."""

import json

import pyarrow as pa

from gdfit.common.names import tidy
from gdfit.reading.cells.arrays import floats_of, strings_of
from gdfit.reading.cells.dates import SECONDS_A_DAY
from gdfit.reading.cells.forms import DATE, NUMBER, OTHER, Form
from gdfit.reading.formats.shard import Origin, Parsed, Piece, Types
from gdfit.reading.plan import Plan

_FLOAT = pa.float64()
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def parse_typed(batch: pa.RecordBatch, piece: Piece, plan: Plan) -> Parsed:
    """A piece's numbers and dates as they are, where the plan wants those, and all else as text."""
    plain, numbers, texts = {}, [], {}
    columns, positions = batch.columns, piece.shard.positions
    for at, wanted in piece.shard.own_columns(plan).items():
        column = columns[positions[at]]
        if wanted.reads == "number" and column.type == _FLOAT:  # by far the commonest case
            plain[at] = NUMBER
            numbers.append(column)
            continue
        if pa.types.is_dictionary(column.type) and wanted.reads != "text":
            column = column.dictionary_decode()
        form = _form_of_type(column.type)
        if form and form.kind == wanted.reads:
            plain[at] = form
            numbers.append(_floats(column) if form == NUMBER else _days(column))
        else:
            texts[at] = text_of(column)
    return Parsed(plain, floats_of(numbers, len(batch)), texts, [Origin(piece, len(batch))])


def _form_of_type(kind: pa.DataType) -> Form | None:
    """The form of all cells of a type. None for text, which is judged by its cells."""
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        return NUMBER
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return DATE
    if pa.types.is_dictionary(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return None
    is_text = "string" in str(kind) and not pa.types.is_nested(kind)
    return None if is_text or "uuid" in str(kind) else OTHER


def text_of(column: pa.Array) -> pa.Array:
    """A column of any type as text, with empty cells for nulls."""
    try:
        cells = None if isinstance(column, pa.ExtensionArray) else column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        cells = None
    if cells is None:
        return strings_of(["" if cell is None else str(cell) for cell in column.to_pylist()])
    return cells.fill_null(strings_of([""])[0]) if cells.null_count else cells


def cells_of_batch(batch: pa.RecordBatch) -> list[list[str]]:
    """Each column's cells as Python's strings."""
    return [text_of(column).to_pylist() for column in batch.columns]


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
    # By way of text, since Arrow imports pandas to convert a number of Python's.
    a_day = strings_of([str(_TICKS_A_SECOND[column.type.unit] * SECONDS_A_DAY)]).cast(_FLOAT)
    return pc.divide(_floats(ticks), a_day[0])


def types_of(table: pa.Table | pa.RecordBatch) -> Types:
    """What the types of a table's first rows, and pandas' notes on them, say of its columns."""
    schema = table.schema
    notes = json.loads((schema.metadata or {}).get(b"pandas", "{}"))
    categorical = {
        column.get("field_name")
        for column in notes.get("columns", [])
        if column.get("pandas_type") == "categorical"
    }
    forms, categories, texts = {}, {}, set()
    for at, field in enumerate(schema):
        if pa.types.is_dictionary(field.type):
            # Other writers than pandas list the levels as they came, unless they say otherwise.
            declared = field.type.ordered or field.name in categorical
            categories[at] = _levels(table.column(at)) if declared else []
        elif field.name in categorical:  # Parquet keeps a categorical of numbers as numbers
            categories[at] = []
        elif form := _form_of_type(field.type):
            forms[at] = form
        else:
            texts.add(at)
    index = [at for at, name in enumerate(schema.names) if name in notes.get("index_columns", [])]
    has_numbers = any(form == NUMBER and at not in index for at, form in forms.items())
    has_floats = any(map(pa.types.is_floating, schema.types))
    quoted = frozenset(texts if has_numbers else ())
    return Types(forms, categories, frozenset(index), quoted, frozenset("." if has_floats else ""))


def _levels(column: pa.Array | pa.ChunkedArray) -> list[str]:
    chunks = getattr(column, "chunks", [column])
    levels = (level for chunk in chunks for level in text_of(chunk.dictionary).to_pylist())
    return list(dict.fromkeys(map(tidy, levels)))
