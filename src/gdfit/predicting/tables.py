"""Streams a table through a model, keeping its rows, their order and their other columns."""

from typing import BinaryIO

import numpy as np

from gdfit.assess.predictions import intervals
from gdfit.common.errors import GdfitError
from gdfit.common.names import find, listing
from gdfit.common.params import Reading
from gdfit.common.rows import MISSING_LEVEL, Category, Floats, Roles, Rows
from gdfit.predicting import csv_text
from gdfit.reading.read import read_like
from gdfit.reading.table import Block, Table
from gdfit.solve.model import Model

Columns = dict[str, Floats]


def _open(model: Model, origin: object, reading: Reading) -> Table:
    roles = Roles(model.columns, model.target, model.features, list(model.levels), model.weight, {})
    return read_like(origin, reading, roles, model.features, [model.weight] if model.weight else [])


def _predict(model: Model, rows: Rows) -> Columns:
    with np.errstate(all="ignore"):
        bounds = intervals(model, rows)
        found = {"prediction": model.predict(rows)} | ({} if isinstance(bounds, str) else bounds)
    return found | {"outside_data": model.outside(rows).astype(float)}


def _of_block(model: Model, reading: Reading, block: Block) -> Columns:
    rows = block.rows
    gaps = dict(zip(rows.names, np.isnan(rows.numbers), strict=True))
    categories = {}
    for name, category in rows.categories.items():
        known = model.levels[name]
        gaps[name] = category.recoded([MISSING_LEVEL]) == 0
        found = [find(known, level) for level in category.levels]
        codes = np.array([-1 if at is None else at for at in found])[category.codes]
        for row in np.flatnonzero((codes < 0) & ~gaps[name])[:1]:
            raise GdfitError(
                f"{block.place(int(row))}, column {name!r}: the model has never seen "
                f"{category.levels[category.codes[row]]!r}. It knows {listing(known)}"
            )
        categories[name] = Category(known, codes)
    for name, gap in gaps.items():
        if gap.any() and reading.missing == "error":
            place = f"{block.place(int(gap.argmax()))}, column {name!r}"
            raise GdfitError(f"{place}: the value is missing", missing="drop")
    kept = np.flatnonzero(~np.any(list(gaps.values()), axis=0))
    columns = {}
    for name, values in _predict(
        model, Rows(rows.names, rows.numbers, categories).take(kept)
    ).items():
        columns[name] = np.full(len(rows), np.nan)
        columns[name][kept] = values
    return columns


def predicted_columns(model: Model, origin: object, reading: Reading) -> Columns:
    parts = list(_open(model, origin, reading).each(lambda b: _of_block(model, reading, b)))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def write_predictions(model: Model, origin: object, reading: Reading, out: BinaryIO) -> None:
    """CSV in UTF-8, with the table's own separator and decimal mark."""
    table = _open(model, origin, reading)
    separator, decimal = table.dialect
    header = list(table.header)
    for name in _predict(model, table.head.take(slice(0))):
        while name in header:
            name = f"new_{name}"
        header.append(name)

    def as_lines(block: Block) -> memoryview:
        added = [csv_text.numbers(v, decimal) for v in _of_block(model, reading, block).values()]
        return csv_text.lines([*block.texts(), *added], separator)

    out.write(csv_text.header(header, separator))
    for lines in table.each(as_lines):
        out.write(lines)
