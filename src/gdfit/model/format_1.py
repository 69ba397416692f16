"""Turns a model file of format 1 into one of format 2."""

from typing import Any

import numpy as np
from msgspec import Struct, convert

from gdfit.common.params import Positive
from gdfit.common.rows import Floats
from gdfit.model.model import TOO_FAR

_ROUNDING = 1e-8  # a converged descent lies this near, even where the standard errors are 0


class _Term(Struct, kw_only=True):
    """Power k > 1 is (x - origin) (x - centre)^(k - 1) / scale^k; origin is the centre, or 0."""

    column: str
    level: str | None = None
    power: int = 1
    origin: float = 0.0
    centre: float = 0.0
    scale: Positive = 1.0
    shift: float
    spread: float


class _Uncertainty(Struct):
    coefficients: list[float]
    root: list[float]  # the upper triangle, by rows
    variance: float
    freedom: int


class _Model(Struct):
    target: str
    theta: dict[str, float]
    columns: list[str]
    weight: str | None
    levels: dict[str, list[str]]
    ranges: dict[str, list[float]]
    intercept: bool
    offset: float
    terms: list[_Term]
    coefficients: list[float]
    uncertainty: _Uncertainty | str


def upgraded(stored: Any) -> dict[str, Any]:
    """Format 1 holds no means, so its gaps cannot be filled. Its levels count as equally common."""
    old = convert(stored, _Model)
    return {
        "target": old.target,
        "theta": old.theta,
        "status": None,
        "gap": None,
        "penalty": {},
        "missing": "error",
        "ranges": old.ranges,
        "roles": {
            "columns": old.columns,
            "target": old.target,
            "features": list(dict.fromkeys(term.column for term in old.terms)),
            "categories": list(old.levels),
            "weight": old.weight,
            "left_out": {},
        },
        "design": _design(old),
        "coefficients": _coefficients(old, old.coefficients),
        "ties": [],
        "uncertainty": _uncertainty(old),
    }


def _design(old: _Model) -> dict[str, Any]:
    centred = {term.column: term for term in old.terms if term.power > 1}
    terms: list[list[dict[str, Any]]] = [[]]
    shift, spread = [0.0], [1.0]
    for term in old.terms:
        unit = 1.0
        if term.level is not None:
            terms.append([{"variable": ["C", term.column], "level": term.level}])
        elif term.power == 1:  # was x itself, and is now x / scale
            terms.append([{"variable": term.column}])
            unit = centred[term.column].scale if term.column in centred else 1.0
        else:
            count = term.power if old.intercept else term.power - 1
            terms.append([{"variable": term.column, "power": term.power, "centred": count}])
        shift.append(term.shift / unit)
        spread.append(term.spread / unit)
    numbers = [{"variable": c, "centre": t.centre, "scale": t.scale} for c, t in centred.items()]
    categories = [
        {"variable": ["C", column], "shares": {level: 1 / len(levels) for level in levels}}
        for column, levels in old.levels.items()
    ]
    return {
        "target": old.target,
        "intercept": old.intercept,
        "terms": terms,
        "shift": shift,
        "spread": spread,
        "variables": [*numbers, *categories],
    }


def _coefficients(old: _Model, values: list[float]) -> list[float]:
    """With the offset as part of the constant's coefficient."""
    if old.intercept:
        return [old.offset + sum(values[:1]), *values[1:]]
    return [0.0, *values]


def _uncertainty(old: _Model) -> dict[str, Any] | str:
    if isinstance(old.uncertainty, str):
        return old.uncertainty
    count = len(old.coefficients)
    if len(old.uncertainty.root) != count * (count + 1) // 2:
        raise ValueError("its uncertainty does not match its terms")
    root = np.zeros((count, count))
    root[np.triu_indices(count)] = old.uncertainty.root
    if _is_far(np.array(old.coefficients), np.array(old.uncertainty.coefficients), root):
        return TOO_FAR
    rows = [row[at:].tolist() for at, row in enumerate(root)]
    return {
        "coefficients": _coefficients(old, old.uncertainty.coefficients),
        "root": rows if old.intercept else [[], *rows],
        "variance": old.uncertainty.variance,
        "freedom": old.uncertainty.freedom,
    }


def _is_far(coefficients: Floats, exact: Floats, root: Floats) -> bool:
    with np.errstate(all="ignore"):  # a damaged file may hold any number
        away = coefficients - exact
        if np.linalg.norm(away) <= _ROUNDING * np.linalg.norm(exact):
            return False
        return not root.diagonal().all() or bool(np.linalg.norm(np.linalg.solve(root, away)) > 1)
