"""Takes the absorbed categories out of the folds' factors, from their sums by level alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.names import listing
from gdfit.common.rows import Floats, Indices
from gdfit.common.threads import cores, pool
from gdfit.loading.absorbing.level_sums import LevelSums, Pairs, Summing
from gdfit.loading.absorbing.level_system import (
    MAX_STEPS,
    ByLevel,
    LevelSystem,
    MatrixSum,
    UnconvergedError,
)
from gdfit.loading.passes import Passes
from gdfit.loading.tallying.gram import root
from gdfit.loading.totals import check_totals
from gdfit.model.absorption import AbsorbedCategory, Absorption, Projection, Training
from gdfit.model.factor import Factor, norms, square_triangular
from gdfit.model.families import Families
from gdfit.model.folds import Folds
from gdfit.model.level_index import keys_of
from gdfit.model.variables import Variable, name_of

# Of a column's size, how much the levels may still explain. Slopes are off by its square.
_TOLERANCE, _FOLD_TOLERANCE = 1e-10, 1e-7
_SUMS = 1e-12  # what long sums may lose, of their columns' sizes
# Subtracting what the levels explain loses 1e-16 over the share that is left. Below this share,
# the rows are summed again with the first effects taken off.
_LEAST_SHARE = 1e-5


class _Solved(NamedTuple):
    """The columns' fit by the levels, on some training groups."""

    projection: Projection
    effects: list[Floats]  # by category, with shape (columns, levels)
    least_share: float  # the least share of its variance that any sum of columns has left


def absorption_of(folds: Folds, passes: Passes, absorbed: Sequence[Variable]) -> Absorption:
    """Sums the rows by level, and solves for the whole fit and for each round of validation."""
    indexes = passes.indexes
    sizes = {v: len(indexes[v]) for v in sorted(absorbed, key=lambda v: -len(indexes[v]))}
    monomials, whole = folds.monomials, folds.filled(folds.training)
    for variable, size in sizes.items():
        check_totals(variable, size, len(monomials.terms) * len(folds.counts))
    # The plain columns are summed about their means, which keeps the digits of offset ones.
    families, origin = Families.of(monomials), np.zeros(len(monomials.terms) + 1)
    numbers = [*families.plain[1:], -1]
    origin[numbers] = Factor.stacked([folds.factors[g] for g in whole]).moments()[0][numbers]
    summing = Summing(sizes, len(folds.counts), families, origin, folds.roles.weight)
    in_sample = [
        np.unique(indexes[v].codes(keys_of(v, folds.sample)), return_inverse=True) for v in sizes
    ]
    absorber = _Absorber.of(folds, passes, summing, [levels for levels, _ in in_sample])

    trainings = [whole, *(tuple(v.training) for v in folds.validations(whole))]
    main, projections = absorber.all_solved(trainings)
    if main.least_share < _LEAST_SHARE:
        summing = summing._replace(families=Families.none(monomials), effects=main.effects)
        absorber = _Absorber.of(folds, passes, summing, absorber.sampled)
        main, projections = absorber.all_solved(trainings)
    categories = [
        AbsorbedCategory(variable, indexes[variable], sums[0] > 0, effects, codes)
        for variable, sums, effects, (_, codes) in zip(
            sizes, absorber.sums_of(whole), main.effects, in_sample, strict=True
        )
    ]
    return Absorption(categories, projections, absorber.inner_projection)


class _Absorber(NamedTuple):
    """Solves for the effects of any set of groups, from one pass's sums.

    Its columns are the monomials and the target, less what the summing took off them.
    """

    summing: Summing
    tables: list[Floats]  # the sums: by category, with shape (columns, groups, levels)
    across: list[Any]  # the sparse matrices of `LevelSums`, for each group
    among: list[Any]
    factors: dict[int, Floats]  # of the columns, for each group that has rows
    sampled: list[Indices]  # by category: the levels that the sample has

    @classmethod
    def of(cls, folds: Folds, passes: Passes, summing: Summing, sampled: list[Indices]) -> Self:
        """Makes the pass."""
        sums = passes.scan(summing.of_block, LevelSums.merge)
        with pool(cores()) as executor:
            across = executor.map(Pairs.summed, sums.across)
            among = executor.map(Pairs.summed, sums.among)
            tables = [t.table.reshape(len(t.table), summing.groups, -1) for t in sums.totals]
            pairs = list(across), list(among)
        factors, origin = folds.factors, summing.origin
        if sums.products:
            factors, origin = sums.products.factors(folds.monomials.terms), np.zeros(len(origin))
        matrices = {
            group: factors[group].about(origin) for group in folds.filled(range(len(factors)))
        }
        return cls(summing, tables, *pairs, matrices, sampled)

    def all_solved(self, trainings: list[Training]) -> tuple[_Solved, dict[Training, Projection]]:
        """The solution for the first set of groups, which is the whole fit, and all projections."""

        def of_fold(training: Training) -> Projection:
            return self._solved(training, _FOLD_TOLERANCE).projection

        with pool(cores()) as executor:
            main = executor.submit(self._solved, trainings[0], _TOLERANCE)
            others = executor.map(of_fold, trainings[1:])
            found = [main.result().projection, *others]
        return main.result(), dict(zip(trainings, found, strict=True))

    def inner_projection(self, training: Training) -> Projection:
        """For a fit that only helps to choose a fold's penalty, and so needs no sample."""
        return self._solved(training, _FOLD_TOLERANCE).projection._replace(sampled=[])

    def sums_of(self, groups: Training) -> list[Floats]:
        """These groups' sums: by category, with shape (columns, levels)."""
        width = len(self.summing.origin)
        return [sum(table[:width, group] for group in groups) for table in self.tables]  # type: ignore[misc]

    def _system(self, groups: Training, sums: list[Floats]) -> LevelSystem:
        across, among = (
            MatrixSum.of([pairs[group] for group in groups], len(sums[0]))
            for pairs in (self.across, self.among)
        )
        return LevelSystem(ByLevel.of([table[0] for table in sums]), across, among)

    def _solved(self, training: Training, tolerance: float) -> _Solved:
        sums = self.sums_of(training)
        weights = [table[0] for table in sums]
        r = square_triangular(np.vstack([self.factors[group] for group in training]))
        within, changes, least_share = self._within(training, sums, r, tolerance)
        effects, shift = self._centred_effects(changes, weights)

        others = [group for group in self.factors if group not in training]
        counts = [table[-1 if self.summing.weight else 0] for table in self.tables]
        projection = Projection(
            Factor(np.vstack([r[:1], within]), shift),
            {group: Factor(self._scored(group, changes), shift) for group in others},
            {
                group: [int(n[group, w == 0].sum()) for n, w in zip(counts, weights, strict=True)]
                for group in others
            },
            [int(np.count_nonzero(weight)) for weight in weights],
            [table[:, levels] for table, levels in zip(effects, self.sampled, strict=True)],
        )
        return _Solved(projection, effects, least_share)

    def _centred_effects(
        self, changes: list[Floats], weights: list[Floats]
    ) -> tuple[list[Floats], Floats]:
        """The effects, and the shift of the columns that they leave.

        The effects are the changes plus any earlier effects. Each category's come to average 0,
        and those of a level without weight to be 0. The changes are altered in place to match.
        """
        shift, effects = self.summing.origin.copy(), []
        for at, (change, weight) in enumerate(zip(changes, weights, strict=True)):
            change -= (change @ weight / weight.sum())[:, None]
            change[:, weight == 0] = 0
            total = change
            if self.summing.effects:
                average = self.summing.effects[at] @ weight / weight.sum()
                earlier = self.summing.effects[at] - average[:, None]
                shift += average
                change[:, weight == 0] = -earlier[:, weight == 0]
                total = earlier + change
            effects.append(total)
        return effects, shift

    def _within(
        self, training: Training, sums: list[Floats], r: Floats, tolerance: float
    ) -> tuple[Floats, list[Floats], float]:
        """The centred factor of what the levels leave, their effects, and the least share left.

        It works on orthonormal sums of the columns, so that columns which nearly follow from each
        other lose no more digits here than they did in their factor.
        """
        sizes = np.where(norms(r) > 0, norms(r), 1)
        _, lengths, directions = np.linalg.svd(r[1:] / sizes, full_matrices=False)
        lengths, directions = lengths[lengths > _SUMS], directions[lengths > _SUMS]
        # `forward` turns the columns into those sums, and `back` turns the sums into the columns.
        forward, back = (directions / sizes).T / lengths, directions * sizes * lengths[:, None]
        forward[0], back[:, 0] = -r[0, 1:] / r[0, 0] @ forward[1:], 0  # takes off the means

        by_level = ByLevel.of([table.T @ forward for table in sums])
        try:
            system = self._system(training, sums)
            (on_largest, on_rest), left = system.solved(by_level, tolerance + _SUMS / lengths)
        except UnconvergedError:
            raise _unconverged(list(self.summing.sizes)) from None
        explained = by_level.largest.T @ on_largest + (by_level.rest + left).T @ on_rest
        shares = np.eye(len(lengths)) - (explained + explained.T) / 2
        ends = np.cumsum([table.shape[1] for table in sums[1:]], dtype=int)
        effects = [back.T @ own.T for own in [on_largest, *np.split(on_rest, ends)[:-1]]]
        least_share = float(np.linalg.eigvalsh(shares).min(initial=1))
        return root(shares, 1 / lengths) @ back, effects, least_share

    def _scored(self, group: int, effects: list[Floats]) -> Floats:
        """The factor of another group's columns, less these effects."""
        sums, factor = self.sums_of((group,)), self.factors[group]
        # For columns A and their effects E, that has the sums AᵀA + EᵀE - AᵀE - EᵀA.
        mixed = sum(table @ other.T for table, other in zip(sums, effects, strict=True))
        both = factor.T @ factor
        both += self._system((group,), sums).squares(ByLevel.of([table.T for table in effects]))
        return root(both - mixed - np.transpose(mixed), both.diagonal())


def _unconverged(variables: list[Variable]) -> GdfitError:
    return GdfitError(
        f"the effects of {listing(list(map(name_of, variables)))} did not converge in "
        f"{MAX_STEPS:,} steps, since few rows connect their levels. Absorb fewer categories, or "
        "join levels into larger ones"
    )
