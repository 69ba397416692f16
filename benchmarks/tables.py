"""Seeded tables with unscaled, offset and correlated columns: python tables.py NAME..."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

FOLDER = Path(__file__).parent / "tables"


def arrays(rows, columns, part=0, sparse=False):
    shape, random = np.random.default_rng(columns), np.random.default_rng([columns, part])
    x = random.standard_normal((rows, columns))
    shared, slopes = random.standard_normal((rows, 1)), shape.standard_normal(columns)
    if sparse:  # a correlation of 0.08, and only every fifth column matters
        shared, slopes = 0.3 * shared, np.where(np.arange(columns) % 5, 0, slopes)
    x += shared  # else a correlation of 0.5 between all columns
    y = x @ slopes + 100 + random.standard_normal(rows)
    x *= 10 ** shape.uniform(-1, 2, columns)
    x += shape.uniform(-100, 100, columns)
    return x, y


def frame(rows, columns, part, kind):
    x, y = arrays(rows, columns, part, sparse=kind == "sparse")
    table = pl.DataFrame(x, schema=[f"c{column}" for column in range(columns)])
    random = np.random.default_rng(part)
    for levels in (2, 6, 12) if kind == "categories" else ():
        codes = random.integers(levels, size=rows)
        names = pl.Series(f"group{levels}", [f"kind-{code:02}" for code in range(levels)])
        table, y = table.with_columns(names.gather(codes)), y + codes
    if kind == "panel":  # people's effects go with the first column, so that they matter
        people, firms = random.integers(50_000, size=rows), random.integers(200, size=rows)
        table = table.with_columns(c0=x[:, 0] + np.sin(people), person=people, firm=firms)
        y = y + 3 * np.sin(people) + np.cos(firms)
    return table.with_columns(y=y)


def write(name):
    """A name is ROWSxCOLUMNS, perhaps -categories, -panel or -sparse, and an extension."""
    path = FOLDER / name
    shape, _, kind = path.stem.partition("-")
    rows, columns = map(int, shape.split("x"))
    step = min(rows, 20_000_000 // columns)
    parts = (frame(min(step, rows - start), columns, start, kind) for start in range(0, rows, step))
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
