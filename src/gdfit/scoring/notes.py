"""The few things that a good colleague would point out about a fit. A sound one gets none."""

import numpy as np

from gdfit.common.advice import Advice
from gdfit.common.names import listing
from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.model.distributions import f_tail
from gdfit.model.folds import Folds
from gdfit.model.terms import columns_in
from gdfit.model.variables import name_of, numbers_of
from gdfit.scoring.scores import Scores
from gdfit.solving.descent import exact_fit
from gdfit.solving.result import Fit

_MUCH = 0.2  # of the variance that is left: enough to change what the model says
_ROWS_A_LEVEL = 3  # with fewer, levels would fit noise
_BY_CHANCE = 1e-4  # small enough that no column of a wide table passes by luck
_DETERMINED = 1e-5  # of the target's variance: less is left by rounding than by the world
_STANDS_OUT = 30  # times the residual's deviation: the effect of a column that takes part
_SPARE_ROWS = 10  # with fewer, any target is nearly determined
_OVERFITTED = 1.5  # times the training MSE
_VISIBLE = 0.05  # of R²


def notes_on(fit: Fit, scores: Scores) -> list[Advice]:
    """Each comes with the options to try."""
    notes = [_determined_target(fit), _code_as_slope(fit), _overfitting(fit, scores)]
    return [note for note in notes if note]


def _code_as_slope(fit: Fit) -> Advice | None:
    """The whole-number column whose levels would explain most of what is left, if that is much."""
    folds, design = fit.folds, fit.problem.design
    rows = folds.sampled(folds.training)
    parts = [part for term in design.terms for part in term]
    slopes = {part.variable for part in parts} - {*folds.roles.dates}
    if folds.data.formula:  # which would refuse the powers of a category
        slopes -= {part.variable for part in parts if part.power > 1}
    whole = {
        column: values
        for column, values in zip(rows.names, rows.numbers, strict=True)
        if column in slopes and not np.any(values[:20] % 1 > 0) and not np.any(values % 1 > 0)
    }
    if not whole or not fit.exact.cost:
        return None
    residuals = numbers_of(design.target, rows) - design.fitted(fit.exact.coefficients, rows)
    weights = rows.weights(folds.roles.weight)
    shares = {column: _share_by_level(v, residuals, weights) for column, v in whole.items()}
    column = max(shares, key=shares.__getitem__)
    if shares[column] < _MUCH:
        return None
    return Advice(
        f"{column} is fitted as a slope, but as levels it would explain about "
        f"{shares[column]:.0%} of what is left. If it is a code, try",
        {"categories": [*(folds.data.categories or []), column]},
    )


def _share_by_level(values: Floats, residuals: Floats, weights: Floats) -> float:
    """The adjusted R² of the residuals on the values as levels; 0 if that may be chance."""
    distinct, codes = np.unique(values, return_inverse=True)
    levels, rows = len(distinct), len(values)
    if levels < 3 or rows < _ROWS_A_LEVEL * levels:  # a slope fits two levels in full
        return 0.0
    means = np.bincount(codes, weights * residuals) / np.bincount(codes, weights)
    total = float(weights @ (residuals - np.average(residuals, weights=weights)) ** 2)
    within = float(weights @ (residuals - means[codes]) ** 2) / (rows - levels)
    between = (total - within * (rows - levels)) / (levels - 1)
    if between <= 0 or (
        within and f_tail(between / within, levels - 1, rows - levels) > _BY_CHANCE
    ):
        return 0.0
    return 1 - within / (total / (rows - 1))


def _determined_target(fit: Fit) -> Advice | None:
    """Some of the features give the target all but exactly, as a total's parts do."""
    folds = fit.folds
    plain = folds.problem(folds.training)
    if plain.rows < len(plain.noise) + _SPARE_ROWS:
        return None
    if not plain.factor[-1, -1] ** 2 < _DETERMINED * plain.variance:
        return None
    exact = exact_fit(folds, Descent()).exact
    effects = np.abs(exact.theta) * plain.deviations
    taking_part = np.flatnonzero(effects > _STANDS_OUT * np.sqrt(2 * exact.cost))
    columns = columns_in(plain.design.terms[plain.kept[at]] for at in taking_part)
    others = set(columns_in(plain.design.terms[at] for at in plain.kept)) - set(columns)
    if not columns or not others or 2 * exact.cost >= _DETERMINED * plain.variance:
        return None
    verb = "determines" if len(columns) == 1 else "determine"
    return Advice(
        f"{listing(columns, 8)} {verb} {name_of(plain.design.target)} all but exactly. "
        "If that is not known when you predict, try",
        _without(folds, columns),
    )


def _without(folds: Folds, columns: list[str]) -> dict[str, object]:
    """The options that leave these columns out."""
    if formula := folds.data.formula:
        effects, bar, absorbed = formula.partition("|")
        removed = "".join(f" - {name if name.isidentifier() else f'`{name}`'}" for name in columns)
        return {"formula": f"{effects.rstrip()}{removed} {bar}{absorbed}".rstrip()}
    if folds.data.features:
        return {"features": [name for name in folds.roles.features if name not in columns]}
    return {"ignore": [*(folds.data.ignore or []), *columns]}


def _overfitting(fit: Fit, scores: Scores) -> Advice | None:
    train, cv = scores.train, scores.cv
    if cv is None or cv.r2 is None or train.r2 is None or fit.search:
        return None
    if cv.mse < _OVERFITTED * train.mse or train.r2 - cv.r2 < _VISIBLE:
        return None
    return Advice(
        f"R² is {train.r2:.2f} on the training rows, but {cv.r2:.2f} by cross-validation, "
        "which is what new rows will get. A penalty may help",
        {"ridge": "auto"},
    )
