"""Streams a table through a model, keeping its rows, their order and their other columns."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from gdfit.common.options import validated
from gdfit.common.params import Reading
from gdfit.common.rows import Roles, Rows
from gdfit.model.model import Model
from gdfit.model.prediction import Columns, predicted
from gdfit.model.terms import columns_in
from gdfit.model.variables import placed, transform_note
from gdfit.predicting import csv_text
from gdfit.reading.read import read_like
from gdfit.reading.table import Block, Table


def reading_of(options: Mapping[str, Any]) -> Reading:
    """Checks the options of `predict` and `score`. None means the default."""
    return validated(Reading, {key: value for key, value in options.items() if value is not None})


def policy_for(model: Model, reading: Reading) -> str:
    """What to do with a gap: what the fit did, unless told otherwise."""
    return reading.missing or model.missing


def open_for(model: Model, origin: object, reading: Reading, also: Sequence[str] = ()) -> Table:
    """Opens a path or a frame as the model's own table was read, with its features and `also`."""
    model.check_effects()
    # These columns refine `outside_data` and the intervals, if the table has them.
    optional = columns_in(model.design.terms[at] for tie in model.ties for at in tie)
    if model.weight:
        optional.append(model.weight)
    return read_like(origin, reading, model.roles, [*model.features, *also], optional)


def _of_block(model: Model, missing: str, block: Block) -> Columns:
    with placed(block.place):
        return predicted(model, block.rows, missing)


def _of_no_rows(model: Model, table: Table) -> Columns:
    """Empty columns, which show the ones that this table gets."""
    return predicted(model, table.head.take(slice(0)), "drop")


def predicted_columns(model: Model, origin: object, reading: Reading) -> Columns:
    """The columns that `write_predictions` adds, as arrays."""
    table = open_for(model, origin, reading)
    blocks = list(table.each(partial(_of_block, model, policy_for(model, reading))))
    blocks = blocks or [_of_no_rows(model, table)]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def write_predictions(model: Model, origin: object, reading: Reading, out: BinaryIO) -> None:
    """Writes the table with the added columns, in UTF-8 and its own separator and decimal mark."""
    table, missing = open_for(model, origin, reading), policy_for(model, reading)
    separator, decimal = table.dialect
    header = list(table.header)
    for name in _of_no_rows(model, table):
        while name in header:
            name = f"new_{name}"
        header.append(name)

    def as_lines(block: Block) -> memoryview:
        added = [csv_text.numbers(v, decimal) for v in _of_block(model, missing, block).values()]
        numeric = {*_bare_numbers(table.roles, block.rows), *range(len(table.header), len(header))}
        return csv_text.lines([*block.texts(), *added], separator, numeric)

    out.write(csv_text.header(header, separator))
    for lines in table.each(as_lines):
        out.write(lines)


def _bare_numbers(roles: Roles, rows: Rows) -> list[int]:
    """The positions of the columns whose every cell was read as a number, and so is no formula."""
    whole = {name for name in rows.names if not np.isnan(rows.column(name)).any()}
    bare = {name for name in whole if "unit" not in roles.formats.get(name, {})} - {*roles.dates}
    return [at for at, name in enumerate(roles.columns) if name in bare]


def preamble(model: Model) -> list[str]:
    """What to know before reading a model's predictions."""
    lines = [f"{model.shortfall.sentence}, fit again with method auto."] if model.shortfall else []
    note = transform_note(model.design.target)
    return [*lines, note] if note else lines
