"""What untidy cells, small shards and a cluster cost, each against the same rows read plainly.

Run as a script, it writes one of its tables: python reading.py NAME
"""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from run import HUGE, LARGE, TABLES, agree, gdfit_fit, in_turns, run, show, table

ROWS, COLUMNS = 2_000_000, 20
SHARDS, SHARD_ROWS = 2000, 100
REPEATS = 5


def write(name):
    """`clean`, `gaps`, `units-N` or `thousands-N` with N such columns, `shards`, or `joined`.

    The last two may end in `.parquet`.
    """
    import numpy as np
    import polars as pl
    from tables import frame

    kind, _, count = Path(name).stem.partition("-")
    rows = SHARDS * SHARD_ROWS if kind in ("shards", "joined") else ROWS
    cells = frame(rows, COLUMNS, 0, "").select((pl.all() * 1000).round(2).cast(pl.String))
    chosen = pl.col(cells.columns[: int(count or 0)])
    if kind == "gaps":
        random = np.random.default_rng(0)
        gaps = {column: pl.Series(random.random(rows) < 0.01) for column in cells.columns}
        cells = cells.with_columns(pl.when(~gaps[c]).then(pl.col(c)) for c in cells.columns)
    elif kind == "units":
        cells = cells.with_columns(chosen + " kg")
    elif kind == "thousands":
        cells = cells.with_columns(chosen.str.replace(r"(\d)(\d{3})\.", "$1,$2."))

    def save(rows, path):
        if name.endswith(".parquet"):
            rows.cast(pl.Float64).write_parquet(path)
        else:
            rows.write_csv(path, null_value="#N/A")

    TABLES.mkdir(exist_ok=True)
    draft = TABLES / "draft"
    if kind == "shards":
        draft.mkdir()
        for at, shard in enumerate(cells.iter_slices(SHARD_ROWS)):
            save(shard, draft / f"{at:04}")
    else:
        save(cells, draft)
    draft.rename(TABLES / name)


def written(name):
    if not (TABLES / name).exists():
        run(sys.executable, "reading.py", name)
    return TABLES / name


def compare(work, ours, against, plain, same_fit=True):
    thetas = [list(json.loads(fit()[2])["theta"].values()) for fit in (ours, plain)]
    if same_fit:
        agree(*thetas, against)
    show(f"`gdfit fit`, {work}", in_turns({"gdfit": ours, against: plain}, REPEATS))


def untidy():
    clean, against = gdfit_fit(written("clean")), "itself on clean cells"
    gaps = gdfit_fit(written("gaps"), "--missing", "drop")
    compare("2M × 20, 1% of cells `#N/A`", gaps, against, clean, same_fit=False)
    for kind, words in (("units", "units"), ("thousands", "thousands marks")):
        for count, which in ((4, "4 columns"), (COLUMNS + 1, "all columns")):
            fit = gdfit_fit(written(f"{kind}-{count}"))
            compare(f"2M × 20, {words} in {which}", fit, against, clean)


def shards():
    for kind, suffix in (("CSV", ""), ("Parquet", ".parquet")):
        folder, file = (gdfit_fit(written(name + suffix)) for name in ("shards", "joined"))
        compare(f"2,000 {kind} shards of 100 rows", folder, "itself on one file", file)


@contextmanager
def two_workers():
    """The address of a cluster on loopback, started with the documented commands."""
    loopback = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    with TemporaryDirectory() as folder:
        options = [*loopback, "--scheduler-file", f"{folder}/scheduler.json"]
        commands = [
            ["dask", "scheduler", *options, "--port", "0"],
            ["dask", "worker", *options, "--nworkers", "2", "--nthreads", "1"],
        ]
        started = [subprocess.Popen(c, cwd=folder, stderr=subprocess.DEVNULL) for c in commands]
        try:
            time.sleep(10)  # until both workers have joined
            yield json.loads(Path(folder, "scheduler.json").read_text())["address"]
        finally:
            for process in reversed(started):
                process.terminate()
                process.wait()


def cluster():
    with two_workers() as address:
        for size, name in (("2M", LARGE), ("20M", HUGE)):
            file = table(name)
            on_workers = gdfit_fit(file, "--scheduler", address)
            compare(f"{size} × 20, two Dask workers", on_workers, "two threads", gdfit_fit(file))


def reading():
    untidy()
    shards()
    cluster()


if __name__ == "__main__":
    write(sys.argv[1])
