import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import least_squares, matrices, random_frame, values

import gdfit
from gdfit import GradientDescentRegressor


@pytest.mark.filterwarnings("ignore:These columns")
@parametrize_with_checks([GradientDescentRegressor(), GradientDescentRegressor(ridge=0.01)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("error")
def test_a_fit_to_arrays_forgets_the_columns_of_an_earlier_frame():
    frame = random_frame(0)
    x, y = matrices(frame, intercept=False)
    model = GradientDescentRegressor().fit(frame.drop(columns="y"), y).fit(x[:, :2], y)
    assert model.n_features_in_ == 2 and not hasattr(model, "feature_names_in_")
    assert_allclose(model.predict(x[:, :2]).mean(), y.mean())


def test_same_descent_as_the_pipeline():
    frame = random_frame(0)
    options = {"alpha": 0.2, "scale": True, "maxloop": 300, "ridge": 0.1}
    model = GradientDescentRegressor(**options).fit(frame.drop(columns="y"), frame["y"])
    result = gdfit.fit(frame, **options)
    assert_allclose([model.intercept_, *model.coef_], values(result.theta))
    assert_allclose(model.cost_history_, result.history.costs)
    assert (model.n_iter_, list(model.feature_names_in_)) == (result.iterations, result.features)


def test_partial_fit_equals_one_fit():
    frame = random_frame(1)
    x, y = matrices(frame, intercept=False)
    model = GradientDescentRegressor()
    for rows in np.array_split(np.arange(300), 7):
        model.partial_fit(x[rows], y[rows])
    assert_allclose([model.intercept_, *model.coef_], least_squares(frame))


def test_grid_search_in_a_pipeline():
    x, y = matrices(random_frame(2), intercept=False)
    pipeline = make_pipeline(StandardScaler(), GradientDescentRegressor())
    search = GridSearchCV(pipeline, {"gradientdescentregressor__ridge": np.array([100, 0, 5])})
    assert values(search.fit(x, y).best_params_) == [0]


@pytest.mark.parametrize(("order", "dtype"), [("C", float), ("F", float), ("C", np.float32)])
def test_large_x_is_not_copied_or_changed(monkeypatch, order, dtype):
    monkeypatch.setattr("gdfit.loading.arrays.cores", lambda: 2)
    x = np.random.default_rng(0).normal(100, size=(400_000, 20)).astype(dtype, order)
    y = x @ np.arange(20.0) + 3
    x.flags.writeable = False
    tracemalloc.start()
    model = GradientDescentRegressor().fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes * 0.6
    assert_allclose(model.coef_, np.arange(20), atol=1e-10)


def test_a_late_nan_is_refused():
    x = np.random.default_rng(0).normal(size=(100_000, 20))
    x[-1, 3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        GradientDescentRegressor().fit(x, x[:, 0])


def test_it_is_not_silent_about_a_poor_fit():
    x, y = matrices(random_frame(0))
    with pytest.warns(UserWarning, match="x0.*constant"):
        GradientDescentRegressor().fit(x, y)
    with pytest.warns(ConvergenceWarning, match="method='auto'"):
        GradientDescentRegressor(alpha=1e-9).fit(x[:, 1:], y)
    with pytest.raises(ValueError, match="stability limit"):
        GradientDescentRegressor(alpha=9).fit(x[:, 1:], y)


def test_sparse_x_gives_the_dense_fit():
    x, y = matrices(random_frame(0, levels=4), intercept=False)
    dense, model = (GradientDescentRegressor().fit(a, y) for a in (x, sparse.csc_array(x)))
    assert_allclose(model.coef_, dense.coef_)
    assert_allclose(model.predict(sparse.coo_matrix(x)), dense.predict(x))


@pytest.mark.parametrize("options", [{}, {"lasso": 0.1}, {"method": "minibatch", "scale": True}])
def test_rows_of_weight_0_have_no_effect_whatever_they_hold(options):
    x, y = map(np.array, matrices(random_frame(0), intercept=False))
    weights = np.arange(300) % 3
    clean = GradientDescentRegressor(**options).fit(
        x[weights > 0], y[weights > 0], weights[weights > 0]
    )
    x[::6], x[3::6], y[::9] = np.nan, 1e300, np.inf
    assert_allclose(GradientDescentRegressor(**options).fit(x, y, weights).coef_, clean.coef_)


def test_minibatch_takes_the_pipelines_steps():
    frame = random_frame(0)
    options = {"method": "minibatch", "batch_size": 10, "scale": True}
    model = GradientDescentRegressor(**options).fit(*matrices(frame, intercept=False))
    assert_allclose(model.cost_history_, gdfit.fit(frame, **options).history.costs)
