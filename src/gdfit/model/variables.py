"""Variables: a column, or a function of columns, written as plain data that cannot run code.

"area"                   a number column
("log", ("+", "x", 1.0)) log(x + 1)
("C", "city")            a column as a category
("weekday", "sold")      a date's year, month, weekday or hour, which is a category too
("missing", "area")      1 where area has a gap, else 0
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import MAX_MAGNITUDE, MISSING_LEVEL, Category, Floats, Rows

Variable = str | float | tuple[Any, ...]

FUNCTIONS = {"log": np.log, "log1p": np.log1p, "sqrt": np.sqrt, "exp": np.exp, "abs": np.abs}
OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
DATE_PARTS = ("year", "month", "weekday", "hour")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3}
_FIRST_WEEKDAY = WEEKDAYS.index("Thursday")  # of 1970-01-01, from which days are counted
_SECONDS_A_DAY = 86_400
_OPPOSITES = {"+": "-", "-": "+", "*": "/", "/": "*"}
_INVERSES: dict[str, Callable[[Floats], Floats]] = {
    "log": np.exp,
    "log1p": np.expm1,
    "sqrt": lambda root: np.maximum(root, 0) ** 2,
}


class RowError(GdfitError):
    """A fault in one row, whose place only the caller knows."""

    def __init__(self, row: int, message: str, **fix: object) -> None:
        super().__init__(message, **fix)
        self.row = row


class UndefinedError(RowError):
    """A row in which a variable has no value, as log(x) has none at 0."""


@contextmanager
def placed(place: Callable[[int], str]) -> Iterator[None]:
    """Puts the row's place before the message of a `RowError`."""
    try:
        yield
    except RowError as error:
        raise GdfitError(f"{place(error.row)}, {error.message}", **error.fix) from None


def operation_of(variable: Variable) -> str | None:
    """The outermost function or operator; None for a column or a number."""
    return variable[0] if isinstance(variable, tuple) else None


def is_category(variable: Variable) -> bool:
    """Whether the variable has levels, not numbers."""
    return isinstance(variable, tuple) and (variable[0] == "C" or variable[0] in DATE_PARTS)


def gap_of(variable: Variable) -> Variable:
    """The indicator of a number variable's gaps."""
    return ("missing", variable)


def columns_of(variable: Variable) -> list[str]:
    """The table's columns that the variable reads."""
    if isinstance(variable, tuple):
        return list(dict.fromkeys(name for inner in variable[1:] for name in columns_of(inner)))
    return [variable] if isinstance(variable, str) else []


def renamed(variable: Variable, rename: Callable[[str], str]) -> Variable:
    """The same function, of columns under other names."""
    if isinstance(variable, tuple):
        return (variable[0], *(renamed(inner, rename) for inner in variable[1:]))
    return rename(variable) if isinstance(variable, str) else variable


def numbers_read(variable: Variable) -> list[str]:
    """The variable's columns that must hold numbers. In `C(column)`, the column need not."""
    columns = columns_of(variable)
    return [column for column in columns if variable != ("C", column)]


def name_of(variable: Variable) -> str:
    """The variable as terms show it, such as `log(area)` or `I(x / z)`."""
    text = _written(variable)
    return f"I({text})" if operation_of(variable) in OPERATORS else text


def _written(variable: Variable, binding: int = 0) -> str:
    """The variable as text, in brackets if its operator binds less tightly than `binding`."""
    if not isinstance(variable, tuple):
        return variable if isinstance(variable, str) else level_of(variable)
    operation, first = variable[:2]
    if operation == "C":
        return name_of(first)
    if operation == "missing":
        columns = columns_of(first)
        return f"{columns[0] if len(columns) == 1 else name_of(first)} (missing)"
    if operation not in OPERATORS:
        return f"{operation}({_written(first)})"
    rank = _PRECEDENCE[operation]
    if operation == "^":
        text = f"{_written(first, rank + 1)}^{_written(variable[2], rank + 1)}"
    else:
        text = f"{_written(first, rank)} {operation} {_written(variable[2], rank + 1)}"
    return f"({text})" if rank < binding else text


def level_of(number: float) -> str:
    """A number as a level: the shortest text that tells it from every other."""
    return MISSING_LEVEL if np.isnan(number) else repr(float(number) + 0.0).removesuffix(".0")


def numbers_of(variable: Variable, rows: Rows) -> Floats:
    """The variable's value in each row; NaN where a column that it reads has a gap."""
    if isinstance(variable, str):
        return rows.column(variable)
    if not isinstance(variable, tuple):
        return np.full(len(rows), variable)
    operation, inputs = variable[0], [numbers_of(inner, rows) for inner in variable[1:]]
    if operation == "missing":
        return np.isnan(inputs[0]).astype(float)
    with np.errstate(all="ignore"):
        values: Floats = (FUNCTIONS | OPERATORS)[operation](*inputs)
    unusable = ~(np.abs(values) <= MAX_MAGNITUDE)
    if unusable.any():
        undefined = np.flatnonzero(unusable & ~np.isnan(inputs).any(axis=0))
        if len(undefined):
            raise _undefined(variable, rows, int(undefined[0]))
    return values


def _undefined(variable: Variable, rows: Rows, row: int) -> UndefinedError:
    cells = ", ".join(f"{name} is {rows.column(name)[row]:g}" for name in columns_of(variable))
    remedy = "change the formula"
    if operation_of(variable) in ("log", "log1p", "sqrt"):
        remedy = "shift the column in the formula, as log1p(x) and log(x + 10) do"
    return UndefinedError(
        row,
        f"where {cells}: {name_of(variable)} is undefined or too large. "
        f"Correct the row, or {remedy}",
    )


def category_of(variable: Variable, rows: Rows) -> Category:
    """The level of each row, for a variable that is a category."""
    assert isinstance(variable, tuple)
    operation, inner = variable
    if inner in rows.categories:
        return rows.categories[inner]
    numbers = numbers_of(inner, rows)
    if operation in DATE_PARTS:
        numbers = _date_part(operation, numbers)
    distinct = np.unique(numbers)
    codes = np.searchsorted(distinct, numbers)  # with few levels, far quicker than `return_inverse`
    levels = list(map(level_of, distinct.tolist()))
    if operation == "weekday":
        levels = [day if day == MISSING_LEVEL else WEEKDAYS[int(day)] for day in levels]
    return Category(levels, codes)


def _date_part(operation: str, days: Floats) -> Floats:
    """The year, month, weekday or hour of dates that are counted in days since 1970."""
    # A whole hour, as a fraction of a day, may be stored a hair too low.
    seconds = np.floor(np.round(np.nan_to_num(days) * _SECONDS_A_DAY, 3)).astype(np.int64)
    whole_days = seconds // _SECONDS_A_DAY
    if operation == "hour":
        values = seconds // 3600 - 24 * whole_days
    elif operation == "weekday":
        values = (whole_days + _FIRST_WEEKDAY) % 7
    else:
        months = whole_days.view("datetime64[D]").astype("datetime64[M]").view(np.int64)
        values = months % 12 + 1 if operation == "month" else months // 12 + 1970
    return np.where(np.isnan(days), np.nan, values)


def untransformed(target: Variable) -> Variable:
    """What a prediction is of: `price` for the targets `log(price)` and `log(price + 1)`."""
    return _undoing(target)[0]


def _undoing(target: Variable) -> tuple[Variable, list[Callable[[Floats], Floats]]]:
    """Takes a log or root, and any constants inside it, off a target: what is left, and the
    functions that undo them, in order.

    Each step keeps the order of values, so it turns medians and intervals into the same.
    """
    if not isinstance(target, tuple) or target[0] not in _INVERSES:
        return target, []
    inner, steps = target[1], [_INVERSES[target[0]]]
    while isinstance(inner, tuple) and inner[0] in _OPPOSITES:
        operation, rest, constant = inner
        if isinstance(rest, float) and operation in ("+", "*"):
            rest, constant = constant, rest
        if not isinstance(constant, float) or (operation in ("*", "/") and constant <= 0):
            break
        steps.append(partial(_with_constant, _OPPOSITES[operation], constant))
        inner = rest
    return inner, steps


def _with_constant(operation: str, constant: float, values: Floats) -> Floats:
    return np.asarray(OPERATORS[operation](values, constant))


def transform_note(target: Variable) -> str | None:
    """What a reader of predictions must know, if the target was fitted as its log or root."""
    if untransformed(target) == target:
        return None
    return (
        f"Predictions are medians of {name_of(untransformed(target))}, in its own units, "
        f"from the fit of {name_of(target)}."
    )


def in_units(target: Variable, fitted: Floats) -> Floats:
    """Fitted values of the target, as values of `untransformed(target)`."""
    with np.errstate(over="ignore"):
        for step in _undoing(target)[1]:
            fitted = step(fitted)
    return fitted
