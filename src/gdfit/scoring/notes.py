"""The few things that a good colleague would point out about a fit. A sound one gets none."""

import re

import numpy as np

from gdfit.common.advice import Advice
from gdfit.common.names import find, listing
from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.model.design import EPSILON
from gdfit.model.distributions import f_tail
from gdfit.model.folds import Folds
from gdfit.model.terms import Term, columns_in
from gdfit.model.variables import name_of, numbers_of, operation_of, renamed
from gdfit.scoring.scores import Scores
from gdfit.solving.descent import exact_fit
from gdfit.solving.result import Fit

_MUCH = 0.2  # of the variance that is left: enough to change what the model says
_ROWS_A_LEVEL = 3  # with fewer, levels would fit noise
_BY_CHANCE = 1e-4  # small enough that no column of a wide table passes by luck
_DETERMINED = 1e-5  # of the target's variance: less is left by rounding than by the world
_STANDS_OUT = 30  # times the residual's deviation: the effect of a column that takes part
_SPARE_ROWS = 10  # with fewer, any target is nearly determined
_LONG_ORDER = 30  # rows: fewer may share an order by a common trend
_COMPARED_ROWS = 2000  # enough to tell any two orders apart
_MOST_NAMED = 8
_OVERFITTED = 2  # times the training MSE
_VISIBLE, _GLARING = 0.05, 0.15  # losses of R²: one that counts where the MSE doubles, and anywhere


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
    declared = list(map(str, folds.data.numbers or []))  # the user knows that these are no codes
    slopes -= {column for column in rows.names if find(declared, column) is not None}
    if folds.data.formula:  # which would refuse the powers of a category
        slopes -= {part.variable for part in parts if part.power > 1}
    whole = {
        column: values
        for column, values in zip(rows.names, rows.numbers, strict=True)
        if column in slopes and not np.any(values[:20] % 1 > 0) and not np.any(values % 1 > 0)
    }
    if not whole or not fit.exact.cost:
        return None
    residuals = numbers_of(design.target, rows) - folds.fitted(
        design, fit.exact.coefficients, folds.training
    )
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
    """The R² of each residual on the others of its level; 0 if their likeness may be chance.

    Leaving the row itself out gives no credit for a rare value that meets an outlier.
    """
    distinct, codes = np.unique(values, return_inverse=True)
    levels, rows = len(distinct), len(values)
    if levels < 3 or rows < _ROWS_A_LEVEL * levels:  # a slope fits two levels in full
        return 0.0
    residuals = residuals - np.average(residuals, weights=weights)
    sums, sizes = np.bincount(codes, weights * residuals), np.bincount(codes, weights)
    total, between = float(weights @ residuals**2), float(np.sum(sums**2 / sizes))
    if between < _MUCH * total or not total:
        return 0.0
    f = between / (levels - 1) / (max(total - between, EPSILON * total) / (rows - levels))
    if f_tail(f, levels - 1, rows - levels) > _BY_CHANCE:
        return 0.0
    others = sizes[codes] - weights
    means = (sums[codes] - weights * residuals) / np.where(others > 0, others, np.inf)
    return 1 - float(weights @ (residuals - means) ** 2) / total


def _determined_target(fit: Fit) -> Advice | None:
    """Some of the features give the target away, and so leave nothing to the others."""
    folds, design = fit.folds, fit.problem.design
    columns = _summands(folds) or _recodings(folds)
    others = set(columns_in(design.terms[at] for at in fit.problem.kept)) - set(columns)
    if not columns or not others:
        return None
    verb = "determines" if len(columns) == 1 else "determine"
    return Advice(
        f"{listing(columns, _MOST_NAMED)} {verb} {name_of(design.target)} all but exactly. "
        "If that is not known when you predict, try",
        _without(folds, columns),
    )


def _summands(folds: Folds) -> list[str]:
    """The columns whose terms add up to the target, as a total's parts do."""
    plain = folds.problem(folds.training)
    if plain.rows < len(plain.noise) + _SPARE_ROWS:
        return []
    if not plain.factor[-1, -1] ** 2 < _DETERMINED * plain.variance:
        return []
    exact = exact_fit(folds, Descent()).exact
    if 2 * exact.cost >= _DETERMINED * plain.variance:
        return []
    effects = np.abs(exact.theta) * plain.deviations
    taking_part = np.flatnonzero(effects > _STANDS_OUT * np.sqrt(2 * exact.cost))
    return columns_in(plain.design.terms[plain.kept[at]] for at in taking_part)


def _recodings(folds: Folds) -> list[str]:
    """The number features that put the rows in just the target's order, as its log would."""
    rows = folds.sampled(folds.training)
    target = numbers_of(folds.design.target, rows)
    _, distinct = np.unique(target, return_index=True)  # a row for each value, in rising order
    if len(distinct) < _LONG_ORDER:
        return []
    chosen = distinct[:: len(distinct) // _COMPARED_ROWS + 1]
    features = set(columns_in(folds.design.terms)) - set(folds.roles.dates)
    found = []
    for column, steps in zip(rows.names, np.diff(rows.numbers[:, chosen]), strict=True):
        # Rounding may make ties, but never turns the order round.
        is_ordered = np.all(steps >= 0) or np.all(steps <= 0)
        if column in features and is_ordered and np.count_nonzero(steps) > len(steps) / 2:
            found.append(column)
    return found


def _without(folds: Folds, columns: list[str]) -> dict[str, object]:
    """The options that leave these columns out."""
    if formula := folds.data.formula:
        terms = [term for term in folds.design.terms if set(columns_in([term])) & set(columns)]
        effects = dict.fromkeys(_as_effect(term, folds) for term in terms)
        removed = "".join(f" - {effect}" for effect in effects if effect)
        before = re.findall(r"^(?:`[^`]*`|[^|])*", formula)[0]  # up to any absorbed categories
        return {"formula": f"{before.rstrip()}{removed} {formula[len(before) :]}".rstrip()}
    if folds.data.features:
        return {"features": [name for name in folds.roles.features if name not in columns]}
    return {"ignore": [*(folds.data.ignore or []), *columns]}


def _as_effect(term: Term, folds: Folds) -> str:
    """What a formula says to get this term; nothing for a gap's indicator, which comes unasked."""
    texts = []
    for variable, power, _, _ in term:
        if operation_of(variable) == "missing":
            return ""
        text = name_of(renamed(variable, lambda name: name if name.isidentifier() else f"`{name}`"))
        is_level = name_of(variable) in (*folds.roles.categories, *(folds.data.categories or []))
        if operation_of(variable) == "C" and not is_level:
            text = f"C({text})"
        texts.append(text if power == 1 else f"{text}^{power}")
    return ":".join(texts)


def _overfitting(fit: Fit, scores: Scores) -> Advice | None:
    train, cv = scores.train, scores.cv
    if cv is None or cv.r2 is None or train.r2 is None or fit.search:
        return None
    loss = train.r2 - cv.r2
    if loss < (_VISIBLE if cv.mse > _OVERFITTED * train.mse else _GLARING):
        return None
    return Advice(
        f"R² is {train.r2:.2f} on the training rows, but {cv.r2:.2f} by cross-validation, "
        "which is what new rows will get. A penalty may help",
        {"ridge": "auto"},
    )
