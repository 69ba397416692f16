"""Streams a table through a model, keeping its rows, their order and their other columns."""

from collections.abc import Callable, Iterator
from typing import BinaryIO, TypeVar

import numpy as np

from gdfit.assess.predictions import intervals
from gdfit.common.errors import GdfitError
from gdfit.common.names import find, listing
from gdfit.common.params import Reading
from gdfit.common.rows import Category, Floats, Rows
from gdfit.common.threads import cores, ordered_map, pool
from gdfit.predicting import csv_text
from gdfit.reading.blocks import UNDECODED, BlockReader, undecoded
from gdfit.reading.progress import progress_bar
from gdfit.reading.shard import Parsed, Piece, Request
from gdfit.reading.table import Table, open_table
from gdfit.solve.model import Model

T = TypeVar("T")
Columns = dict[str, Floats]


def _unheaded_names(model: Model, table: Table) -> list[str]:
    """With no header, only a model that was itself fitted without one knows the order."""
    others = [column for column in model.columns if column != model.target]
    generated = others == [f"x{number}" for number in range(1, len(model.columns))]
    choices = [model.columns, others, model.features] if generated else [model.features[:2]]
    for names in choices:
        if len(names) == len(table.head) and (generated or len(names) == 1):
            return names
    raise GdfitError(f"{table.name} has no header; add one that names {listing(model.features)}")


def _reader(model: Model, table: Table, reading: Reading) -> BlockReader:
    names = table.names or _unheaded_names(model, table)
    spelled = names.copy()
    for column in [*model.features, *([model.weight] if model.weight else [])]:
        if (at := find(names, column)) is not None and spelled[at] not in model.columns:
            spelled[at] = column
    if absent := [column for column in model.features if column not in spelled]:
        raise GdfitError(
            f"{table.name} lacks {listing(absent)}, which the model needs. "
            f"Its columns are {listing(names)}"
        )
    weight = model.weight if model.weight in spelled else None
    numbers = [*model.ranges, *([weight] if weight else [])]
    drop = reading.missing == "drop"
    return BlockReader(
        spelled, numbers, list(model.levels), drop, weight, known_levels=model.levels
    )


def _predict(model: Model, rows: Rows) -> Columns:
    with np.errstate(all="ignore"):
        bounds = intervals(model, rows)
        found = {"prediction": model.predict(rows)} | ({} if isinstance(bounds, str) else bounds)
    return found | {"outside_data": model.outside(rows).astype(float)}


def _no_predictions(model: Model, reader: BlockReader) -> Columns:
    categories = {name: Category([], np.empty(0, int)) for name in reader.categories}
    return _predict(model, Rows(reader.numbers, np.empty((len(reader.numbers), 0)), categories))


def _stream(
    model: Model, table: Table, reader: BlockReader, finish: Callable[[Columns, Parsed, Request], T]
) -> Iterator[T]:
    def predict(job: tuple[Piece, Request]) -> tuple[T, int]:
        block, parsed = reader.read(job)
        columns = {}
        for name, values in _predict(model, block.rows).items():
            if not np.isfinite(values).all():
                place, _ = parsed.locate(int(block.kept[np.isfinite(values).argmin()]), 0)
                raise GdfitError(f"{place}: the prediction overflows; check the row's units")
            columns[name] = np.full(block.count, np.nan)  # where a value is missing
            columns[name][block.kept] = values
        return finish(columns, parsed, job[1]), block.size

    with pool(cores()) as executor, progress_bar(table.name, table.size) as advance:
        for result, size in ordered_map(
            executor.submit, predict, reader.jobs(table.shards), cores()
        ):
            advance(size)
            yield result


def predicted_columns(model: Model, origin: object, reading: Reading) -> Columns:
    table = open_table(origin, reading)
    reader = _reader(model, table, reading)
    parts = [
        _no_predictions(model, reader),
        *_stream(model, table, reader, lambda found, *_: found),
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def write_predictions(model: Model, origin: object, reading: Reading, out: BinaryIO) -> None:
    """CSV in UTF-8, with the table's own separator and decimal mark."""
    table = open_table(origin, reading)
    reader = _reader(model, table, reading)
    separator, decimal = table.shards[0][0].dialect
    header = list(table.header or reader.columns)
    for name in _no_predictions(model, reader):
        while name in header:
            name = f"new_{name}"
        header.append(name)

    def as_lines(columns: Columns, parsed: Parsed, request: Request) -> memoryview:
        texts = parsed.texts()
        for at, cells in enumerate(texts):
            if (row := csv_text.first_with(cells, UNDECODED)) is not None:
                raise undecoded(parsed.locate(row, at)[0])
        added = [csv_text.numbers(values, decimal) for values in columns.values()]
        numeric = {
            *map(request.order.index, request.numbers.values()),
            *range(len(texts), len(header)),
        }
        return csv_text.lines([*(texts[at] for at in request.order), *added], separator, numeric)

    out.write(csv_text.header(header, separator))
    for lines in _stream(model, table, reader, as_lines):
        out.write(lines)
