import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import EXAMPLE, ROOT, least_squares, matrices, random_frame, run, values

import gdfit

CLASSIC = [
    ({"alpha": 0.02}, [-3.8781377, 1.1912612], 4.4769997),
    ({"alpha": 0.01}, [-3.6302914, 1.1663624], 4.4833883),
    ({"alpha": 0.02, "maxloop": 1501}, [-3.8782013, 1.1912676], 4.4769995),
    ({}, [-3.8957809, 1.1930336], 4.4769714),
]


def by_rows(x, y, alpha, steps):
    thetas = [np.zeros(x.shape[1])]
    for _ in range(steps):
        gradient = sum((row @ thetas[-1] - target) * row for row, target in zip(x, y, strict=True))
        thetas.append(thetas[-1] - alpha * gradient / len(y))
    return np.array(thetas), [np.mean((x @ theta - y) ** 2) / 2 for theta in thetas]


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize(("options", "theta", "cost"), CLASSIC)
def test_published_results(request, real, options, theta, cost):
    file = request.getfixturevalue("shared") / "data/public/ex1.txt" if real else EXAMPLE
    result = gdfit.fit(file, **options)
    assert_allclose([*values(result.theta), result.cost], [*theta, cost], rtol=0, atol=5e-8)
    assert result.history.costs[0] == pytest.approx(32.0727, abs=5e-5)


def test_example_is_what_its_script_prints():
    assert run("python", ROOT / "scripts/make_cities.py").stdout == EXAMPLE.read_text()
    population = pd.read_csv(EXAMPLE, sep=" ")["population"]
    assert (len(population), population.min() > 0, population.skew() > 1) == (97, True, True)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_each_step_equals_a_loop_over_rows(seed, intercept):
    frame = random_frame(seed, 40, 2 + seed, levels=3)
    x, y = matrices(frame, intercept, all_levels=not intercept)
    alpha = 1.5 * len(x) / np.linalg.eigvalsh(x.T @ x)[-1]
    result = gdfit.fit(frame, alpha=alpha, maxloop=120, intercept=intercept)
    thetas, costs = by_rows(x, y, alpha, 120)
    assert result.history.iterations.tolist() == list(range(121))
    assert_allclose(result.history.thetas, thetas, rtol=1e-8, atol=1e-12)
    assert_allclose(result.history.costs, costs, rtol=1e-10)
    assert result.alpha_limit == pytest.approx(alpha * 2 / 1.5)
    best = np.mean((x @ np.linalg.lstsq(x, y)[0] - y) ** 2)
    assert result.gap == pytest.approx((2 * costs[-1] - best) / y.var())


def test_scale_descends_on_standardised_columns_and_reports_raw_units():
    frame = random_frame(1, 50)
    x, y = matrices(frame)
    standard = np.column_stack([x[:, 0], (x - x.mean(0))[:, 1:] / x.std(0)[1:]])
    thetas, costs = by_rows(standard, y, 0.1, 30)
    result = gdfit.fit(frame, alpha=0.1, maxloop=30, scale=True)
    assert_allclose(result.history.costs, costs)
    assert_allclose(x @ values(result.theta), standard @ thetas[-1])
    assert_allclose(result.predict(frame)["prediction"], standard @ thetas[-1])


@pytest.mark.parametrize("method", ["batch", "momentum", "auto"])
@pytest.mark.parametrize("seed", range(5))
def test_methods_converge_to_the_optimum(method, seed):
    frame = random_frame(seed, columns=4, levels=3)
    result = gdfit.fit(frame, method=method, scale=True, maxloop=20_000)
    assert (result.status, result.gap) == ("converged", 0)
    assert_allclose(values(result.theta), least_squares(frame), rtol=1e-7)


def test_momentum_needs_far_fewer_steps_than_batch():
    batch, momentum = (gdfit.fit(EXAMPLE, method=m, maxloop=10**5) for m in ("batch", "momentum"))
    assert batch.status == momentum.status == "converged"
    assert momentum.iterations < batch.iterations / 10


@pytest.mark.parametrize("method", ["batch", "momentum"])
def test_just_under_the_limit_is_stable_and_just_over_is_refused(method):
    limit = gdfit.fit(EXAMPLE, method=method).alpha_limit
    assert (
        gdfit.fit(EXAMPLE, method=method, alpha=0.99 * limit, maxloop=10**5).status == "converged"
    )
    with pytest.raises(gdfit.GdfitError, match=f"limit {limit:.4g}.*method='auto'"):
        gdfit.fit(EXAMPLE, method=method, alpha=1.01 * limit)


def test_auto_takes_the_exact_solution_when_maxloop_comes_first():
    frame = random_frame(0, columns=6)
    result = gdfit.fit(frame, maxloop=2)
    assert (result.status, result.iterations) == ("exact", 2)
    assert_allclose(values(result.theta), least_squares(frame))


@pytest.mark.parametrize("unit", [1, 1e-3])
def test_epsilon_stops_at_the_first_good_fit_in_any_units(unit):
    x = np.linspace(0, 1, 20)
    y = unit * (1 + 9 * x + 0.01 * np.cos(40 * x))
    result = gdfit.fit(pd.DataFrame({"x": x, "y": y}), alpha=0.5, epsilon=0.01)
    costs = result.history.costs
    good = (costs < 0.01) & (1 - 2 * costs / y.var() > 0.99)
    assert result.status == "epsilon"
    assert good.tolist() == [False] * result.iterations + [True]


def test_long_history_is_thinned_and_keeps_both_ends():
    result = gdfit.fit(EXAMPLE, alpha=1e-6, maxloop=100_001, folds=1)
    steps = result.history.iterations
    assert len(steps) < 3500
    assert (steps[0], steps[1], steps[-1]) == (0, 1, 100_001)
    short = gdfit.fit(EXAMPLE, alpha=1e-6, maxloop=int(steps[1000]), folds=1)
    assert_allclose(result.history.thetas[1000], values(short.theta))
    assert "method='auto'" in repr(result)
