"""From a table's summary to its exact solution, a descent and a model."""

from dataclasses import dataclass
from typing import Self

from gdfit.common.errors import GdfitError
from gdfit.common.params import Descent
from gdfit.solve.descent import Run, descend
from gdfit.solve.exact import Solution, refine, solve_exactly
from gdfit.solve.problem import Problem
from gdfit.solve.surface import Surface
from gdfit.summary.summary import Summary


@dataclass(frozen=True)
class Solved:
    """A table's problem and its exact solution."""

    summary: Summary
    problem: Problem
    exact: Solution

    @classmethod
    def unchecked(cls, summary: Summary, ridge: float) -> Self:
        """Neither refined, nor refused for having too few rows."""
        problem = Problem(summary.terms, summary.training_factor, summary.intercept, ridge)
        return cls(summary, problem, solve_exactly(problem))

    @classmethod
    def of(cls, summary: Summary, ridge: float) -> Self:
        solved = cls.unchecked(summary, ridge)
        problem = solved.problem
        rows = summary.training_rows
        terms = len(summary.terms) - list(problem.left_out.values()).count("constant")
        if rows < 2 or (rows < terms + summary.intercept and not ridge):
            raise GdfitError(
                f"too few rows: {rows} to fit {len(summary.terms) + summary.intercept} terms. "
                "Add rows, choose fewer features, or set a ridge penalty"
            )
        if not problem.kept:
            names = ", ".join(summary.roles.features)
            raise GdfitError(f"no feature varies from row to row ({names}); add one that does")
        if summary.whole and not ridge:
            return cls(summary, problem, refine(problem, summary.training_sample, summary.roles))
        return solved

    @property
    def unfitted(self) -> dict[str, str]:
        """The features and terms that were read, but that add nothing."""
        single = {name: "constant" for name, found in self.summary.levels.items() if len(found) < 2}
        return single | self.problem.left_out

    def descend(self, settings: Descent) -> Run:
        return descend(Surface(self.problem, self.exact, settings), settings)
