"""Absorbed categories and robust errors, against pyfixest and, where R has it, fixest.

gdfit's time includes five folds of cross-validation. The peers fit once.
"""

import json
import sys

from run import agree, gdfit_fit, has_r_package, in_turns, run, show, table

NUMBERS = [f"c{column}" for column in range(10)]
ABSORBED = f"y ~ {' + '.join(NUMBERS)} | person + firm"
PRODUCTS = f"y ~ {' + '.join(NUMBERS)} + c0:c1 + c2:c3 + c4 * group2 + c5 * group6 + c6:group2"
WORK = (
    ("10M × 10, 50,000 + 200 levels, clustered", "10000000x10-panel.csv", ABSORBED, "person"),
    ("2M rows with products, robust errors", "2000000x10-categories.csv", PRODUCTS, "robust"),
)


def panels():
    for work, name, formula, errors in WORK:
        given = (table(name), formula, errors)
        flag = "--errors" if errors == "robust" else "--cluster"
        contestants = {
            "gdfit": gdfit_fit(given[0], "--formula", formula, flag, errors),
            "polars + pyfixest": lambda g=given: run(sys.executable, "peers.py", "pyfixest", *g),
        }
        if has_r_package("fixest"):
            contestants["fread + fixest"] = lambda g=given: run("Rscript", "panels.R", *g)
        exact = json.loads(contestants["gdfit"]()[2])["exact"]
        ours = [exact[key][column] for key in ("theta", "stderr") for column in NUMBERS]
        for peer in list(contestants)[1:]:
            agree(ours, json.loads(contestants[peer]()[2]), peer)
        show(f"`gdfit fit`, {work}", in_turns(contestants, 3))
