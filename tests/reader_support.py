"""Helpers for the tests of the reader."""

import numpy as np
import pytest

import gdfit
from gdfit.common.options import validated
from gdfit.common.params import Data
from gdfit.common.rows import Rows
from gdfit.reading.read import read_table


def read(origin, listed=(), keys=(), **options):
    """The table once it is scanned, and its columns as lists."""

    def use(table):
        return table, Rows.joined(table.scan(lambda block: [block.rows], list.__add__))

    table, rows = read_table(origin, validated(Data, options), use, listed=listed, keys=keys)
    return table, as_lists(rows)


def as_lists(rows):
    numbers = {
        name: np.where(np.isnan(rows.column(name)), None, rows.column(name)) for name in rows.names
    }
    levels = {name: np.array(c.levels)[c.codes] for name, c in rows.categories.items()}
    return {name: values.tolist() for name, values in (numbers | levels).items()}


def refused(origin, **options):
    with pytest.raises(gdfit.GdfitError) as caught:
        gdfit.fit(origin, **options)
    return caught.value


def last_fix(error):
    """The options of the command that ends a refusal."""
    return list(error.choices.values())[-1] if error.choices else error.fix


def csv_of(separator=",", **columns):
    """The text of a table with these columns, then x, and y = 2x + 1 nearly."""
    count = len(next(iter(columns.values())))
    columns.setdefault("x", [f"{n * 7 % 11}" for n in range(count)])
    columns.setdefault("y", [f"{2 * (n * 7 % 11) + 1 + n % 3}" for n in range(count)])
    rows = zip(*([name, *cells] for name, cells in columns.items()), strict=True)
    quoted = ([f'"{c}"' if separator in str(c) else str(c) for c in row] for row in rows)
    return "".join(f"{separator.join(row)}\n" for row in quoted)
