"""Prints the benchmark table: python run.py [GROUP...]

This process imports nothing large, since a child's peak memory starts from its parent's.
"""

import csv
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import time
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

HERE = Path(__file__).resolve().parent
ROOT, TABLES = HERE.parent, HERE / "tables"
EXAMPLE = ROOT / "data/cities.txt"
PEERS = {
    "pandas_sklearn": "pandas + scikit-learn",
    "polars_glum": "polars + glum",
    "polars_numpy": "the floor: polars + NumPy",
}
LIBRARIES = ("pandas_sklearn", "polars_glum")
LARGE, HUGE = "2000000x20.csv", "20000000x20.csv"


def run(*command, folder=HERE):
    """Seconds, peak MB and standard output of a whole process."""
    with TemporaryFile() as out, TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=out, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0), errors.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{errors.read().decode()}")
        return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), out.read()


def has_r_package(name):
    """Whether Rscript can load it, and data.table to read the file."""
    check = ["Rscript", "-e", f"library({name}); library(data.table)"]
    return shutil.which("Rscript") and not subprocess.run(check, capture_output=True).returncode


def table(name):
    if not (TABLES / name).exists():
        run(sys.executable, "tables.py", name)
    return TABLES / name


def in_turns(contestants, repeats):
    """Median seconds and peak MB of each, taking turns so that all meet the same machine."""
    rounds = [{name: once() for name, once in contestants.items()} for _ in range(repeats)]
    return {
        name: [statistics.median(r[name][0] for r in rounds), max(r[name][1] for r in rounds)]
        for name in contestants
    }


def agree(ours, theirs, who):
    pairs = zip(ours, theirs, strict=True)
    if not all(math.isclose(a, b, rel_tol=1e-5, abs_tol=1e-7) for a, b in pairs):
        sys.exit(f"gdfit and {who} disagree:\n{ours}\n{theirs}")


def show(work, results):
    """One row: the first result against the fastest of the others."""
    (_, ours), *others = results.items()
    peer, theirs = min(others, key=lambda item: item[1][0])
    cells = [
        work,
        f"{ours[0]:.3g}",
        f"{ours[1]:,.0f}",
        peer,
        f"{theirs[0]:.3g}",
        f"{theirs[1]:,.0f}",
    ]
    ratio = theirs[0] / ours[0]
    print(f"| {' | '.join(cells)} | {ratio:.{2 * (ratio < 10)}f} |", flush=True)


def gdfit_fit(file, *options):
    return lambda: run("gdfit", "fit", file, "--json", *options)


def fit_file(work, file, *peers):
    contestants = {"gdfit": gdfit_fit(file)}
    ours = list(json.loads(contestants["gdfit"]()[2])["theta"].values())
    for peer in peers:
        contestants[PEERS[peer]] = lambda peer=peer: run(sys.executable, "peers.py", peer, file)
        agree(ours, json.loads(contestants[PEERS[peer]]()[2]), peer)
    show(f"`gdfit fit`, {work}", in_turns(contestants, 5))


def text():
    fit_file("the example", EXAMPLE, "pandas_sklearn")
    fit_file("CSV, 2M × 20", table(LARGE), *LIBRARIES)
    fit_file("CSV, 10M × 2", table("10000000x2.csv"), *LIBRARIES)
    fit_file("CSV, 200k × 200", table("200000x200.csv"), *LIBRARIES)
    fit_file("CSV, 20k × 1,000", table("20000x1000.csv"), *LIBRARIES)


def floor():
    fit_file("CSV, 2M × 20", table(LARGE), "polars_numpy")
    fit_file("CSV, 20k × 1,000", table("20000x1000.csv"), "polars_numpy")


def formats():
    fit_file("Parquet, 2M × 20", table("2000000x20.parquet"), "pandas_sklearn")
    fit_file("spaces, 2M × 20", table("2000000x20.txt"), "pandas_sklearn")
    fit_file("CSV, 2M × 10 and 3 categories", table("2000000x10-categories.csv"), "pandas_sklearn")


def arrays():
    for work, title, rows, columns in (
        ("estimator", "estimator, 1M × 20", 1_000_000, 20),
        ("estimator", "estimator, 300k × 120", 300_000, 120),
        ("estimator", "estimator, 200k × 200", 200_000, 200),
        ("estimator", "estimator, 5M × 1", 5_000_000, 1),
        ("estimator", "estimator, 1,000 × 10", 1000, 10),
        ("descent", "1,500 batch steps, 1M × 20", 1_000_000, 20),
    ):
        show(title, json.loads(run(sys.executable, "in_memory.py", work, rows, columns)[2]))


def predict():
    file = table(LARGE)
    with TemporaryDirectory() as folder:
        model, ours, theirs = (Path(folder, n) for n in ("models/model.json", "ours", "theirs"))
        run("gdfit", "fit", file, "--out", folder)
        results = in_turns(
            {
                "gdfit": lambda: run("gdfit", "predict", model, file, "--out", ours),
                "pandas": lambda: run(
                    sys.executable, "peers.py", "pandas_predict", file, model, theirs
                ),
            },
            3,
        )
        with ours.open() as a, theirs.open() as b:
            every_1000th = (islice(csv.DictReader(f), 0, None, 1000) for f in (a, b))
            agree(*([float(r["prediction"]) for r in rows] for rows in every_1000th), "pandas")
    show("`gdfit predict`, CSV, 2M × 20", results)


def levels():
    file = table("2000000x10-panel.csv")
    with TemporaryDirectory() as folder:
        scorings = {}
        for name, formula in (("gdfit", "y ~ c0 * C(firm)"), ("itself with 2 terms", "y ~ c0")):
            out = Path(folder, name)
            run("gdfit", "fit", file, "--formula", formula, "--out", out)
            scorings[name] = lambda out=out: run("gdfit", "score", out / "models/model.json", file)
        show("`gdfit score`, 2M rows, 400 terms of levels", in_turns(scorings, 3))


def growth():
    sizes = {"gdfit": gdfit_fit(table(HUGE)), "itself on 2M rows": gdfit_fit(table(LARGE))}
    show("`gdfit fit`, CSV, 20M × 20", in_turns(sizes, 3))
    steps = {
        name: gdfit_fit(EXAMPLE, "--alpha", 1e-6, "--maxloop", maxloop)
        for name, maxloop in (("gdfit", 1_000_000), ("itself with 100,000", 100_000))
    }
    show("`gdfit fit`, the example, maxloop 1,000,000", in_turns(steps, 3))


@contextmanager
def project(file=None):
    with TemporaryDirectory(dir=TABLES) as folder:
        run("git", "clone", "-q", ROOT, folder)
        for key, value in (("user.name", "benchmark"), ("user.email", "benchmark@example.org")):
            run("git", "config", key, value, folder=folder)
        if file:
            shutil.copy(file, Path(folder, "data"))
            run("gdfit", "use", f"data/{file.name}", folder=folder)
        run("dvc", "repro", folder=folder)
        run("git", "commit", "-qam", "Start", "--allow-empty", folder=folder)
        yield folder


def experiments():
    alphas = (f"alpha={0.01 + step / 1e4}" for step in count())  # new each time: no run cache

    def experiment(folder, *options):
        return run("dvc", "exp", "run", "-S", next(alphas), *options, folder=folder)

    with project(table(HUGE)) as huge, project() as example:
        batch = ("-S", "method=batch", "-S", "scale=true")
        experiment(huge, *batch), experiment(example)
        runs = {
            "gdfit": lambda: experiment(huge),
            "itself on the example": lambda: experiment(example),
        }
        show("`dvc exp run -S alpha=…`, 20M × 20", in_turns(runs, 5))

        def sweep():
            grid = [round(0.0002 * step + next(nudges), 9) for step in range(1, 101)]
            params = Path(example, "params.yaml")
            lines = [
                line for line in params.read_text().splitlines() if not line.startswith("sweep:")
            ]
            params.write_text("\n".join([*lines, f"sweep: {{alpha: {grid}}}\n"]))
            return run("dvc", "repro", "sweep", folder=example)

        def queued():
            first = experiment(example, "--queue")
            second = run("dvc", "exp", "run", "--run-all", folder=example)
            return first[0] + second[0], second[1]

        nudges = (step * 1e-9 for step in count())
        run("git", "checkout", ".", folder=example)
        show(
            "`dvc repro sweep`, 100 alphas",
            in_turns({"gdfit": sweep, "one queued experiment": queued}, 3),
        )


if __name__ == "__main__":
    from experiment import experiment
    from features import features
    from lasso import lasso
    from panels import panels
    from reading import reading

    fits = (text, floor, formats, reading, lasso, panels, features, arrays)
    every = (*fits, predict, levels, growth, experiment, experiments)
    groups = {group.__name__: group for group in every}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # Some packages ship files that do not compile, so the exit status says nothing.
    sources = [sysconfig.get_path("purelib"), ROOT / "src"]
    subprocess.run(
        [sys.executable, "-m", "compileall", "-qq", "-j0", *sources],
        capture_output=True,
        check=False,
    )
    print("| work | gdfit, s | MB | against | s | MB | ratio |\n|---|--:|--:|---|--:|--:|--:|")
    for group in sys.argv[1:] or groups:
        groups[group]()
