"""What the fit stage writes and prints."""

import io
from typing import Any

import numpy as np

from gdfit.common.errors import Spelling
from gdfit.common.files import Files, as_csv, as_metrics
from gdfit.common.printing import aligned, figure, left_out_lines
from gdfit.model.model import Penalty, shortfall
from gdfit.solving.history import History
from gdfit.solving.modelling import is_too_far
from gdfit.solving.result import Fit

HISTORY = "plots/history.csv"

_WHY = {
    "converged": "theta is at the optimum",
    "epsilon": "the cost fell under epsilon",
    "maxloop": "it reached maxloop",
    "exact": "it reached maxloop, so its last step was Newton's, to the exact solution",
}


def fit_facts(fit: Fit) -> dict[str, Any]:
    """How the descent ended."""
    return {
        "status": fit.run.status,
        "iterations": fit.run.iterations,
        "cost": fit.run.cost,
        "gap": fit.gap,
        "alpha_limit": fit.alpha_limit,
        "penalty": fit.penalty._asdict(),
    }


def fit_files(fit: Fit) -> Files:
    """Theta, how the descent ended, and its history."""
    history, facts = fit.run.history, fit_facts(fit)
    if not any(fit.penalty):
        del facts["penalty"]  # the classic run's metrics stay short
    steps = zip(
        history.iterations.tolist(), history.costs.tolist(), history.thetas.tolist(), strict=True
    )
    # A column of the table may itself be called `cost`.
    names = [f"theta {name}" if name in ("iteration", "cost") else name for name in fit.theta]
    return {
        "metrics/theta.json": as_metrics(fit.theta),
        "metrics/fit.json": as_metrics(facts),
        HISTORY: as_csv(["iteration", "cost", *names], ([i, c, *theta] for i, c, theta in steps)),
    }


def parse_history(content: bytes) -> History:
    """The history in plots/history.csv."""
    table = np.loadtxt(io.BytesIO(content.partition(b"\n")[2]), delimiter=",", ndmin=2)
    return History(table[:, 0].astype(int), table[:, 1], table[:, 2:])


def theta_table(header: list[str], rows: list[list[object]], penalty: Penalty) -> str:
    """Lines up rows of a term's name and its values. Under a lasso, terms at 0 are only counted."""
    if not penalty.lasso:
        return aligned([header, *rows])
    staying = [row for row in rows if any(value not in (0, "0") for value in row[1:])]
    count = f"The lasso sets {len(rows) - len(staying):,} of {len(rows):,} terms to 0."
    return f"{aligned([header, *staying])}\n{count}"


def describe_theta(fit: Fit) -> str:
    """Theta as a table, and the terms that have none."""
    rows: list[list[object]] = [[term, figure(value, 8)] for term, value in fit.theta.items()]
    table = theta_table(["term", "theta"], rows, fit.penalty)
    return "\n".join([table, *left_out_lines(fit.left_out)])


def describe_run(fit: Fit) -> str:
    """Why the descent stopped, in words."""
    run, folds, settings = fit.run, fit.folds, fit.settings
    steps = "1 step" if run.iterations == 1 else f"{run.iterations:,} steps"
    gap = "" if fit.gap is None else f", gap {fit.gap:.2g}"
    text = (
        f"Descent ({settings.method}) stopped after {steps}: {_WHY[run.status]}. "
        f"Cost {run.cost:.8g}{gap}."
    )
    if fit.search:
        chosen = (f"{name} {value:.6g}" for name, value in fit.penalty._asdict().items() if value)
        text = f"Cross-validation chose {' and '.join(chosen)}.\n{text}"
    took_batches = settings.method == "minibatch" and settings.batch_size < fit.problem.rows
    if took_batches and not folds.whole:
        sampled = len(folds.sampled(folds.training))
        text += f"\nBatches came from a sample of {sampled:,} rows; cost and gap are over all rows."
    return text


def cautions(fit: Fit, spell: Spelling, has_intervals: bool = True) -> list[str]:
    """What a reader of this fit must know: that it stopped short, or ignored its alpha."""
    advice = shortfall(fit.gap, has_intervals and is_too_far(fit))
    found = [advice.spelled(spell)] if advice else []
    if fit.settings.method == "auto" and fit.settings.alpha != "auto":
        found.append("Method auto does not use alpha; methods batch, momentum and minibatch do.")
    return found
