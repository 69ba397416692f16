"""What all blocks must agree on, so that their tallies can be merged."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import MAX_LEVELS, Floats, Roles, Rows
from gdfit.loading.coding import check_terms
from gdfit.loading.specification import Specification
from gdfit.model.centring import Centring
from gdfit.model.design import Design
from gdfit.model.families import Families
from gdfit.model.monomials import monomials_for
from gdfit.model.terms import Atom, Term
from gdfit.model.variables import RowError, Variable, columns_of, is_category, name_of, numbers_of

# The levels that some rows have of each category. A number variable with gaps is listed too.
FoundLevels = Mapping[Variable, Collection[str]]


class TooManyLevelsError(GdfitError):
    """A category has more levels than can each have a term."""

    variable: Variable


class Layout(NamedTuple):
    """How to sum rows that have certain levels and gaps."""

    monomials: Families
    # Taken off each monomial and the target before they are summed by level. With None, each
    # level is spread into a column instead: slower, but never inexact.
    origin: Floats | None


@dataclass(frozen=True, eq=False)
class Scheme:
    """Which columns are summed, and about which values."""

    roles: Roles
    specification: Specification
    has_gaps: bool  # whether rows may come with gaps, to be filled
    groups: int  # how many, the hold-out included
    by_level: bool = True  # whether categories may be summed by level
    # For the number variables and the target, from some of the rows. Powers and products are
    # centred by these, and the centres stand in for gaps and are the origin of sums by level.
    middles: dict[Variable, Centring] = field(default_factory=dict)

    @property
    def needs_middles(self) -> bool:
        """Whether it cannot do without them, as a sum of plain number columns can."""
        return self.has_gaps or bool(self.categories or self.specification.multiplied)

    def centred_on(self, rows: Rows) -> Self:
        """With the middles of these rows."""
        variables = [*self.specification.numbers, self.specification.target]
        return replace(self, middles={v: _middle(v, rows) for v in variables})

    @cached_property
    def centrings(self) -> dict[Variable, Centring]:
        """The middles of the variables that are in powers or products."""
        return {variable: self.middles[variable] for variable in self.specification.multiplied}

    @cached_property
    def categories(self) -> list[Variable]:
        """The categories whose levels get terms."""
        return self.specification.categories

    @cached_property
    def doubtful(self) -> list[Variable]:
        """The number variables that may be undefined in a row, or have a gap."""
        numbers = self.specification.numbers
        return [variable for variable in numbers if self.has_gaps or isinstance(variable, tuple)]

    def layout(self, levels: FoundLevels) -> Layout:
        """How to sum rows that have these levels and gaps."""
        return _layout(self, tuple((v, frozenset(found)) for v, found in levels.items()))

    def monomials(self, levels: FoundLevels) -> Design:
        """The columns to sum for rows that have these levels and gaps."""
        return self.layout(levels).monomials.design

    def check_levels(self, variable: Variable, count: int) -> None:
        """Refuses a category past the limit."""
        if count > MAX_LEVELS:
            error = TooManyLevelsError(
                f"{name_of(variable)!r} has more than {MAX_LEVELS} levels, the limit for a "
                "category in a product. Group its values, or leave it out",
                ignore=self.roles.ignoring(columns_of(variable)[0]),
            )
            error.variable = variable
            raise error

    def check_size(self, levels: FoundLevels, rows: int) -> None:
        """Refuses a model past the limits, before its columns are built."""

        def least_terms(template: Term) -> int:
            categories = (atom.variable for atom in template if is_category(atom.variable))
            return math.prod(len(levels[variable]) - 1 for variable in categories)

        for variable in self.categories:
            self.check_levels(variable, len(levels[variable]))
        templates = self.specification.templates
        check_terms(sum(map(least_terms, templates)) if self.categories else len(templates), rows)


@lru_cache(maxsize=2)  # most blocks have the same levels as the one before
def _layout(scheme: Scheme, found: tuple[tuple[Variable, frozenset[str]], ...]) -> Layout:
    wanted, levels = scheme.specification, dict(found)
    stand_ins = {v: scheme.middles[v].centre for v in levels if not is_category(v)}
    monomials = monomials_for(wanted.target, wanted.templates, scheme.centrings, levels, stand_ins)
    if not (scheme.by_level and scheme.categories):
        return Layout(Families.of(monomials), None)
    # A centred variable has no such term, since its atoms say that they are centred.
    centres: dict[Term, float] = {(Atom(v),): m.centre for v, m in scheme.middles.items()}
    origin = [centres.get(term, 0.0) for term in [*monomials.terms, (Atom(wanted.target),)]]
    return Layout(Families.of(monomials), np.array(origin))


def _middle(variable: Variable, rows: Rows) -> Centring:
    try:
        values = numbers_of(variable, rows)
    except RowError:  # the scan will raise it again, and knows the row's place
        return Centring()
    values = values[~np.isnan(values)]
    if not len(values):
        return Centring()
    low, high = float(values.min()), float(values.max())
    mean = math.fsum(values) / len(values)
    return Centring.of(min(max(mean, low), high), high - low)  # a constant's mean is just itself
