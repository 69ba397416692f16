"""A scikit-learn face on the same factors and the same descent."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import (
    _check_sample_weight,
    assert_all_finite,
    check_is_fitted,
    validate_data,
)

from gdfit.common.errors import as_keywords
from gdfit.common.params import sorted_options
from gdfit.common.rows import Floats
from gdfit.common.threads import cores, ordered_map, pool
from gdfit.outputs.fitting import cautions
from gdfit.solve.descent import descend
from gdfit.solve.exact import solve_exactly
from gdfit.solve.problem import Problem
from gdfit.solve.surface import Surface
from gdfit.summary.factor import Factor, merged
from gdfit.summary.terms import Term

_BLOCK_CELLS = 2**19
_FLOATS = [np.float64, np.float32]  # float32 is widened a block at a time


class GradientDescentRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Linear regression by gradient descent, with one pass over X and no copy of it.

    Parameters are those of params.yaml. `alpha` is the learning rate; the penalty that
    scikit-learn calls alpha is `ridge`. The method defaults to "auto", or to "batch" when an
    alpha is given.

    Attributes
    ----------
    coef_, intercept_ : theta, in the data's own units
    n_iter_, cost_history_ : the number of updates, and the cost from iteration 0
    status_, gap_ : why the descent stopped, and the R² that it lost against the exact solution
    left_out_ : constant and redundant columns, with the reason; their `coef_` is 0
    n_features_in_, feature_names_in_ : as in scikit-learn
    """

    def __init__(
        self,
        *,
        method: str | None = None,
        alpha: float | str | None = None,
        maxloop: int = 1500,
        epsilon: float = 0.0,
        scale: bool = False,
        ridge: float = 0.0,
        fit_intercept: bool = True,
    ) -> None:
        self.method = method
        self.alpha = alpha
        self.maxloop = maxloop
        self.epsilon = epsilon
        self.scale = scale
        self.ridge = ridge
        self.fit_intercept = fit_intercept

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        return self._fit(X, y, sample_weight, None)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Adds rows. The result is that of one `fit` on all rows so far."""
        return self._fit(X, y, sample_weight, getattr(self, "_factor", None))

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "coef_")
        x = validate_data(self, X, dtype=_FLOATS, reset=False)
        return np.asarray(x @ self.coef_ + self.intercept_)

    def _fit(self, X: ArrayLike, y: ArrayLike, weights: Any, earlier: Factor | None) -> Self:
        options = self.get_params()
        options["intercept"] = options.pop("fit_intercept")
        data, _, settings = sorted_options(options)
        # A NaN or an infinity shows in the factor, which spares a pass over X.
        x, target = validate_data(
            self, X, y, dtype=_FLOATS, y_numeric=True, ensure_all_finite=False, reset=not earlier
        )
        if weights is not None:
            weights = _check_sample_weight(weights, x, dtype=np.float64, ensure_non_negative=True)
        factor = _factor(x, np.asarray(target, float), weights)
        if not np.isfinite(factor.matrix).all():
            assert_all_finite(x, input_name="X")
        factor = merged([earlier, factor]) if earlier else factor

        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(x.shape[1])])
        problem = Problem(list(map(Term, names)), factor, data.intercept, settings.ridge)
        exact = solve_exactly(problem)
        run = descend(Surface(problem, exact, settings), settings)
        self._factor = factor
        self.coef_ = np.zeros(x.shape[1])
        self.coef_[problem.kept] = run.end.theta[data.intercept :]
        self.intercept_ = float(run.end.theta[0]) if data.intercept else 0.0
        self.n_iter_, self.cost_history_ = run.iterations, run.history.costs
        self.status_, self.gap_, self.left_out_ = run.status, run.gap, problem.left_out
        for caution in cautions(run, as_keywords):
            warnings.warn(caution, ConvergenceWarning, stacklevel=3)
        if self.left_out_:
            warnings.warn(f"These columns get a coefficient of 0: {self.left_out_}", stacklevel=3)
        return self


def _factor(x: Floats, y: Floats, weights: Floats | None) -> Factor:
    step = max(_BLOCK_CELLS // x.shape[1], 32 * x.shape[1])

    def of_block(start: int) -> Factor:
        rows = slice(start, start + step)
        with np.errstate(all="ignore"):
            return Factor.of(x[rows], y[rows], None if weights is None else weights[rows])

    if len(y) <= step:
        return of_block(0)
    with pool(cores()) as executor, np.errstate(all="ignore"):
        blocks = ordered_map(executor.submit, of_block, range(0, len(y), step), 2 * cores())
        return merged(blocks)
