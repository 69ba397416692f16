"""The evaluate stage's outputs: scores, the exact fit's inference, and predictions at points."""

from collections.abc import Mapping
from typing import Any

from gdfit.assess.inference import CONFIDENCE
from gdfit.common.files import Files, as_metrics
from gdfit.common.printing import aligned, figure

Facts = Mapping[str, Any]

_PER_CENT = f"{CONFIDENCE:.0%}"
_STARS = ((0.001, "***"), (0.01, "** "), (0.05, "*  "), (0.1, ".  "))


def evaluation_files(target: str, scores: Facts, exact: Facts, predictions: Facts) -> Files:
    return {
        "metrics/scores.json": as_metrics(scores),
        "metrics/exact.json": as_metrics(exact),
        "metrics/predictions.json": as_metrics(predictions),
        "metrics/summary.txt": f"Exact fit of {target}\n\n{describe_exact(exact)}\n".encode(),
    }


def _p_value(p: float) -> str:
    return "<2e-16" if p < 2e-16 else figure(p, 3)


def describe_exact(exact: Facts, descent: Mapping[str, float] | None = None) -> str:
    """The coefficient table, with the descent's theta beside it where that differs."""
    columns: dict[str, Mapping[str, object]] = {"estimate": exact["theta"]}
    if descent and descent != exact["theta"]:
        columns = {"descent": descent, "exact": exact["theta"]}
    if exact["stderr"]:
        headings = {"stderr": "std. error", "low": f"{_PER_CENT} low", "high": f"{_PER_CENT} high"}
        for key, heading in headings.items():
            columns[heading] = {term: figure(value, 5) for term, value in exact[key].items()}
    if exact["t"]:
        columns["t"] = {term: figure(t, 4) for term, t in exact["t"].items()}
        columns["p"] = {term: _p_value(p) for term, p in exact["p"].items()}
        columns[""] = {
            term: next((stars for level, stars in _STARS if p < level), "")
            for term, p in exact["p"].items()
        }
    rows = [[term, *(column[term] for column in columns.values())] for term in exact["theta"]]
    shown = {key: figure(value, 5) for key, value in exact.items()}
    lines = [aligned([["term", *columns], *rows]), ""]
    if exact["freedom"]:
        lines.append(
            "Residual standard error {residual_sd} on {freedom} degrees of freedom".format(**shown)
        )
    lines.append(
        "R² {r2}, adjusted {adjusted_r2}; condition number {condition_number}".format(**shown)
    )
    if exact["reason"]:
        lines.append(f"No tests: {exact['reason']}.")
    else:
        criteria = f"AIC {exact['aic']:.2f}, BIC {exact['bic']:.2f}"
        lines.append(f"F {shown['f']}, p {_p_value(exact['f_p'])}; {criteria}")
    return "\n".join(lines)


def describe_scores(scores: Facts) -> str:
    found = {name: scores[name] for name in ("train", "cv", "holdout") if scores[name]}
    rows = [
        [name, f"{score['rows']:,}", *(figure(score[key], 6) for key in ("rmse", "mae", "r2"))]
        for name, score in found.items()
    ]
    lines = [aligned([["scores", "rows", "RMSE", "MAE", "R²"], *rows])]
    if sample := scores["train"].get("mae_from"):
        lines.append(f"MAE is from {sample}.")
    if reason := scores["reasons"].get("cv"):
        lines.append(f"No cross-validation: {reason}.")
    return "\n".join(lines)


def describe_predictions(predictions: Facts) -> str:
    rows = [[point, found["prediction"], found["range"]] for point, found in predictions.items()]
    return aligned([["at", "prediction", ""], *rows]) if rows else ""
