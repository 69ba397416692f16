"""Each rule against a plain loop on the rows."""

from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import EXAMPLE, least_squares, matrices, random_frame, values

import gdfit
from gdfit.common.params import Data, Descent, Split, Sweep
from gdfit.loading.load import load_table
from gdfit.solving.descent import conjugate_gradients, newton
from gdfit.solving.objective import Objective
from gdfit.solving.sweep import sweep


def random_objective(seed, rows, terms, **penalty):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(rows, terms)), random.normal(size=rows)
    return Objective(x, y, random.uniform(0.5, 2, terms), **penalty), random.normal(size=terms)


def standardised(frame):
    x, y = matrices(frame)
    return np.column_stack([x[:, 0], (x - x.mean(0))[:, 1:] / x.std(0)[1:]]), y


def cost_of(x, y, theta):
    return np.mean((x @ theta - y) ** 2) / 2


@pytest.mark.parametrize("rows", [3, 20])
@pytest.mark.parametrize("penalty", [{}, {"ridge": 0.7}, {"ridge": 0.2, "lasso": 0.4}])
def test_the_subgradient_is_the_derivative_of_the_cost(rows, penalty):
    objective, theta = random_objective(0, rows, 5, **penalty)
    nudges = 1e-6 * np.eye(5)
    numeric = (objective.cost(theta + nudges) - objective.cost(theta - nudges)) / 2e-6
    assert_allclose(objective.subgradient(theta), numeric, rtol=1e-6)


@pytest.mark.parametrize("ridge", [0, 0.7])
def test_a_newton_step_lands_on_the_optimum_from_anywhere(ridge):
    objective, theta = random_objective(1, 20, 5, ridge=ridge)
    x, y = objective.x, objective.y
    best = np.linalg.solve(x.T @ x + ridge * np.diag(objective.scales**2), x.T @ y)
    assert_allclose(theta - objective.newton_step(theta), best)
    assert_allclose(newton(objective, theta), best)


@pytest.mark.parametrize("seed", range(3))
def test_momentum_equals_nesterovs_loop_on_rows(seed):
    frame = random_frame(seed, 40)
    x, y = matrices(frame)
    least, *_, greatest = np.linalg.eigvalsh(x.T @ x / 40)
    alpha = 0.8 / greatest
    beta = (1 - np.sqrt(alpha * least)) / (1 + np.sqrt(alpha * least))
    thetas = [np.zeros(4), np.zeros(4)]
    for _ in range(60):
        ahead = thetas[-1] + beta * (thetas[-1] - thetas[-2])
        thetas.append(ahead - alpha * (x @ ahead - y) @ x / 40)
    result = gdfit.fit(frame, method="momentum", alpha=alpha, maxloop=60)
    assert_allclose(result.history.thetas, thetas[1:], rtol=1e-7, atol=1e-12)


def test_each_conjugate_step_is_the_best_of_all_that_its_gradients_span():
    """Curvatures this far apart make plain conjugate gradients lose their way within ten steps."""
    curvatures = np.geomspace(1, 1e-7, 30)
    objective = Objective(np.diag(np.sqrt(curvatures)), np.ones(30), np.zeros(30))
    basis = objective.xty[:, None]
    steps = list(islice(conjugate_gradients(objective), 30))
    assert len(steps) == 30
    for theta in steps:
        basis = np.linalg.qr(basis)[0]
        best = basis @ np.linalg.lstsq(objective.x @ basis, objective.y)[0]
        assert objective.cost(theta) == pytest.approx(objective.cost(best), rel=1e-5, abs=1e-9)
        basis = np.column_stack([basis, curvatures * basis[:, -1]])


@pytest.mark.parametrize("size", [1, 8, 16])
def test_minibatch_equals_a_loop_that_deals_the_rows_anew_each_epoch(size):
    frame = random_frame(0, 40)
    x, y = standardised(frame)
    random, theta = np.random.default_rng(7), np.zeros(4)
    costs = [cost_of(x, y, theta)]
    while len(costs) <= 100:
        for rows in np.split(random.permutation(40), range(size, 40, size)):
            theta = theta - 0.02 * (x[rows] @ theta - y[rows]) @ x[rows] / size
            costs.append(cost_of(x, y, theta))
    options = {"method": "minibatch", "alpha": 0.02, "maxloop": 100, "scale": True, "seed": 7}
    result = gdfit.fit(frame, batch_size=size, **options)
    assert_allclose(result.history.costs, costs[:101])


def test_a_short_batch_bears_only_its_share_of_the_penalties():
    frame = random_frame(0, 40)
    x, y = standardised(frame)
    random, theta, slopes = np.random.default_rng(0), np.zeros(4), np.array([0, 1, 1, 1])
    for _ in range(10):
        for rows in np.split(random.permutation(40), [16, 32]):
            share = len(rows) / 16
            gradient = (x[rows] @ theta - y[rows]) @ x[rows] / 16 + share * 0.5 * slopes * theta
            moved = theta - 0.05 * gradient
            theta = np.sign(moved) * np.maximum(np.abs(moved) - 0.05 * share * 0.2 * slopes, 0)
    options = {"method": "minibatch", "alpha": 0.05, "maxloop": 30, "scale": True}
    result = gdfit.fit(frame, batch_size=16, ridge=0.5, lasso=0.2, **options)
    assert_allclose(matrices(frame)[0] @ values(result.theta), x @ theta)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("alpha", [0.1, "auto"])
def test_a_batch_of_all_rows_is_batch(small_blocks, alpha, streamed):
    if streamed:
        small_blocks()
    frame, options = random_frame(0), {"alpha": alpha, "scale": True, "maxloop": 30}
    whole = gdfit.fit(frame, method="minibatch", batch_size=300, **options)
    assert whole.theta == gdfit.fit(frame, method="batch", **options).theta


@pytest.mark.parametrize("size", [1, 32])
def test_a_constant_alpha_stays_noisy_and_auto_converges(size):
    frame = random_frame(0).assign(w=np.arange(300) % 5 + 1)
    options = {"method": "minibatch", "batch_size": size, "scale": True, "weight": "w", "folds": 1}
    noisy, settled = (
        gdfit.fit(frame, "y", alpha=a, maxloop=6000, **options) for a in (0.02, "auto")
    )
    assert np.mean(np.diff(noisy.history.costs[-500:]) > 0) > 0.3
    assert settled.gap < min(1e-5, noisy.gap / 10)


def test_batches_of_a_long_table_come_from_its_sample_and_the_cost_from_all_rows(small_blocks):
    small_blocks()
    frame = random_frame(0)
    result = gdfit.fit(frame, method="minibatch", batch_size=10, scale=True)
    x, y = matrices(frame)
    assert "sample of 50 rows" in repr(result)
    assert result.cost == pytest.approx(cost_of(x, y, values(result.theta)))
    least = cost_of(x, y, least_squares(frame))
    assert result.gap == pytest.approx(2 * (result.cost - least) / y.var())


def test_divergence_is_an_error_that_shows_the_first_costs():
    with pytest.raises(gdfit.GdfitError, match=r"limit 0.02432.*32.07, 35.\d+, \d"):
        gdfit.fit(EXAMPLE, alpha=0.025)
    with pytest.raises(gdfit.GdfitError, match="too large for batches of 1"):
        gdfit.fit(
            random_frame(0, columns=9), method="minibatch", batch_size=1, alpha=0.38, scale=True
        )
    for alpha in (1e150, 1e300):
        with pytest.raises(gdfit.GdfitError, match="without bound") as caught:
            gdfit.fit(EXAMPLE, alpha=alpha)
        assert "nan" not in str(caught.value) and "inf" not in str(caught.value)


def test_a_flat_gradient_far_from_the_optimum_is_not_convergence():
    frame = random_frame(0, columns=1)
    result = gdfit.fit(frame.assign(c0=frame["c0"] + 1.7e9), method="batch", folds=1)
    assert result.status == "maxloop" and result.gap > 0.01


def test_the_sweep_compares_methods_and_keeps_a_diverging_curve():
    folds = load_table(EXAMPLE, Data(), Split()).folds
    wanted = Sweep(alpha=[0.01, 0.02], method=["batch", "momentum", "auto"])
    result = sweep(folds, Descent(), wanted)
    assert [(a.method, a.alpha, a.status) for a in result.attempts] == [
        ("batch", 0.01, "maxloop"),
        ("batch", 0.02, "maxloop"),
        ("momentum", 0.01, "converged"),
        ("momentum", 0.02, "diverges"),
        ("auto", None, "converged"),
    ]
    assert result.best.method == "auto" and result.attempts[3].curve[1][-1] > 1e6


def test_a_model_that_stopped_short_takes_no_credit_from_the_exact_fit(tmp_path):
    frame = random_frame(0)
    x, y = standardised(frame)
    best = np.linalg.lstsq(x, y)[0]
    variance = np.sum((x @ best - y) ** 2) / (300 - 4)
    outcomes = set()
    for maxloop in range(10, 100, 6):
        result = gdfit.fit(frame, alpha=0.1, scale=True, maxloop=maxloop, folds=1)
        columns = result.predict(frame)
        is_far = np.sum((columns["prediction"] - x @ best) ** 2) > variance
        assert ("confidence_low" not in columns) == is_far
        outcomes.add(is_far)
    assert outcomes == {True, False}

    short = gdfit.fit(frame, alpha=0.1, scale=True, maxloop=10)
    short.save(tmp_path)
    first, _, second = (tmp_path / "metrics/summary.txt").read_text().splitlines()[:3]
    assert first.startswith("This fit loses") and "method='auto'" in first
    assert f"R² {short.scores['train']['r2']:.5g}" in second
    model = gdfit.load(tmp_path / "models/model.json")
    assert (model.status, model.gap) == ("maxloop", short.gap)
    assert "one standard error" in model.why_no_intervals
