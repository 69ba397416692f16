"""The fit stage's outputs: the model, theta, why the descent stopped, and its history."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from gdfit.common.errors import Spelling
from gdfit.common.files import Files, as_csv, as_json, as_metrics, read_json
from gdfit.solve.descent import History, Run
from gdfit.solve.model import Model

MODEL = "models/model.json"
BASELINE_MODEL = "models/baseline.json"
HISTORY = "plots/history.csv"
LARGE_GAP = 0.001

_WHY = {
    "converged": "theta is at the optimum",
    "epsilon": "the cost fell under epsilon",
    "maxloop": "it reached maxloop",
    "exact": "it had not settled, so theta is the exact solution",
}


def run_facts(run: Run) -> dict[str, Any]:
    return {
        "status": run.status,
        "iterations": run.iterations,
        "cost": run.end.cost,
        "gap": run.gap,
        "alpha_limit": run.alpha_limit,
    }


def fit_files(model: Model, run: Run) -> Files:
    history = run.history
    steps = zip(
        history.iterations.tolist(), history.costs.tolist(), history.thetas.tolist(), strict=True
    )
    # A column of the table may itself be called `cost`.
    names = [f"theta {name}" if name in ("iteration", "cost") else name for name in model.theta]
    return {
        MODEL: as_json(model.to_json()),
        "metrics/theta.json": as_metrics(model.theta),
        "metrics/fit.json": as_metrics(run_facts(run)),
        HISTORY: as_csv(["iteration", "cost", *names], ([i, c, *theta] for i, c, theta in steps)),
    }


def read_model(path: Path) -> Model:
    return Model.from_json(read_json(path), str(path))


def parse_history(content: bytes) -> History:
    table = np.loadtxt(io.BytesIO(content.partition(b"\n")[2]), delimiter=",", ndmin=2)
    return History(table[:, 0].astype(int), table[:, 1], table[:, 2:])


def describe_run(run: Run) -> str:
    steps = f"{run.iterations:,} step{'s' * (run.iterations != 1)}"
    gap = "" if run.gap is None else f", gap {run.gap:.2g}"
    return (
        f"Descent ({run.settings.method}) stopped after {steps}: {_WHY[run.status]}. "
        f"Cost {run.end.cost:.8g}{gap}."
    )


def cautions(run: Run, spell: Spelling) -> list[str]:
    found = []
    if run.gap is None or run.gap > LARGE_GAP:
        lost = f"loses {run.gap:.3g} of R² against" if run.gap else "falls short of"
        found.append(
            f"This fit {lost} the exact solution. To reach it: {spell({'method': 'auto'})}"
        )
    if run.settings.method == "auto" and run.settings.alpha != "auto":
        found.append("Method auto does not use alpha; methods batch and momentum do.")
    return found
