"""All that is kept of a table: a factor for each group of rows, and a sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gdfit.common.params import Data, Split
from gdfit.common.rows import MISSING_LEVEL, Account, Flags, Floats, Indices, Roles, Rows
from gdfit.model.absorption import AbsorbedCategory, Absorption, Projection, Training
from gdfit.model.design import Design
from gdfit.model.effects import Effects, LevelEffects
from gdfit.model.factor import Factor
from gdfit.model.families import Families
from gdfit.model.monomials import as_terms
from gdfit.model.problem import Measurement, Problem
from gdfit.model.terms import Atom
from gdfit.model.variables import Variable, is_category, numbers_of

Groups = Sequence[int]


class LevelCounts(NamedTuple):
    """The rows that have one level, and their weight, in each group."""

    rows: Floats
    weight: Floats


# By category and level. A number variable's gaps count as its level MISSING_LEVEL.
Levels = dict[Variable, dict[str, LevelCounts]]


class Validation(NamedTuple):
    """One round of cross-validation."""

    training: Groups
    scored: int


class Sandwich(NamedTuple):
    """What robust or clustered errors need from the training rows."""

    scores: Floats  # the factor of the rows' or clusters' scores, over the sum of all weights
    cluster: str | None = None  # the column
    clusters: int | None = None  # how many
    nested: int = 0  # the degrees of freedom of absorbed categories that lie within the clusters


@dataclass(frozen=True)
class Folds:
    """A table, reduced to what fitting and scoring need.

    Its groups are the folds or the spans of time, and last the hold-out, which may be empty.
    """

    design: Design  # learned from all the training groups
    monomials: Design  # the columns that were summed while reading
    factors: list[Factor]  # over the monomials, for each group
    counts: list[int]  # rows in each group
    roles: Roles
    data: Data
    split: Split
    sample: Rows
    sample_groups: Indices  # the group of each sampled row
    levels: Levels = field(default_factory=dict)
    ranges: dict[str, list[float]] = field(default_factory=dict)  # of the training rows
    log_weight: float = 0.0  # the sum of the training rows' log weights
    account: Account = field(default_factory=Account)
    # What later passes add, where they are needed:
    measurement: Measurement | None = None
    sandwich: Sandwich | None = None
    absorption: Absorption | None = None

    @property
    def training(self) -> Groups:
        """All groups but the hold-out."""
        return range(len(self.counts) - 1)

    @property
    def holdout(self) -> int:
        """The group of the rows that are held out."""
        return len(self.counts) - 1

    @property
    def whole(self) -> bool:
        """Whether the sample is the whole table."""
        return len(self.sample) == sum(self.counts)

    def validations(self, groups: Groups) -> list[Validation]:
        """The rounds that cross-validate a fit to these groups."""
        filled = self.filled(groups)
        if len(filled) < 2:
            return []
        if self.split.is_by_time:
            # Groups 0 and 1 are the halves of the first span. The second half is scored only when
            # there is no later span, as when a penalty is chosen within the first.
            later = [group for group in filled if group > 1] or list(filled[1:])
            return [Validation([g for g in filled if g < scored], scored) for scored in later]
        return [Validation([g for g in filled if g != scored], scored) for scored in filled]

    def trainings(self) -> list[Training]:
        """Each set of groups that may be fitted: all, those of each round, and of its rounds."""
        whole = self.filled(self.training)
        outer = [tuple(validation.training) for validation in self.validations(whole)]
        inner = [tuple(v.training) for groups in outer for v in self.validations(groups)]
        return list(dict.fromkeys([whole, *outer, *inner]))

    def filled(self, groups: Groups) -> Training:
        """Those of the groups that have rows."""
        return tuple(group for group in groups if self.counts[group])

    def rows_in(self, groups: Groups) -> int:
        """How many rows these groups have."""
        return sum(self.counts[group] for group in groups)

    def in_sample(self, groups: Groups) -> Flags:
        """Which of the sample's rows belong to these groups."""
        is_chosen = np.zeros(len(self.counts), bool)
        is_chosen[list(groups)] = True
        return is_chosen[self.sample_groups]

    def sampled(self, groups: Groups) -> Rows:
        """The sample's rows that belong to these groups."""
        chosen = self.in_sample(groups)
        return self.sample if chosen.all() else self.sample.take(np.flatnonzero(chosen))

    def factor(self, groups: Groups, design: Design) -> Factor:
        """The factor of these groups, over the design's terms, less its absorbed effects."""
        factors = self._factors(groups, design)
        if self.monomials.shares:
            # A category's monomials add up to 1, which only the slow QR can factor.
            return as_terms(Factor.stacked(factors), self.monomials, design).compressed()
        return as_terms(Factor.combined(factors), self.monomials, design)

    def _factors(self, groups: Groups, design: Design) -> list[Factor]:
        """Factors over the monomials that together stand for these groups.

        With absorbed categories, the groups must hold all that the design learned from, or none.
        """
        if not self.absorption:
            return [self.factors[group] for group in self.filled(groups)]
        projection = self._projection(design)
        others = [projection.others[group] for group in groups if group in projection.others]
        return others if len(others) == len(self.filled(groups)) else [projection.training, *others]

    def problem(self, groups: Groups, penalised: bool = False) -> Problem:
        """The problem of fitting these groups, with nothing learned from any other."""
        if list(groups) == list(self.training):
            return self._penalised if penalised else self._unpenalised
        design = self.learned_from(groups) if self.levels or self.absorption else self.design
        factor, rows = self.factor(groups, design), self.rows_in(groups)
        return Problem.of(design, factor, rows, penalised, absorbed=self._free_effects(design))

    @cached_property
    def _unpenalised(self) -> Problem:
        factor, rows = self.factor(self.training, self.design), self.rows_in(self.training)
        return Problem.of(
            self.design, factor, rows, False, self.measurement, self._free_effects(self.design)
        )

    @cached_property
    def _penalised(self) -> Problem:
        return replace(self._unpenalised, penalised=True, measurement=None)

    def learned_from(self, groups: Groups) -> Design:
        """The design, with the fills and the levels of these groups alone."""
        chosen = list(self.filled(groups))
        weight = sum(self.factors[group].weight for group in chosen)
        shares = {
            variable: {
                level: float(self.levels[variable][level].weight[chosen].sum() / weight)
                for level in levels
                if self.levels[variable][level].rows[chosen].any()
            }
            for variable, levels in self.design.shares.items()
        }
        own = None if list(groups) == list(self.training) else tuple(chosen)
        return replace(self.design, fills=self._means(chosen, weight), shares=shares, groups=own)

    def _means(self, groups: list[int], weight: float) -> dict[Variable, float]:
        """Each number variable's mean, over the rows that have a value."""
        factors = [self.factors[group] for group in groups]
        # The monomials' means are origin + distance, where the distance is small.
        origin = factors[0].shift
        sums = sum(f.matrix[:, 0] @ f.matrix + f.weight * (f.shift - origin) for f in factors)
        origins, distances = origin.tolist(), (np.asarray(sums) / weight).tolist()
        position = {term: at for at, term in enumerate(self.monomials.terms)}
        means = {}
        for variable in self.design.fills:
            centre, scale = self.design.centring(variable)
            at = position[(Atom(variable, centred=1 if variable in self.design.centrings else 0),)]
            stand_in = self.monomials.fills.get(variable, centre)
            # The gaps hold the stand-in, so all of the distance from it is due to the other rows.
            away = (centre + scale * origins[at] - stand_in) + scale * distances[at]
            if gaps := self.levels.get(variable, {}).get(MISSING_LEVEL):
                has_values = gaps.rows[groups].sum() < self.rows_in(groups)
                away *= weight / (weight - gaps.weight[groups].sum()) if has_values else 0
            means[variable] = float(stand_in + away)
        return means

    def unseen(self, groups: Groups, design: Design) -> dict[Variable, int]:
        """For each category, the rows of these groups that have a level which the design lacks."""
        found = {}
        for variable in filter(is_category, self.levels):
            strangers = self.levels[variable].keys() - design.shares[variable].keys()
            rows = sum(self.levels[variable][level].rows[list(groups)].sum() for level in strangers)
            if rows:
                found[variable] = int(rows)
        for at, category in enumerate(self._absorbed):
            by_group = self._projection(design).unseen
            if rows := sum(by_group[group][at] for group in groups if group in by_group):
                found[category.variable] = rows
        return found

    def squared_error(self, design: Design, coefficients: Floats, groups: Groups) -> Floats:
        """The weighted sum of squared errors on these groups, of one fit or of each row of fits."""
        slopes = coefficients / design.spread
        total = np.zeros(slopes.shape[:-1])
        for of_monomials in self._factors(groups, design):
            factor = as_terms(of_monomials, self.monomials, design)
            constant = slopes @ (factor.shift[:-1] - design.shift) - factor.shift[-1]
            errors = slopes @ factor.matrix[:, :-1].T - factor.matrix[:, -1]
            errors += np.multiply.outer(constant, factor.matrix[:, 0])
            total += np.sum(errors**2, axis=-1)
        return total

    def target_variance(self, groups: Groups) -> float:
        """The target's variance in these groups, absorbed effects included."""
        ends = [0, -1]  # the constant and the target
        factors = [
            Factor(self.factors[g].matrix[:, ends], self.factors[g].shift[ends]) for g in groups
        ]
        return float(Factor.stacked(factors).moments()[1][-1] ** 2)

    # The sample, as a fit sees it

    def fitted(self, design: Design, coefficients: Floats, groups: Groups) -> Floats:
        """The predictions for `sampled(groups)`, absorbed effects included."""
        fitted = Families.of(design).fitted(coefficients, self.sampled(groups))
        for effects, codes in self._sampled_effects(design, groups):
            fitted += (effects[-1] - coefficients @ effects[:-1])[codes]
        return fitted

    def columns(self, design: Design, groups: Groups) -> tuple[Floats, Floats]:
        """Z and y for `sampled(groups)`, less the absorbed effects."""
        rows = self.sampled(groups)
        z, y = design.matrix(rows), numbers_of(design.target, rows)
        for effects, codes in self._sampled_effects(design, groups):
            z -= effects[:-1, codes].T
            y = y - effects[-1, codes]
        return z, y

    # Absorbed categories

    @property
    def _absorbed(self) -> list[AbsorbedCategory]:
        return self.absorption.categories if self.absorption else []

    @property
    def absorbed_levels(self) -> dict[Variable, int]:
        """How many levels of each absorbed category the training rows have."""
        return {category.variable: int(category.seen.sum()) for category in self._absorbed}

    def column_effects(self) -> dict[Variable, Floats]:
        """Each absorbed category's effects, with shape (columns of [Z, y], levels)."""
        return {c.variable: self._on_columns(c.effects, self.design) for c in self._absorbed}

    def level_effects(self, coefficients: Floats) -> Effects:
        """The best effects of the absorbed levels, given these coefficients of the design."""
        found = {}
        for category in self._absorbed:
            effects = self._on_columns(category.effects, self.design)
            seen, values = np.flatnonzero(category.seen), effects[-1] - coefficients @ effects[:-1]
            found[category.variable] = LevelEffects(category.index.only(seen), values[seen])
        return found

    def _on_columns(self, effects: Floats, design: Design) -> Floats:
        """Effects on the monomials and the target, as effects on the columns of [Z, y]."""
        on_terms = as_terms(Factor(effects.T, np.zeros(len(effects))), self.monomials, design)
        return np.ascontiguousarray((on_terms.matrix / np.append(design.spread, 1)).T)

    def _sampled_effects(self, design: Design, groups: Groups) -> Iterator[tuple[Floats, Indices]]:
        """For each absorbed category: effects on [Z, y], and each sampled row's place in them."""
        if self.absorption:
            chosen = self.in_sample(groups)
            sampled = self._projection(design).sampled
            for category, effects in zip(self.absorption.categories, sampled, strict=True):
                yield self._on_columns(effects, design), category.sample_codes[chosen]

    def _projection(self, design: Design) -> Projection:
        assert self.absorption
        return self.absorption.projection(design.groups or self.filled(self.training))

    def _free_effects(self, design: Design) -> int:
        """The degrees of freedom that the absorbed categories take."""
        return sum(count - 1 for count in self._projection(design).levels) if self.absorption else 0
