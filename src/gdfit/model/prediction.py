"""A model's predictions for rows in memory, under a policy for gaps and unseen levels."""

from dataclasses import replace

import numpy as np

from gdfit.common.names import listing
from gdfit.common.rows import MISSING_LEVEL, Category, Flags, Floats, Rows
from gdfit.model.effects import unambiguous_spellings
from gdfit.model.level_index import gaps_in, keys_of
from gdfit.model.model import Model
from gdfit.model.terms import variables_in
from gdfit.model.variables import (
    RowError,
    Variable,
    category_of,
    columns_of,
    gap_of,
    in_units,
    is_category,
    name_of,
    numbers_of,
)

Columns = dict[str, Floats]
Unknowns = dict[Variable, Flags]


class OverflowingError(RowError):
    """A prediction past the range of a float64."""


def respelled(model: Model, rows: Rows) -> Rows:
    """The rows with levels as the model spells them, where they differ only in letter case."""
    categories = {}
    for column, category in rows.categories.items():
        if effects := model.effects.get(("C", column)):
            each = Category(category.levels, np.arange(len(category.levels)))
            new = np.flatnonzero(effects.index.codes(each) < 0).tolist()
            folded = effects.spellings if new else {}
        else:
            known = model.design.shares.get(("C", column), {})
            new = [at for at, level in enumerate(category.levels) if level not in known]
            folded = unambiguous_spellings(list(known))
        levels = category.levels.copy()
        for at in new:
            levels[at] = folded.get(levels[at].casefold(), levels[at])
        categories[column] = Category(levels, category.codes)
    return replace(rows, categories=categories)


def unseen(model: Model, category: Variable, rows: Rows) -> Flags:
    """The rows whose level no training row had."""
    if effects := model.effects.get(category):
        return effects.codes(category, rows) < 0
    return model.design.codes(category, rows) < 0


def unknowns(model: Model, rows: Rows) -> Unknowns:
    """For each variable that has any, the rows with a gap or with a level that is new."""
    found = {}
    for variable in [*variables_in(model.used_design.terms), *model.effects]:
        if is_category(variable):
            flags = unseen(model, variable, rows) | gaps_in(keys_of(variable, rows))
        else:
            flags = np.isnan(numbers_of(variable, rows))
        if flags.any():
            found[variable] = flags
    return found


def predictable(model: Model, rows: Rows, unknown: Unknowns, missing: str) -> Flags:
    """The rows that get a prediction. Raises a `RowError` for one that the policy refuses."""
    usable = np.ones(len(rows), bool)
    for variable, flags in unknown.items():
        if missing == "drop":
            usable &= ~flags
        elif missing == "error":
            raise _refusal(model, rows, variable, int(flags.argmax()))
        elif not is_category(variable) and variable not in model.design.fills:
            problem = "the model's file is of format 1, which holds no mean to fill the gap with"
            raise RowError(
                int(flags.argmax()),
                f"column {name_of(variable)!r}: {problem}. Fit again, or leave such rows empty",
                missing="drop",
            )
    return usable


def _refusal(model: Model, rows: Rows, variable: Variable, row: int) -> RowError:
    """The error for a row with a gap, or with a level that the model has never seen."""
    columns = columns_of(variable)
    if is_category(variable):
        category = category_of(variable, rows.take(slice(row, row + 1)))
        if (level := category.levels[category.codes[0]]) != MISSING_LEVEL:
            known = f"{model.absorbed[variable]:,} others" if variable in model.absorbed else ""
            return RowError(
                row,
                f"column {columns[0]!r}: the model has never seen {level!r}. It knows "
                f"{known or listing(list(model.design.shares[variable]))}. Leave such rows empty "
                "with drop, or give them the average level",
                missing="fill",
            )
    else:
        columns = [column for column in columns if np.isnan(rows.column(column)[row])]
    return RowError(row, f"column {columns[0]!r}: the value is missing", missing="drop")


def predicted(model: Model, rows: Rows, missing: str) -> Columns:
    """The columns that `gdfit predict` adds, in the target's own units; NaN for a dropped row."""
    rows = respelled(model, rows)
    unknown = unknowns(model, rows)
    usable = predictable(model, rows, unknown, missing)
    with np.errstate(all="ignore"):
        fitted = {"prediction": model.fitted(rows)} | model.intervals(rows)
        columns = {name: in_units(model.design.target, values) for name, values in fitted.items()}
        outside = model.outside(rows) | _untrained(model, rows, unknown)
        columns["outside_data"] = outside.astype(float)
    overflowing = usable & (np.isnan(columns["prediction"]) | np.isinf([*columns.values()]).any(0))
    if overflowing.any():
        problem = "far outside the data: the prediction overflows. Correct or remove the row"
        raise OverflowingError(int(overflowing.argmax()), problem)
    return columns if usable.all() else {n: np.where(usable, v, np.nan) for n, v in columns.items()}


def _untrained(model: Model, rows: Rows, unknown: Unknowns) -> Flags:
    """The rows with a level, or a gap in a column, that no training row had."""
    design = model.design
    indicated = {name_of(variable) for variable in variables_in(design.terms)}
    untrained = np.zeros(len(rows), bool)
    for variable, flags in unknown.items():
        if is_category(variable):
            untrained |= unseen(model, variable, rows)
        elif name_of(gap_of(variable)) not in indicated:
            untrained |= flags
    return untrained
