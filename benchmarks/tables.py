"""Seeded tables with unscaled, offset and correlated columns: python tables.py NAME..."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

FOLDER = Path(__file__).parent / "tables"


def arrays(rows, columns, part=0):
    shape, random = np.random.default_rng(columns), np.random.default_rng([columns, part])
    x = random.standard_normal((rows, columns))
    x += random.standard_normal((rows, 1))  # a correlation of 0.5 between all columns
    y = x @ shape.standard_normal(columns) + 100 + random.standard_normal(rows)
    x *= 10 ** shape.uniform(-1, 2, columns)
    x += shape.uniform(-100, 100, columns)
    return x, y


def frame(rows, columns, part, categories):
    x, y = arrays(rows, columns, part)
    table = pl.DataFrame(x, schema=[f"c{column}" for column in range(columns)])
    random = np.random.default_rng(part)
    for levels in (2, 6, 12) if categories else ():
        codes = random.integers(levels, size=rows)
        names = pl.Series(f"group{levels}", [f"kind-{code:02}" for code in range(levels)])
        table, y = table.with_columns(names.gather(codes)), y + codes
    return table.with_columns(y=y)


def write(name):
    """A name is ROWSxCOLUMNS, perhaps with -categories, and .csv, .txt or .parquet."""
    path = FOLDER / name
    rows, columns = map(int, path.stem.removesuffix("-categories").split("x"))
    step = min(rows, 20_000_000 // columns)
    parts = (
        frame(min(step, rows - start), columns, start, "categories" in name)
        for start in range(0, rows, step)
    )
    FOLDER.mkdir(exist_ok=True)
    draft = FOLDER / "draft"
    with draft.open("wb") as file:
        if path.suffix == ".parquet":
            pl.concat(parts).write_parquet(file)
        for at, part in enumerate(parts):
            separator = " " if path.suffix == ".txt" else ","
            part.write_csv(file, include_header=not at, separator=separator, float_precision=6)
    draft.rename(path)


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        write(wanted)
