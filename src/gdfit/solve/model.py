"""A fitted model: all that prediction needs, and its stored form."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Flags, Floats, Rows
from gdfit.solve.basis import Basis
from gdfit.solve.exact import Solution
from gdfit.solve.fit import Solved
from gdfit.summary.terms import Term

FORMAT = 1
MAX_INTERVAL_TERMS = 300  # the covariance grows with the square, and the model lives in git


@dataclass(frozen=True)
class Uncertainty:
    """Of the exact fit: its coefficients have the covariance root · rootᵀ."""

    coefficients: Floats
    root: Floats
    variance: float  # of a new row of weight 1 about the true line
    freedom: int

    @classmethod
    def of(cls, solved: Solved) -> Self | str:
        """The uncertainty, or the reason why there is none."""
        problem = solved.problem
        freedom = solved.summary.training_rows - len(solved.exact.theta)
        if problem.ridge:
            return "ridge biases the coefficients, so the usual errors and intervals do not hold"
        if freedom < 1:
            return "no degrees of freedom are left: there are as many terms as rows"
        per_weight = 2 * solved.exact.cost / freedom
        signs = np.sign(problem.r.diagonal()[:-1])  # QR's signs are arbitrary
        root = np.sqrt(per_weight) * np.linalg.inv(problem.r[:-1, :-1]) * signs
        return cls(solved.exact.coefficients, root, per_weight * problem.weight, freedom)


@dataclass(frozen=True)
class Model:
    columns: list[str]  # of the table that it was fitted to
    target: str
    weight: str | None
    levels: dict[str, list[str]]
    ranges: dict[str, list[float]]
    basis: Basis
    coefficients: Floats
    theta: dict[str, float]
    uncertainty: Uncertainty | str

    @classmethod
    def of(cls, solved: Solved, end: Solution, uncertainty: str | None = None) -> Self:
        summary, basis = solved.summary, solved.problem.basis
        used = dict.fromkeys(term.column for term in basis.terms)
        if len(basis.terms) > MAX_INTERVAL_TERMS:
            uncertainty = f"a model keeps intervals for at most {MAX_INTERVAL_TERMS} terms"
        return cls(
            summary.roles.columns,
            summary.roles.target,
            summary.roles.weight,
            {column: summary.levels[column] for column in used if column in summary.levels},
            {column: summary.ranges[column] for column in used if column in summary.ranges},
            basis,
            end.coefficients,
            dict(zip(basis.names, end.theta.tolist(), strict=True)),
            uncertainty or Uncertainty.of(solved),
        )

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys(term.column for term in self.basis.terms))

    def predict(self, rows: Rows) -> Floats:
        return self.basis.predict(self.coefficients, rows)

    def outside(self, rows: Rows) -> Flags:
        """Whether some feature of a row lies beyond all the training rows."""
        beyond = np.zeros(len(rows), bool)
        for column, (low, high) in self.ranges.items():
            beyond |= (rows.column(column) < low) | (rows.column(column) > high)
        return beyond

    def to_json(self) -> dict[str, Any]:
        basis, uncertainty = self.basis, self.uncertainty
        return {
            "format": FORMAT,
            "target": self.target,
            "theta": self.theta,
            "columns": self.columns,
            "weight": self.weight,
            "levels": self.levels,
            "ranges": self.ranges,
            "intercept": basis.intercept,
            "offset": basis.offset,
            "terms": [
                {
                    key: value
                    for key, value in asdict(term).items()
                    if value != getattr(Term, key, ())
                }
                | {"shift": float(shift), "spread": float(spread)}
                for term, shift, spread in zip(basis.terms, basis.shift, basis.spread, strict=True)
            ],
            "coefficients": self.coefficients.tolist(),
            "uncertainty": uncertainty
            if isinstance(uncertainty, str)
            else {
                "coefficients": uncertainty.coefficients.tolist(),
                "root": uncertainty.root[np.triu_indices_from(uncertainty.root)].tolist(),
                "variance": uncertainty.variance,
                "freedom": uncertainty.freedom,
            },
        }

    @classmethod
    def from_json(cls, stored: Any, name: str) -> Self:
        try:
            if stored["format"] > FORMAT:
                raise GdfitError(f"{name} has format {stored['format']}; upgrade gdfit to read it")
            return cls._from_json(stored)
        except GdfitError:
            raise
        except (KeyError, TypeError, ValueError):
            raise GdfitError(f"{name} is not a gdfit model; give a models/model.json") from None

    @classmethod
    def _from_json(cls, stored: dict[str, Any]) -> Self:
        terms = [dict(term) for term in stored["terms"]]
        shift, spread = (
            np.array([t.pop(key) for t in terms], float) for key in ("shift", "spread")
        )
        basis = Basis(
            [Term(**t) for t in terms], shift, spread, stored["offset"], stored["intercept"]
        )
        count = len(basis.names)
        uncertainty = stored["uncertainty"]
        if not isinstance(uncertainty, str):
            root = np.zeros((count, count))
            root[np.triu_indices(count)] = uncertainty["root"]
            exact = np.array(uncertainty["coefficients"], float).reshape(count)
            uncertainty = Uncertainty(exact, root, uncertainty["variance"], uncertainty["freedom"])
        return cls(
            stored["columns"],
            stored["target"],
            stored["weight"],
            stored["levels"],
            stored["ranges"],
            basis,
            np.array(stored["coefficients"], float).reshape(count),
            stored["theta"],
            uncertainty,
        )
