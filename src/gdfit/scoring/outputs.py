"""What the evaluate stage writes and prints."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gdfit.common.advice import Advice
from gdfit.common.errors import Spelling
from gdfit.common.files import Files, as_json, as_metrics
from gdfit.common.names import listing
from gdfit.common.printing import aligned, figure
from gdfit.model.model import CONFIDENCE, Model, Penalty
from gdfit.model.variables import Variable, name_of, transform_note, untransformed
from gdfit.scoring.inference import Inference, infer
from gdfit.scoring.notes import notes_on
from gdfit.scoring.scores import Scores, all_scores
from gdfit.solving.outputs import theta_table
from gdfit.solving.result import Fit

Predictions = Mapping[str, Mapping[str, Any]]

_PER_CENT = f"{CONFIDENCE:.0%}"
_STARS = ((0.001, "***"), (0.01, "** "), (0.05, "*  "), (0.1, ".  "))
_LEAST_P = 2e-16  # as R prints it


class Evaluation(NamedTuple):
    """All that is found out about a fit."""

    scores: Scores
    exact: Inference
    notes: list[Advice]

    @staticmethod
    def of(fit: Fit) -> "Evaluation":
        """Scores the fit, infers on its exact solution, and takes notes on both."""
        scores, exact = all_scores(fit), infer(fit)
        return Evaluation(scores, exact, notes_on(fit, scores, exact))


def evaluation_files(
    model: Model, evaluation: Evaluation, predictions: Predictions, spell: Spelling
) -> Files:
    """The metrics of a model, and their summary in words."""
    return {
        "metrics/scores.json": as_metrics(evaluation.scores.to_json()),
        "metrics/exact.json": as_metrics(vars(evaluation.exact)),
        "metrics/predictions.json": as_metrics(predictions),
        "metrics/notes.json": as_json([note.spelled(spell) for note in evaluation.notes]),
        "metrics/summary.txt": _summary(model, evaluation, spell).encode(),
    }


def _summary(model: Model, evaluation: Evaluation, spell: Spelling) -> str:
    """The exact fit's table. If the model stopped short, that comes first, and its theta too."""
    title = f"Exact fit of {name_of(model.design.target)}"
    if model.shortfall:
        own, best = figure(evaluation.scores.train.r2, 5), figure(evaluation.exact.r2, 5)
        parts = [
            model.shortfall.spelled(spell),
            f"The stored model has R² {own}. The exact fit, which is described below, has {best}.",
            title,
            describe_exact(evaluation.exact, model.penalty, model.theta),
        ]
    else:
        parts = [title, describe_exact(evaluation.exact, model.penalty)]
    return "\n\n".join([*parts, *describe_notes(evaluation.notes, spell)]) + "\n"


def describe_notes(notes: list[Advice], spell: Spelling) -> list[str]:
    """A line for each note."""
    return [f"Note: {note.spelled(spell)}" for note in notes]


def _p_value(p: float) -> str:
    return f"<{_LEAST_P}" if p < _LEAST_P else figure(p, 3)


def _stars(p: float) -> str:
    return next((stars for level, stars in _STARS if p < level), "")


def describe_exact(
    exact: Inference, penalty: Penalty, descent: Mapping[str, float] | None = None
) -> str:
    """The coefficient table, with the descent's theta beside it where that differs."""
    columns: dict[str, Mapping[str, object]] = {"estimate": exact.theta}
    if descent and descent != exact.theta:
        columns = {"descent": descent, "exact": exact.theta}
    for heading, values, digits in (
        ("std. error", exact.stderr, 5),
        (f"{_PER_CENT} low", exact.low, 5),
        (f"{_PER_CENT} high", exact.high, 5),
        ("t", exact.t, 4),
    ):
        if values:
            columns[heading] = {term: figure(value, digits) for term, value in values.items()}
    if exact.p:
        columns["p"] = {term: _p_value(p) for term, p in exact.p.items()}
        columns[""] = {term: _stars(p) for term, p in exact.p.items()}
    rows = [[term, *(column.get(term, "") for column in columns.values())] for term in exact.theta]
    return "\n".join([theta_table(["term", *columns], rows, penalty), "", *_overall(exact)])


def _overall(exact: Inference) -> list[str]:
    """The lines under the coefficient table."""
    lines = []
    if exact.absorbed:
        counts = [f"{name} ({levels:,} levels)" for name, levels in exact.absorbed.items()]
        lines.append(f"Absorbed: {listing(counts)}; within R² {figure(exact.within_r2, 5)}")
    if exact.errors:
        kind = f"{exact.errors} (HC1)" if exact.errors == "robust" else exact.errors
        if exact.clusters:
            kind += f" (CR1, {exact.clusters:,} clusters, {exact.freedom} degrees of freedom)"
        lines.append(f"Standard errors: {kind}")
        lines.append(
            f"Residual standard error {figure(exact.residual_sd, 5)} "
            f"on {exact.residual_freedom} degrees of freedom"
        )
    r2 = "Uncentred R²" if exact.r2_kind == "uncentred" else "R²"
    lines.append(
        f"{r2} {figure(exact.r2, 5)}, adjusted {figure(exact.adjusted_r2, 5)}; "
        f"condition number {figure(exact.condition_number, 5)}"
    )
    if exact.reason:
        return [*lines, f"No tests: {exact.reason}."]
    test = "" if exact.f_p is None else f"F {figure(exact.f, 5)}, p {_p_value(exact.f_p)}; "
    return [*lines, f"{test}AIC {exact.aic:.2f}, BIC {exact.bic:.2f}"]


def describe_scores(scores: Scores, target: Variable) -> str:
    """The scores as a table, and what qualifies them."""
    keys = {"RMSE": "rmse", "MAE": "mae", "R²": "r2"}
    if scores.train.rmse_in_units is not None:
        keys[f"RMSE of {name_of(untransformed(target))}"] = "rmse_in_units"
    rows = [
        [name, f"{score.rows:,}", *(figure(getattr(score, key), 6) for key in keys.values())]
        for name, score in scores.found.items()
    ]
    lines = [aligned([["scores", "rows", *keys], *rows])]
    if scores.split != "random":
        lines.append(f"The split is by {scores.split}.")
    if note := transform_note(target):
        lines.append(f"{note} All scores but the last are of {name_of(target)}.")
    if sample := scores.train.mae_from:
        sampled = "MAE and the last column are" if note else "MAE is"
        lines.append(f"{sampled} from {sample}.")
    for name, score in scores.found.items():
        if score.unseen:
            counts = listing([f"{column} ({rows:,})" for column, rows in score.unseen.items()], 8)
            lines.append(f"In {name}, rows with an unseen level got the average one: {counts}.")
    if reason := scores.reasons.get("cv"):
        lines.append(f"No cross-validation: {reason}.")
    return "\n".join(lines)


def describe_predictions(predictions: Predictions) -> str:
    """The points of `predict.at` as a table; nothing if there are none."""
    rows = [[point, found["prediction"], found["range"]] for point, found in predictions.items()]
    return aligned([["at", "prediction", ""], *rows]) if rows else ""
