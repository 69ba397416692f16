"""The features that cost most, each against the same work without it: python features.py FILE

Run as a script, it writes the table, so that run.py imports nothing large.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from run import TABLES, gdfit_fit, in_turns, run, show

ROWS, NUMBERS = 1_300_000, [f"x{column}" for column in range(9)]
PLAIN = f"log(price) ~ {' + '.join(NUMBERS)}"
DATES = f"{PLAIN} + sold + weekday(sold) + month(sold) + hour(sold)"
SLOPES_BY_CITY = (
    f"{PLAIN} + city * x3"  # x3 lies far from 0, so a city's two terms are all but alike
)


def write_sales(file):
    import numpy as np
    import polars as pl

    random = np.random.default_rng(ROWS)
    x = random.standard_normal((ROWS, len(NUMBERS))) + 0.6 * random.standard_normal((ROWS, 1))
    city, seconds = random.integers(37, size=ROWS), random.integers(4 * 365 * 86_400, size=ROWS)
    log_price = x @ np.linspace(-0.2, 0.2, len(NUMBERS)) + 0.3 * np.cos(city) + seconds / 2e8
    table = pl.DataFrame(x * np.arange(1, len(NUMBERS) + 1) + 40, schema=NUMBERS).with_columns(
        city="city " + pl.Series(city).cast(pl.String),
        sold=np.datetime64("2021-03-01T00:00:00.000") + seconds.astype("m8[s]"),
        price=np.exp(11 + log_price + 0.3 * random.standard_normal(ROWS)),
    )
    table.write_csv(file, float_precision=4, datetime_format="%Y-%m-%d %H:%M:%S")


def features():
    file = TABLES / "sales.csv"
    if not file.exists():
        run(sys.executable, "features.py", file)

    def compare(work, formula, options, without, plainer):
        fits = {
            "gdfit": gdfit_fit(file, "--formula", formula, *options.split()),
            f"itself with {without}": gdfit_fit(file, "--formula", formula, *plainer.split()),
        }
        show(f"`gdfit fit {options}`, 1.3M rows, {work}", in_turns(fits, 3))

    compare("82 alike terms", SLOPES_BY_CITY, "--lasso auto --folds 20", "5 folds", "--lasso auto")
    compare("10 terms", PLAIN, "--time sold", "random folds", "")

    with TemporaryDirectory() as folder:
        predictions = {}
        for name, formula in (("gdfit", DATES), ("itself without dates", PLAIN)):
            model, out = Path(folder, name, "models/model.json"), Path(folder, name, "priced.csv")
            run("gdfit", "fit", file, "--formula", formula, "--out", Path(folder, name))
            predictions[name] = lambda m=model, o=out: run("gdfit", "predict", m, file, "--out", o)
        show("`gdfit predict`, 1.3M rows, 3 parts of a date", in_turns(predictions, 3))


if __name__ == "__main__":
    write_sales(sys.argv[1])
