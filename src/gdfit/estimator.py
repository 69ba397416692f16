"""A scikit-learn face on the same factors and the same descent."""

import warnings
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import (
    _check_sample_weight,
    assert_all_finite,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from gdfit.common.errors import as_keywords
from gdfit.common.options import options_of
from gdfit.common.params import Descent, sorted_options
from gdfit.common.rows import Floats
from gdfit.common.threads import one_blas_thread
from gdfit.loading.arrays import ArraySummary
from gdfit.solving import descent
from gdfit.solving.outputs import cautions
from gdfit.solving.result import Fit

_FLOATS = [np.float64, np.float32]  # float32 is widened a block at a time
# On this many columns BLAS starts its own threads, which gain nothing, and then spin on the cores
# that the next fit needs.
_COLUMNS_FOR_ONE_THREAD = range(32, 1000)


class GradientDescentRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Linear regression by gradient descent, with one pass over X and no copy of it.

    Parameters are those of params.yaml. `alpha` is the learning rate; the penalty that
    scikit-learn calls alpha is `ridge` or `lasso`. The method defaults to "auto", or to "batch"
    when an alpha is given.

    Attributes
    ----------
    coef_, intercept_ : theta, in the data's own units
    n_iter_, cost_history_ : the number of updates, and the cost from iteration 0
    status_, gap_ : why the descent stopped, and the R² that it lost against the exact solution
    ridge_, lasso_ : the penalties as used; "auto" is chosen by five random folds
    left_out_ : constant and redundant columns, with the reason; their `coef_` is 0
    n_features_in_, feature_names_in_ : as in scikit-learn
    """

    def __init__(
        self,
        *,
        method: str | None = None,
        alpha: float | str | None = None,
        batch_size: int = 32,
        maxloop: int = 1500,
        epsilon: float = 0.0,
        scale: bool = False,
        ridge: float | str = 0.0,
        lasso: float | str = 0.0,
        fit_intercept: bool = True,
    ) -> None:
        self.method = method
        self.alpha = alpha
        self.batch_size = batch_size
        self.maxloop = maxloop
        self.epsilon = epsilon
        self.scale = scale
        self.ridge = ridge
        self.lasso = lasso
        self.fit_intercept = fit_intercept

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits these rows, and forgets any earlier ones."""
        return self._fit(X, y, sample_weight, None)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Adds rows. The result is that of one `fit` on all rows so far."""
        return self._fit(X, y, sample_weight, getattr(self, "_summary", None))

    def predict(self, X: ArrayLike) -> Floats:
        """X · coef_ + intercept_"""
        check_is_fitted(self, "coef_")
        x = validate_data(self, X, dtype=_FLOATS, accept_sparse="csr", reset=False)
        return np.asarray(x @ self.coef_ + self.intercept_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fit(self, X: ArrayLike, y: ArrayLike, weights: Any, earlier: ArraySummary | None) -> Self:
        options = {name: getattr(self, name) for name in options_of(Descent)}
        data, _, settings = sorted_options(options | {"intercept": self.fit_intercept})
        x, target, weights = self._validated(X, y, weights, reset=earlier is None)
        with one_blas_thread if x.shape[1] in _COLUMNS_FOR_ONE_THREAD else nullcontext():
            summary = ArraySummary.of(x, target, weights, settings, earlier)
            if not summary.is_finite:  # only then is X searched, which takes a pass of its own
                assert_all_finite(x if weights is None else x[weights > 0], input_name="X")
                raise ValueError(
                    "Input y contains NaN or infinity, or a value is too large to square."
                )
            names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(x.shape[1])])
            fit = descent.fit(summary.folds(list(names), data), settings)
            self._keep(fit)
        self._summary = summary
        for caution in cautions(fit, as_keywords, has_intervals=False):
            warnings.warn(caution, ConvergenceWarning, stacklevel=3)
        if self.left_out_:
            warnings.warn(f"These columns get a coefficient of 0: {self.left_out_}", stacklevel=3)
        return self

    def _keep(self, fit: Fit) -> None:
        """Sets the attributes of a fitted estimator."""
        theta = np.zeros(self.n_features_in_ + 1)
        theta[fit.problem.kept] = fit.run.theta
        self.intercept_, self.coef_ = float(theta[0]), theta[1:]
        self.ridge_, self.lasso_ = fit.penalty
        self.n_iter_, self.cost_history_ = fit.run.iterations, fit.run.costs
        self.status_, self.gap_, self.left_out_ = fit.run.status, fit.gap, fit.problem.left_out

    def _validated(
        self, X: Any, y: Any, weights: Any, reset: bool
    ) -> tuple[Any, Floats, Floats | None]:
        """Checks shapes and types. Values come later, since a row of weight 0 may hold anything."""
        if reset and _is_ready(X, dimensions=2) and _is_ready(y, dimensions=1):
            # `validate_data` would do no more than this, but add a third to a small fit's time.
            x, target = X, y
            self.n_features_in_ = x.shape[1]
            if hasattr(self, "feature_names_in_"):
                del self.feature_names_in_
        else:
            unchecked = {"dtype": _FLOATS, "ensure_all_finite": False}
            of_x, of_y = unchecked | {"accept_sparse": "csr"}, unchecked | {"ensure_2d": False}
            x, target = validate_data(self, X, y, reset=reset, validate_separately=(of_x, of_y))
        target = column_or_1d(target, warn=True) if target.ndim != 1 else target
        if x.shape[0] != len(target):
            check_consistent_length(x, target)
        if weights is not None:
            weights = _check_sample_weight(weights, x, dtype=np.float64, ensure_non_negative=True)
        return x, np.asarray(target, float), weights


def _is_ready(array: object, dimensions: int) -> bool:
    """Whether scikit-learn's conversion would give the array back as it is."""
    if type(array) is not np.ndarray:
        return False
    return bool(array.dtype == np.float64 and array.ndim == dimensions and array.size)
