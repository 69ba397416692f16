"""The few things that a good colleague would point out about a fit. A sound one gets none."""

import re

import numpy as np

from gdfit.common.advice import Advice
from gdfit.common.names import find, listing
from gdfit.common.params import Descent
from gdfit.common.rows import Flags, Floats, Rows
from gdfit.model.design import EPSILON
from gdfit.model.distributions import f_tail
from gdfit.model.folds import Folds
from gdfit.model.terms import Term, columns_in
from gdfit.model.variables import name_of, numbers_of, operation_of, renamed
from gdfit.scoring.inference import Inference
from gdfit.scoring.scores import Scores
from gdfit.solving.descent import exact_fit
from gdfit.solving.result import Fit

_FEW_CLUSTERS = 30  # the usual rules of thumb lie between 20 and 50
_FIRST_LOOK = 20  # rows, which rule out nearly all columns of a wide table at little cost

# For a code that is fitted as a slope
_MUCH = 0.2  # of the variance that is left: enough to change what the model says
_ROWS_A_LEVEL = 3  # with fewer, levels would fit noise
_BY_CHANCE = 1e-4  # small enough that no column of a wide table passes by luck

# For columns that determine the target
_DETERMINED = 1e-5  # of the target's variance: real noise leaves more
_STANDS_OUT = 30  # times the residual's deviation: the effect of a column that takes part
_SPARE_ROWS = 10  # beyond one for each term; with fewer, any target is nearly determined
_LONG_ORDER = 30  # rows: fewer may share an order by a common trend
_COMPARED_ROWS = 2000  # enough to tell any two orders apart
_MOST_NAMED = 8

# For overfitting: the R² that cross-validation must lose, by whether it also doubles the MSE
_LOSS_IF_DOUBLED, _LOSS_OTHERWISE = 0.05, 0.15


def notes_on(fit: Fit, scores: Scores, exact: Inference) -> list[Advice]:
    """The notes that apply to this fit, with the options to try."""
    notes = [
        _few_clusters(exact),
        _determined_target(fit),
        _code_as_slope(fit),
        _overfitting(fit, scores),
    ]
    return [note for note in notes if note]


def _few_clusters(exact: Inference) -> Advice | None:
    if not exact.clusters or exact.clusters >= _FEW_CLUSTERS:
        return None
    return Advice(
        f"The errors are {exact.errors}, which has only {exact.clusters} clusters. With fewer "
        f"than {_FEW_CLUSTERS}, clustered errors tend to be too small, so doubt a p near 0.05"
    )


def _code_as_slope(fit: Fit) -> Advice | None:
    """The whole-number column whose levels would explain most of what is left, if that is much."""
    folds, design = fit.folds, fit.problem.design
    rows = folds.sampled(folds.training)
    whole = _possible_codes(folds, rows)
    if not whole or not fit.exact.cost:
        return None
    fitted = folds.fitted(design, fit.exact.coefficients, folds.training)
    residuals = numbers_of(design.target, rows) - fitted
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


def _possible_codes(folds: Folds, rows: Rows) -> dict[str, Floats]:
    """The values of each column of whole numbers that has a slope, and could be a category."""
    atoms = [atom for term in folds.design.terms for atom in term]
    slopes = {atom.variable for atom in atoms} - {*folds.roles.dates}
    if folds.data.formula:  # which would refuse the powers of a category
        slopes -= {atom.variable for atom in atoms if atom.power > 1}
    declared = list(map(str, folds.data.numbers or []))  # the user knows that these are no codes
    codes = {}
    for at in np.flatnonzero(~np.any(rows.numbers[:, :_FIRST_LOOK] % 1 > 0, axis=1)):
        column, values = rows.names[at], rows.numbers[at]
        if column in slopes and find(declared, column) is None and not np.any(values % 1 > 0):
            codes[column] = values
    return codes


def _share_by_level(values: Floats, residuals: Floats, weights: Floats) -> float:
    """How much of the residuals the levels would explain; 0 if that is little, or may be chance.

    Each residual is predicted by the mean of the other rows of its level, so that a rare value
    which meets an outlier gets no credit.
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
    columns = _adding_up_to_target(folds) or _in_order_of_target(folds)
    others = set(columns_in(design.terms[at] for at in fit.problem.kept)) - set(columns)
    if not columns or not others:
        return None
    verb = "determines" if len(columns) == 1 else "determine"
    return Advice(
        f"{listing(columns, _MOST_NAMED)} {verb} {name_of(design.target)} all but exactly. "
        "If that is not known when you predict, try",
        _without(folds, columns),
    )


def _adding_up_to_target(folds: Folds) -> list[str]:
    """The columns whose terms add up to the target, as a total's parts do."""
    plain = folds.problem(folds.training)
    if plain.rows < len(plain.design.terms) + _SPARE_ROWS:
        return []
    if not plain.factor[-1, -1] ** 2 < _DETERMINED * plain.variance:  # the residual's square
        return []
    exact = exact_fit(folds, Descent()).exact
    if 2 * exact.cost >= _DETERMINED * plain.variance:
        return []
    effects = np.abs(exact.theta) * plain.deviations
    taking_part = np.flatnonzero(effects > _STANDS_OUT * np.sqrt(2 * exact.cost))
    return columns_in(plain.design.terms[plain.kept[at]] for at in taking_part)


def _in_order_of_target(folds: Folds) -> list[str]:
    """The number features that put the rows in just the target's order, as its log would."""
    rows = folds.sampled(folds.training)
    target = numbers_of(folds.design.target, rows)
    _, distinct = np.unique(target, return_index=True)  # a row for each value, in rising order
    if len(distinct) < _LONG_ORDER:
        return []
    compared = distinct[:: len(distinct) // _COMPARED_ROWS + 1]
    features = set(columns_in(folds.design.terms)) - set(folds.roles.dates)
    found = []
    for at in np.flatnonzero(_is_ordered(rows.numbers[:, compared[:_FIRST_LOOK]])):
        column, values = rows.names[at], rows.numbers[at, compared]
        changes = np.count_nonzero(np.diff(values))
        if column in features and _is_ordered(values) and changes > (len(values) - 1) / 2:
            found.append(column)
    return found


def _is_ordered(values: Floats) -> Flags:
    """Whether the values of each row only rise, or only fall. Ties, as from rounding, may occur."""
    steps = np.diff(values)
    return np.asarray(np.all(steps >= 0, axis=-1) | np.all(steps <= 0, axis=-1))


def _without(folds: Folds, columns: list[str]) -> dict[str, object]:
    """The options that leave these columns out."""
    if formula := folds.data.formula:
        terms = [term for term in folds.design.terms if set(columns_in([term])) & set(columns)]
        written = dict.fromkeys(_as_written(term, folds) for term in terms)
        removed = "".join(f" - {text}" for text in written if text)
        before = re.findall(r"^(?:`[^`]*`|[^|])*", formula)[0]  # up to any absorbed categories
        return {"formula": f"{before.rstrip()}{removed} {formula[len(before) :]}".rstrip()}
    if folds.data.features:
        return {"features": [name for name in folds.roles.features if name not in columns]}
    return {"ignore": [*(folds.data.ignore or []), *columns]}


def _as_written(term: Term, folds: Folds) -> str:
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
    """Cross-validation scores far below the training rows, and no penalty was searched for."""
    train, cv = scores.train, scores.cv
    if cv is None or cv.r2 is None or train.r2 is None or fit.search:
        return None
    loss = train.r2 - cv.r2
    if loss < (_LOSS_IF_DOUBLED if cv.mse > 2 * train.mse else _LOSS_OTHERWISE):
        return None
    return Advice(
        f"R² is {train.r2:.2f} on the training rows, but {cv.r2:.2f} by cross-validation, "
        "which is what new rows will get. A penalty may help",
        {"ridge": "auto"},
    )
