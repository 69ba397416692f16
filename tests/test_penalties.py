import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet, Lasso, LassoCV, Ridge
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import matrices, random_frame, run, values

import gdfit
from gdfit.common.params import Data, Descent, Split
from gdfit.loading.load import load_table
from gdfit.loading.splits.dealing import groups
from gdfit.model.model import Penalty
from gdfit.scoring.scores import all_scores
from gdfit.solving import search, side_by_side
from gdfit.solving.descent import fit
from gdfit.solving.objective import Objective
from gdfit.solving.optima import optima_along

TIGHT = {"tol": 1e-13, "max_iter": 10**6}


def sparse_frame(seed, rows, columns, correlation=0.3, signal=1):
    """Only the first three columns matter."""
    random = np.random.default_rng(seed)
    shared = np.sqrt(correlation / (1 - correlation)) * random.normal(size=(rows, 1))
    x = random.normal(size=(rows, columns)) + shared
    y = signal * x[:, :3] @ [3, -2, 1] + random.normal(size=rows) + 7
    x = (x + random.uniform(-3, 3, columns)) * 10 ** random.uniform(-1, 2, columns)
    return pd.DataFrame(x).add_prefix("c").assign(y=y)


def elastic_net(frame, lasso, ridge, weights=None):
    x, y = matrices(frame, intercept=False)
    scaler = StandardScaler().fit(x, sample_weight=weights)
    net = ElasticNet(lasso + ridge, l1_ratio=lasso / (lasso + ridge), **TIGHT)
    slopes = net.fit(scaler.transform(x), y, sample_weight=weights).coef_ / scaler.scale_
    return np.append(net.intercept_ - slopes @ scaler.mean_, slopes)


def assert_optimal(frame, result, lasso, ridge=0):
    """The optimality conditions, on the rows."""
    x, y = matrices(frame)
    theta, deviations = np.array(values(result.theta)), x.std(axis=0)[1:]
    errors = x @ theta - y
    standard = (x - x.mean(axis=0))[:, 1:] / deviations
    gradient = errors @ standard / len(y) + ridge * theta[1:] * deviations
    active = theta[1:] != 0
    assert_allclose(gradient[active], -lasso * np.sign(theta[1:][active]), atol=1e-8)
    assert np.all(np.abs(gradient[~active]) <= lasso + 1e-8)
    assert errors.mean() == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("method", ["auto", "batch", "momentum"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("seed", "ridge"), [(0, 0), (1, 0), (2, 0.3)])
def test_agrees_with_scikit_learn_and_zeros_are_exact(seed, ridge, weighted, method):
    frame = sparse_frame(seed, 150, 8).assign(kind=list("abc") * 50)
    frame = frame[[*frame.columns.drop("y"), "y"]]
    weights = np.random.default_rng(seed).uniform(0.2, 5, 150) if weighted else None
    expected = elastic_net(frame, 0.2, ridge, weights)
    options = {"lasso": 0.2, "ridge": ridge, "method": method, "scale": True, "maxloop": 10**4}
    table = frame.assign(w=weights) if weighted else frame
    result = gdfit.fit(table, "y", weight="w" if weighted else None, folds=1, **options)
    assert (result.status, result.gap) == ("converged", 0)
    assert_allclose(values(result.theta), expected, rtol=1e-6)
    assert 0 in values(result.theta)


def test_batch_steps_equal_a_proximal_loop_on_raw_rows():
    frame = sparse_frame(0, 60, 4)
    x, y = matrices(frame)
    alpha, theta = 60 / np.linalg.eigvalsh(x.T @ x)[-1], np.zeros(5)
    for _ in range(50):
        moved = theta - alpha * (x @ theta - y) @ x / 60
        theta = np.sign(moved) * np.maximum(np.abs(moved) - alpha * 0.5 * x.std(axis=0), 0)
    result = gdfit.fit(frame, lasso=0.5, alpha=alpha, maxloop=50)
    assert_allclose(values(result.theta), theta, rtol=1e-8)

    def cost(theta):
        return np.mean((x @ theta - y) ** 2) / 2 + 0.5 * np.abs(theta) @ x.std(axis=0)

    assert result.cost == pytest.approx(cost(theta))
    assert result.gap == pytest.approx(
        2 * (cost(theta) - cost(elastic_net(frame, 0.5, 0))) / y.var()
    )


@pytest.mark.parametrize("lasso", [1e-6, 1e-3, 0.3])
@pytest.mark.parametrize(
    ("rows", "columns", "correlation", "ridge"),
    [(200, 30, 0.9999, 0), (25, 120, 0.5, 0), (25, 120, 0.99, 0.01), (40, 39, 0.9, 0)],
)
def test_auto_ends_on_the_optimum_of_alike_duplicated_and_wide_columns(
    rows, columns, correlation, ridge, lasso
):
    frame = sparse_frame(columns, rows, columns, correlation)
    frame.insert(0, "twin", frame["c0"])
    frame.insert(0, "sum", frame["c1"] + frame["c2"])
    for maxloop in (1, 1500):
        result = gdfit.fit(frame, lasso=lasso, ridge=ridge, folds=1, maxloop=maxloop)
        assert_optimal(frame, result, lasso, ridge)


def test_the_table_lists_the_terms_that_stay_and_no_p_values():
    result = gdfit.fit(sparse_frame(0, 200, 10), lasso=0.3)
    terms = [line.split()[0] for line in repr(result).splitlines() if line[:2] in ("c0", "c7")]
    assert terms == ["c0"] and "sets 7 of 11 terms to 0" in repr(result)
    assert result.exact["p"] is None and result.penalty == {"ridge": 0, "lasso": 0.3}


def lasso_grid(x, y):
    top = np.abs(StandardScaler().fit_transform(x).T @ y).max() / len(y)
    return top * np.geomspace(1, 1e-3, 100)


def best_on(x, y, folds, candidates):
    """By explicit refits, each with its own scaling."""
    errors = np.zeros(len(candidates))
    for training, scored in folds:
        scaler = StandardScaler().fit(x[training])
        inside, outside = scaler.transform(x[training]), scaler.transform(x[scored])
        for at, make in enumerate(candidates):
            model = make(len(training)).fit(inside, y[training])
            errors[at] += np.sum((model.predict(outside) - y[scored]) ** 2)
    return int(errors.argmin())


@pytest.mark.parametrize("kind", ["lasso", "ridge"])
def test_the_choice_and_its_nested_score_equal_explicit_refits(kind):
    frame = sparse_frame(3, 60, 12)
    x, y = matrices(frame, intercept=False)
    fold = groups(np.arange(60), Split(folds=3))
    if kind == "lasso":
        grid = lasso_grid(x, y)
        candidates = [lambda rows, size=size: Lasso(size, **TIGHT) for size in grid]
    else:
        grid = np.geomspace(1e3, 1e-6, 100)
        candidates = [lambda rows, size=size: Ridge(size * rows) for size in grid]
    result = gdfit.fit(frame, folds=3, **{kind: "auto"})
    chosen = best_on(x, y, PredefinedSplit(fold).split(), candidates)
    assert result.penalty[kind] == pytest.approx(grid[chosen])

    predicted = np.zeros(60)
    for inside, scored in PredefinedSplit(fold).split():
        own = best_on(x[inside], y[inside], PredefinedSplit(fold[inside]).split(), candidates)
        refit = make_pipeline(StandardScaler(), candidates[own](len(inside)))
        predicted[scored] = refit.fit(x[inside], y[inside]).predict(x[scored])
    assert result.scores["cv"]["mse"] == pytest.approx(np.mean((predicted - y) ** 2), rel=1e-7)


def test_a_coarse_path_of_many_terms_chooses_as_lassocv_does():
    frame = sparse_frame(0, 1500, 160)
    x, y = matrices(frame, intercept=False)
    folds = PredefinedSplit(groups(np.arange(1500), Split()))
    theirs = LassoCV(cv=folds, tol=1e-6, max_iter=10**5).fit(StandardScaler().fit_transform(x), y)
    result = gdfit.fit(frame, lasso="auto")
    assert result.penalty["lasso"] == pytest.approx(theirs.alpha_, rel=0.08)  # a step of the path
    assert_optimal(frame, result, result.penalty["lasso"])


@pytest.mark.parametrize(
    ("rows", "columns", "correlation", "miss"),
    [(60, 12, 0.999, 1e-4), (20, 40, 0.5, 1e-4), (400, 260, 0.99999, 1e-2), (120, 160, 0.5, 1e-2)],
)
@pytest.mark.filterwarnings("error")
def test_each_point_of_a_path_is_as_near_its_optimum_as_the_docs_say(
    rows, columns, correlation, miss
):
    x, y = matrices(sparse_frame(0, rows, columns, correlation), intercept=False)
    lassos = lasso_grid(x, y)
    x, y = StandardScaler().fit_transform(x) / rows**0.5, (y - y.mean()) / rows**0.5
    r = np.linalg.qr(np.column_stack([x, y]), mode="r")
    objective = Objective(r[:, :-1], r[:, -1], np.ones(columns))
    thetas = optima_along(objective, [Penalty(0, lasso) for lasso in lassos])
    pulls = (y - thetas @ x.T) @ x / lassos[:, None]
    assert np.abs(pulls).max() < 1 + 1.1 * miss
    assert np.abs(pulls - np.sign(thetas))[thetas != 0].max() < 1.1 * miss


def test_a_known_choice_spares_the_search_its_paths_but_the_score_stays_nested(monkeypatch):
    frame = sparse_frame(0, 60, 8)
    expected, paths = gdfit.fit(frame, lasso="auto"), []
    monkeypatch.setattr(search, "optima_along", lambda *of: paths.append(of) or optima_along(*of))
    folds = load_table(frame, Data(), Split()).folds
    found = fit(folds, Descent(lasso="auto"), chosen=Penalty(**expected.penalty))
    assert found.theta == expected.theta and not paths
    assert all_scores(found).to_json() == expected.scores
    assert len(paths) == 10  # one for each pair of folds


def test_side_by_side_paths_and_refits_give_the_same_result(monkeypatch):
    frame = sparse_frame(0, 200, 12)
    expected = gdfit.fit(frame, lasso="auto")
    monkeypatch.setattr(side_by_side, "_MANY_TERMS", 1)
    result = gdfit.fit(frame, lasso="auto")
    assert result.penalty == expected.penalty
    assert result.scores["cv"] == pytest.approx(expected.scores["cv"])


def test_pure_noise_gets_no_credit_from_the_nested_score():
    nested, chosen_on_itself = [], []
    for seed in range(8):
        frame = sparse_frame(seed, 40, 25, signal=0)
        result = gdfit.fit(frame, lasso="auto")
        nested.append(result.scores["cv"]["r2"])
        chosen_on_itself.append(gdfit.fit(frame, **result.penalty).scores["cv"]["r2"])
    assert np.mean(nested) < min(0, np.mean(chosen_on_itself) - 0.03)


def test_the_path_goes_deep_enough_for_a_nearly_perfect_fit():
    frame = sparse_frame(0, 300, 5, signal=1e4)
    assert gdfit.fit(frame, lasso="auto").scores["cv"]["rmse"] < 1.1


def test_both_on_auto_do_not_depend_on_the_targets_unit():
    frame = sparse_frame(0, 80, 10)
    one, other = (
        gdfit.fit(frame.assign(y=frame.y * u), ridge="auto", lasso="auto") for u in (1, 8)
    )
    assert other.penalty == pytest.approx(one.penalty | {"lasso": 8 * one.penalty["lasso"]})
    assert_optimal(frame, one, **one.penalty)


def test_more_terms_than_rows_fit_past_the_limit_for_long_tables():
    frame = sparse_frame(0, 30, 2400)
    x, y = matrices(frame, intercept=False)
    theirs = make_pipeline(StandardScaler(), Ridge(0.5 * 30)).fit(x, y)
    result = gdfit.fit(frame, ridge=0.5)
    assert_allclose(values(result.theta)[1:], theirs[1].coef_ / theirs[0].scale_, rtol=1e-7)
    assert_optimal(frame, gdfit.fit(frame, lasso=0.5, folds=1), 0.5)
    with pytest.raises(gdfit.GdfitError, match="too few rows"):
        gdfit.fit(frame)
    with pytest.raises(gdfit.GdfitError, match="limit of 2,000 for more than 2,000 rows"):
        gdfit.fit(sparse_frame(0, 2001, 101), degree=20, ridge=1)


@pytest.mark.parametrize(("rows", "unit"), [(12, 1e8), (40, 1e7), (40, 1e10), (200, 1e9)])
def test_a_tiny_lasso_settles_on_terms_that_all_but_cancel(rows, unit):
    frame = sparse_frame(2, rows, 4, 0.9).assign(g=np.resize(list("abc"), rows))
    frame = frame.assign(y=frame["y"] * unit, c0=frame["c0"] + 2000)
    simple = gdfit.fit(frame, formula="y ~ c0 + c1", folds=1)
    result = gdfit.fit(frame, formula="y ~ g*c0^2*c1^2 + g*c0*c1 + c2:g", lasso=0.05)
    assert result.cost < simple.cost


@pytest.mark.parametrize("lasso", [0.1, "auto"])
def test_a_constant_target_gets_no_slope(lasso):
    frame = sparse_frame(0, 40, 3).assign(twin=lambda f: f["c0"], y=4.0)
    assert values(gdfit.fit(frame, "y", lasso=lasso).theta) == [pytest.approx(4), 0, 0, 0, 0]


def test_auto_needs_folds():
    frame = random_frame(0)
    with pytest.raises(gdfit.GdfitError, match="at least 2 folds: folds=5"):
        gdfit.fit(frame, ridge="auto", folds=1)
    assert "choose a penalty" in gdfit.fit(frame, ridge="auto", folds=2).scores["reasons"]["cv"]


def test_under_a_time_split_the_penalty_is_chosen_on_earlier_spans():
    frame = sparse_frame(1, 96, 10)
    x, y = matrices(frame, intercept=False)
    grid = lasso_grid(x, y)
    candidates = [lambda rows, size=size: Lasso(size, **TIGHT) for size in grid]
    result = gdfit.fit(frame.assign(t=range(96)), "y", time="t", lasso="auto", folds=3)
    chosen = best_on(x, y, TimeSeriesSplit(3).split(x), candidates)
    assert result.penalty["lasso"] == pytest.approx(grid[chosen])
    assert result.scores["cv"]["rows"] == 72


def test_a_given_lasso_is_cross_validated_as_in_scikit_learn():
    frame = sparse_frame(0, 100, 6)
    x, y = matrices(frame, intercept=False)
    theirs = make_pipeline(StandardScaler(), Lasso(0.2, **TIGHT))
    predicted = cross_val_predict(theirs, x, y, cv=PredefinedSplit(groups(np.arange(100), Split())))
    assert gdfit.fit(frame, lasso=0.2).scores["cv"]["mse"] == pytest.approx(
        np.mean((predicted - y) ** 2)
    )


def test_the_estimator_chooses_as_the_pipeline_does_also_piece_by_piece():
    frame = sparse_frame(0, 120, 10)
    x, y = matrices(frame, intercept=False)
    result = gdfit.fit(frame, lasso="auto")
    whole = gdfit.GradientDescentRegressor(lasso="auto").fit(x, y)
    pieces = gdfit.GradientDescentRegressor(lasso="auto").partial_fit(x[:47], y[:47])
    for model in (whole, pieces.partial_fit(x[47:], y[47:])):
        assert (model.ridge_, model.lasso_) == pytest.approx(values(result.penalty))
        assert_allclose([model.intercept_, *model.coef_], values(result.theta))


@pytest.mark.parametrize(
    "penalty", [{"lasso": "auto"}, {"ridge": 0.5}, {"lasso": 0.1, "ridge": 0.1}]
)
def test_the_baseline_checks_the_same_model(tmp_path, penalty):
    result = gdfit.fit(sparse_frame(0, 100, 6), **penalty)
    result.save(tmp_path)
    assert gdfit.load(tmp_path / "models/baseline.json").theta == pytest.approx(result.theta, 1e-6)


def test_acceptance_cases(shared):
    assert "7 of 7" in run("python", shared / "check_cases.py", "gdfit", "penalties").stdout
