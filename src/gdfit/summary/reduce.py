"""Reads a table once, block by block, and keeps its summary."""

import math
from functools import partial

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Data, Split
from gdfit.common.rows import MAX_MAGNITUDE, Floats, Roles, Rows
from gdfit.reading.cells import is_missing, kind_of, looks_numeric
from gdfit.reading.table import Block, Table
from gdfit.summary.sample import SAMPLE_CELLS, SAMPLE_ROWS
from gdfit.summary.split import groups
from gdfit.summary.summary import Summary
from gdfit.summary.tally import Plan, Tally
from gdfit.summary.terms import Term, powers


def _map(plan: Plan, block: Block) -> Tally:
    with np.errstate(all="ignore"):
        return Tally.of(plan, block)


def _merge(total: Tally, tally: Tally) -> Tally:
    with np.errstate(all="ignore"):
        total.absorb(tally)
    return total


def summarise(table: Table, data: Data, split: Split) -> Summary:
    roles = table.roles
    tally = table.scan(partial(_map, _plan(table, roles, data, split)), _merge)
    if tally is None or not tally.counts[:-1].any():
        raise GdfitError(
            f"{table.name} has no rows left to fit: each has a missing value or a weight of 0, "
            "or is held out"
        )
    tally.dropped = table.account.dropped
    _check_levels(tally, data, [roles.columns[at] for at in table._opened.declared])
    with np.errstate(all="ignore"):  # what overflows is refused next
        summary = _finished(tally, data)
    _check_magnitudes(table.name, summary)
    return summary


def _number_terms(roles: Roles, rows: Rows, data: Data) -> list[Term]:
    columns = [column for column in roles.features if column not in roles.categories]
    return [t for c in columns for t in powers(c, rows.column(c), data.degree, data.intercept)]


def _plan(table: Table, roles: Roles, data: Data, split: Split) -> Plan:
    rows = Rows(roles.numbers, np.empty((len(roles.numbers), 0)), {})
    if data.degree > 1 or roles.categories:
        rows = table.head
    omitted = dict.fromkeys(roles.categories, "") | {
        column: category.levels[np.bincount(category.codes).argmax()]
        for column, category in rows.categories.items()
        if len(rows)
    }
    size = min(SAMPLE_ROWS, SAMPLE_CELLS // (len(roles.features) * data.degree))
    return Plan(table.name, roles, split, _number_terms(roles, rows, data), omitted, size)


def _check_levels(tally: Tally, data: Data, typed: list[str]) -> None:
    """The faults that only the whole table shows."""
    name, roles = tally.plan.name, tally.plan.roles
    for column, levels in tally.levels.items():
        spellings: dict[str, str] = {}
        for level in sorted(levels) if data.case is None else ():
            if (other := spellings.setdefault(level.casefold(), level)) != level:
                raise GdfitError(
                    f"{name}: {column!r} has both {other!r} and {level!r}. Say whether levels "
                    "that differ in letter case are one (merge) or not (keep)",
                    case="merge",
                )
        numeric = len(levels) > 10 or all(looks_numeric(x) or is_missing(x) for x in levels)
        if column not in typed and numeric and kind_of(sorted(levels)) == "number":
            raise GdfitError(
                f"{name}: {column!r} starts as text, but goes on with numbers. "
                "Correct its first cells, or leave it out",
                ignore=roles.ignoring(column),
            )


def _check_magnitudes(name: str, summary: Summary) -> None:
    for term in [*summary.terms, Term(summary.roles.target)]:
        if term.level is None:
            low, high = summary.ranges[term.column]
            sampled = np.abs(summary.sample.column(term.column)).max()
            reach = max(-low, high, sampled, abs(term.centre))
            limit = MAX_MAGNITUDE ** (1 / term.power)
            if (
                max(reach, reach / term.scale) > limit
                or min(high - low or 1, term.scale) < 1 / limit
            ):
                raise GdfitError(
                    f"{name}: {term.column!r} runs from {low:g} to {high:g}, and at the power "
                    f"{term.power} that is too large, small or narrow to compute with; "
                    "use other units"
                )


def _finished(tally: Tally, data: Data) -> Summary:
    plan, roles = tally.plan, tally.plan.roles
    positions, sample = tally.sample.trimmed()
    sample_groups = groups(positions, plan.split)
    whole = len(sample) == tally.counts.sum()
    number_terms = plan.number_terms
    if whole:
        training = sample.take(np.flatnonzero(sample_groups < plan.split.folds))
        number_terms = _number_terms(roles, training, data)
    levels = {column: sorted(found) for column, found in tally.training_levels.items()}
    terms = number_terms + [Term(c, level) for c, found in levels.items() for level in found[1:]]
    order = {column: at for at, column in enumerate(roles.features)}
    terms.sort(key=lambda term: order[term.column])
    ranges: Floats = np.column_stack([tally.low, tally.high])
    return Summary(
        roles,
        plan.split,
        data.intercept,
        terms,
        levels,
        dict(zip(roles.numbers, ranges.tolist(), strict=True)),
        tally.counts.tolist(),
        tally.dropped,
        math.fsum(map(math.log, training.weights(roles.weight))) if whole else tally.log_weight,
        sample,
        sample_groups,
        None if whole else tally.factors_for(terms),
    )
