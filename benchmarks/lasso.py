"""`lasso: auto` with its nested score, against peers that only choose and fit."""

import json
import sys

from run import gdfit_fit, has_r_package, in_turns, run, show, table

TABLES = {
    "2M × 20": "2000000x20-sparse.csv",
    "200k × 200": "200000x200-sparse.csv",
    "20k × 1,000": "20000x1000-sparse.csv",
    "20k × 1,000, correlated": "20000x1000.csv",
}
ALLOWED_EXCESS = 1.02  # the folds differ, and only gdfit's score is nested


def lasso():
    for title, name in TABLES.items():
        file = table(name)
        contestants = {
            "gdfit": gdfit_fit(file, "--lasso", "auto"),
            "polars + LassoCV": lambda f=file: run(sys.executable, "peers.py", "polars_lassocv", f),
        }
        if has_r_package("glmnet"):
            contestants["fread + cv.glmnet"] = lambda f=file: run("Rscript", "lasso.R", f)
        first = {peer: once() for peer, once in contestants.items()}
        ours = json.loads(first.pop("gdfit")[2])["scores"]["cv"]["mse"]
        if ours > ALLOWED_EXCESS * min(float(output) for _, _, output in first.values()):
            sys.exit(f"gdfit's lasso is worse than a peer's on {name}")
        fastest = min(first, key=lambda peer: first[peer][0])
        two = {peer: contestants[peer] for peer in ("gdfit", fastest)}
        show(f"`gdfit fit --lasso auto`, CSV, {title}", in_turns(two, 3))
