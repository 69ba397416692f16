"""Sums the squared scores, which show how much the rows' pulls on the exact fit vary.

The covariance of the coefficients is the sandwich H⁻¹ M H⁻¹. For robust errors M adds up the
squared scores of the rows, and for clustered errors those of the clusters.
"""

from functools import partial, reduce
from typing import NamedTuple, Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Floats
from gdfit.loading.passes import CodedBlock, Passes
from gdfit.loading.standard_errors.nesting import Nesting
from gdfit.loading.standard_errors.scorer import Scorer
from gdfit.loading.tallying.products import Products
from gdfit.loading.tallying.scheme import Layout
from gdfit.loading.totals import Entry, Totals, check_totals, family_entries
from gdfit.model.factor import Factor, merged, triangular
from gdfit.model.families import Families
from gdfit.model.folds import Folds, Sandwich
from gdfit.model.monomials import as_terms
from gdfit.model.variables import Variable, name_of


def sandwich_of(folds: Folds, passes: Passes, cluster: Variable | None, layout: Layout) -> Sandwich:
    """Makes the pass. `layout` is how the first pass summed the rows."""
    problem, design = folds.problem(folds.training), folds.design
    coefficients = problem.lift @ problem.optimum
    unit = (abs(problem.r[-1, -1]) or 1.0) * problem.weight / problem.rows
    effects = folds.column_effects()
    # What is left of a level's column, once the absorbed categories are taken out, is not sparse.
    by_level = layout.origin is not None and not effects
    families = Families.of(design) if by_level else Families.none(design)
    scorer = Scorer(families, coefficients, folds.roles.weight, unit, effects, {})
    if cluster is None:
        scores = (
            _of_levels(scorer, passes, layout) if families.families else _of_rows(scorer, passes)
        )
        return Sandwich(triangular(scores) * unit / problem.weight)
    scores, nested = _of_clusters(scorer, passes, cluster)
    freedom = sum(folds.absorbed_levels[variable] - 1 for variable in nested)
    factor = triangular(scores) * unit / problem.weight
    return Sandwich(factor, name_of(cluster), len(scores), freedom)


# Robust errors


def _of_rows(scorer: Scorer, passes: Passes) -> Floats:
    """The factor of the rows' scores, where every term is a plain column."""
    return passes.over_training(partial(_factor_of_block, scorer), _both).matrix


def _factor_of_block(scorer: Scorer, block: CodedBlock) -> Factor:
    no_shift = np.zeros(len(scorer.families.plain))
    return merged(Factor(scorer.scores(run).T, no_shift) for run in scorer.runs(block))


def _both(ours: Factor, theirs: Factor) -> Factor:
    return merged([ours, theirs])


def _of_levels(scorer: Scorer, passes: Passes, layout: Layout) -> Floats:
    """The same, summed by level. It is the factor of Z with (weight · residual)² as the weights."""
    design, monomials = scorer.families.design, layout.monomials.design
    products = passes.over_training(partial(_products_of_block, scorer, layout), Products.merge)
    factor = as_terms(products.factors(monomials.terms)[0], monomials, design)
    return factor.about(np.append(design.shift, 0))[:, :-1] / design.spread


def _products_of_block(scorer: Scorer, layout: Layout, block: CodedBlock) -> Products:
    weights = scorer.scores(block)[0] ** 2
    return Products.of(layout, block.rows, np.array([len(weights)]), weights)


# Clustered errors


class _Clusters(NamedTuple):
    """What some rows add up to in each cluster."""

    totals: Totals  # the scores of each term, and last a count of rows
    nestings: dict[Variable, Nesting]  # by absorbed category

    def merge(self, other: Self) -> Self:
        self.totals.merge(other.totals)
        for variable, nesting in self.nestings.items():
            nesting.merge(other.nestings[variable])
        return self


def _of_clusters(
    scorer: Scorer, passes: Passes, cluster: Variable
) -> tuple[Floats, list[Variable]]:
    """A row of scores for each cluster, and the absorbed categories that lie within clusters."""
    design, size = scorer.families.design, len(passes.indexes[cluster])
    check_totals(cluster, size, len(design.terms))
    others = dict(scorer.effects)
    own = others.pop(cluster, None)
    if own is not None:
        # The cluster is itself absorbed, so its effects on Z are the same in all its rows. Taking
        # them off its totals is far quicker than taking them off each row.
        on_fit = own[-1] - scorer.coefficients @ own[:-1]
        scorer = scorer._replace(effects=others, on_fit={cluster: on_fit})
    may_nest = list(others) if own is None else []  # like fixest, look no further than the cluster

    of_block = partial(_clusters_of_block, scorer, cluster, size, may_nest)
    found = passes.over_training(of_block, _Clusters.merge)
    totals, rows = found.totals.table[:-1], found.totals.table[-1]
    if own is not None:
        totals -= totals[0] * own[:-1]
    scores = totals[:, rows > 0].T
    if len(scores) < 2:
        raise GdfitError(
            f"{name_of(cluster)!r} has one value, and clustered errors need at least two clusters. "
            "Choose another column, or use robust errors",
            cluster=None,
            errors="robust",
        )
    # The families' terms were summed before shift and spread.
    raw = sorted(set(range(len(design.terms))) - set(scorer.families.plain))
    scores[:, raw] = (scores[:, raw] - scores[:, :1] * design.shift[raw]) / design.spread[raw]
    nested = [variable for variable, nesting in found.nestings.items() if nesting.holds]
    return scores, nested if own is None else [cluster]


def _clusters_of_block(
    scorer: Scorer, cluster: Variable, size: int, may_nest: list[Variable], block: CodedBlock
) -> _Clusters:
    families, terms = scorer.families, len(scorer.families.design.terms)

    def of_run(run: CodedBlock) -> Totals:
        scores = scorer.scores(run)
        entries = [*map(Entry, families.plain, scores), Entry(terms, np.ones(len(run.groups)))]
        entries += family_entries(families, run.rows, scores[0])
        return Totals((terms + 1, size), run.codes[cluster], entries)

    nestings = {
        v: Nesting(scorer.effects[v].shape[1], [(block.codes[v], block.codes[cluster])])
        for v in may_nest
    }
    return _Clusters(reduce(Totals.merge, map(of_run, scorer.runs(block))), nestings)
