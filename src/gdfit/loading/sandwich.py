"""The pass for robust and clustered errors: how the rows' pulls on the exact fit vary.

A row's score is its weight, times its residual, times its columns of Z. The covariance of the
coefficients is H⁻¹ M H⁻¹, where M adds up the squared scores of the rows, or of the clusters.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Floats, Indices
from gdfit.loading.nesting import Nesting
from gdfit.loading.passes import Passes
from gdfit.loading.tallying.census import Batch
from gdfit.loading.tallying.products import Products
from gdfit.loading.totals import Entry, Totals, check_totals, family_entries
from gdfit.model.factor import Factor, merged, triangular
from gdfit.model.families import Families
from gdfit.model.folds import Folds, Sandwich
from gdfit.model.monomials import as_terms
from gdfit.model.variables import Variable, name_of, numbers_of

_PIECE_CELLS = 2**19  # 4 MB


@dataclass(frozen=True)
class _Scorer:
    """The exact fit, as each thread or worker needs it."""

    families: Families  # of the design
    coefficients: Floats
    weight: str | None
    unit: float  # a typical weight times residual, by which those are divided lest they overflow
    effects: dict[Variable, Floats]  # of each absorbed level on each column of [Z, y]
    # An absorbed category that is also the cluster. Its effects are taken off each cluster's sums
    # at the end, so a row needs only its level's effect on the fit.
    deferred: tuple[Variable, Floats] | None = None

    def plain(self, batch: Batch) -> tuple[Floats, Floats]:
        """The plain columns of Z, as rows, and each row's weighted residual."""
        rows, design = batch.rows, self.families.design
        z, y = self.families.plain_design.matrix(rows).T, numbers_of(design.target, rows).copy()
        for variable, effects in self.effects.items():
            codes = batch.codes[variable].astype(np.intp)
            for column, by_level in zip([*z[1:], y], effects[1:], strict=True):
                column -= by_level.take(codes, mode="clip")
        residuals = y - self.coefficients[self.families.plain] @ z
        if self.deferred:
            variable, by_level = self.deferred
            residuals -= by_level.take(batch.codes[variable])
        if self.families.families:
            residuals -= self.families.fitted(self.coefficients, rows)
        return z, residuals * rows.weights(self.weight) / self.unit

    def pieces(self, batch: Batch) -> Iterator[Batch]:
        """Runs of rows that stay small when spread over the plain columns."""
        width = len(self.families.plain)
        step = max(_PIECE_CELLS // width, 4 * width)
        return (batch.take(slice(at, at + step)) for at in range(0, len(batch.groups), step))


def sandwich_of(
    folds: Folds, passes: Passes, cluster: Variable | None, origin: Floats | None
) -> Sandwich:
    """`origin` is that of the monomials, if they were summed by level."""
    problem, design = folds.problem(folds.training), folds.design
    coefficients = problem.lift @ problem.optimum
    unit = (abs(problem.r[-1, -1]) or 1.0) * problem.weight / problem.rows
    effects = folds.column_effects()
    # What is left of a level's column, once the absorbed categories are taken out, is not sparse.
    is_sparse = origin is not None and not effects
    families = Families.of(design) if is_sparse else Families.none(design)
    scorer = _Scorer(families, coefficients, folds.roles.weight, unit, effects)
    if cluster:
        scores, clusters, nested = _by_cluster(scorer, passes, cluster)
        levels = folds.absorbed_levels
        free = sum(levels[variable] - 1 for variable in nested)
        return Sandwich(
            triangular(scores) * unit / problem.weight, name_of(cluster), clusters, free
        )

    if families.families:
        of_batch = partial(_squared_by_level, scorer, Families.of(folds.monomials), origin)
        (factor,) = passes.over_training(of_batch, Products.merge).factors(folds.monomials.terms)
        factor = as_terms(factor, folds.monomials, design)
        moved = np.outer(factor.matrix[:, 0], factor.shift[:-1] - design.shift)
        scores = (factor.matrix[:, :-1] + moved) / design.spread
    else:
        scores = passes.over_training(partial(_squared, scorer), _both).matrix
    return Sandwich(triangular(scores) * unit / problem.weight)


def _squared(scorer: _Scorer, batch: Batch) -> Factor:
    def of_piece(piece: Batch) -> Factor:
        z, residuals = scorer.plain(piece)
        z *= residuals
        return Factor(z.T, np.zeros(len(z))).compressed()

    return merged(map(of_piece, scorer.pieces(batch)))


def _both(ours: Factor, theirs: Factor) -> Factor:
    return merged([ours, theirs])


def _squared_by_level(
    scorer: _Scorer, monomials: Families, origin: Floats | None, batch: Batch
) -> Products:
    """Squared scores are the products of the columns, under other weights."""
    weights = scorer.plain(batch)[1] ** 2
    return Products.of(monomials, origin, batch.rows, np.array([len(weights)]), weights)


@dataclass
class _Clusters:
    """Each cluster's scores and last its rows, and the absorbed categories that it may nest."""

    totals: Totals
    nestings: dict[Variable, Nesting]

    def merge(self, other: Self) -> Self:
        self.totals.merge(other.totals)
        for variable, nesting in self.nestings.items():
            nesting.merge(other.nestings[variable])
        return self


def _by_cluster(
    scorer: _Scorer, passes: Passes, cluster: Variable
) -> tuple[Floats, int, list[Variable]]:
    """A row of scores for each cluster, their count, and the categories that lie within them."""
    design, size = scorer.families.design, len(passes.indexes[cluster])
    check_totals(cluster, size, len(design.terms))
    others = dict(scorer.effects)
    if (own := others.pop(cluster, None)) is not None:
        on_fit = own[-1] - scorer.coefficients @ own[:-1]
        scorer = replace(scorer, effects=others, deferred=(cluster, on_fit))
    found = passes.over_training(partial(_of_clusters, scorer, cluster, size), _Clusters.merge)
    table = found.totals.table
    if own is not None:
        table[:-1] -= table[0] * own[:-1]
    scores = table[:-1, table[-1] > 0].T
    if len(scores) < 2:
        raise GdfitError(
            f"{name_of(cluster)!r} has one value, and clustered errors need at least two clusters. "
            "Choose another column, or use robust errors",
            cluster=None,
            errors="robust",
        )
    raw = sorted(set(range(len(design.terms))) - set(scorer.families.plain))
    scores[:, raw] = (scores[:, raw] - scores[:, :1] * design.shift[raw]) / design.spread[raw]
    nested = [v for v, nesting in found.nestings.items() if nesting.holds]
    return scores, len(scores), nested if own is None else [cluster]


def _of_clusters(scorer: _Scorer, cluster: Variable, size: int, batch: Batch) -> _Clusters:
    families = scorer.families
    waiting: list[tuple[Indices, list[Entry]]] = []
    width = len(families.design.terms)
    for piece in [batch] if families.families else scorer.pieces(batch):
        z, residuals = scorer.plain(piece)
        z *= residuals
        entries = [*map(Entry, families.plain, z), Entry(width, np.ones(len(residuals)))]
        entries += family_entries(families, piece.rows, residuals)
        waiting.append((piece.codes[cluster].astype(np.intp), entries))
    nestings = {
        variable: Nesting(effects.shape[1], [(batch.codes[variable], batch.codes[cluster])])
        for variable, effects in scorer.effects.items()
        if not scorer.deferred  # like fixest, look no further if the cluster is itself absorbed
    }
    return _Clusters(Totals((width + 1, size), waiting), nestings)
