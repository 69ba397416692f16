import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import EXAMPLE, matrices, random_frame, values

import gdfit
from gdfit.common.params import Split
from gdfit.loading.splits.dealing import groups, sample_keys


def folds_of(rows, **split):
    return groups(np.arange(rows), Split(**split))


def assert_scores(found, y, predicted, keys=("mse", "mae", "r2")):
    theirs = {
        "mse": metrics.mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    for key in keys:
        assert found[key] == pytest.approx(theirs[key](y, predicted), rel=1e-8)


def ridge_pipeline(ridge, rows):
    return make_pipeline(StandardScaler(), Ridge(ridge * rows, solver="svd"))


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("ridge", [0, 0.2])
@pytest.mark.parametrize("seed", range(3))
def test_ridge_and_cross_validation_agree_with_scikit_learn(small_blocks, seed, ridge, streamed):
    if streamed:
        small_blocks()
    frame = random_frame(seed, 200, levels=4)
    x, y = matrices(frame, intercept=False)
    result = gdfit.fit(frame, ridge=ridge, folds=4, seed=seed)
    keys = ("mse", "r2") if streamed else ("mse", "mae", "r2")
    theirs = ridge_pipeline(ridge, 200).fit(x, y)
    assert_allclose(values(result.theta)[1:], theirs[1].coef_ / theirs[0].scale_, rtol=1e-8)
    assert_scores(result.scores["train"], y, theirs.predict(x), keys)
    split = PredefinedSplit(folds_of(200, folds=4, seed=seed))
    assert_scores(
        result.scores["cv"], y, cross_val_predict(ridge_pipeline(ridge, 150), x, y, cv=split), keys
    )


def test_ridge_penalises_raw_powers_and_allows_more_terms_than_rows():
    frame = random_frame(0, rows=8, columns=4)
    x = np.column_stack([frame[c] ** k for c in frame.columns[:-1] for k in (1, 2, 3)])
    theirs = ridge_pipeline(0.5, 8).fit(x, frame["y"])
    result = gdfit.fit(frame, degree=3, ridge=0.5)
    assert_allclose(values(result.theta)[1:], theirs[1].coef_ / theirs[0].scale_, rtol=1e-8)
    with pytest.raises(gdfit.GdfitError, match="too few rows: 8 to fit 13 terms"):
        gdfit.fit(frame, degree=3)


def test_folds_refit_with_the_runs_own_settings():
    frame = random_frame(0, 100)
    options = {"alpha": 0.01, "maxloop": 40, "scale": True}
    fold, predicted = folds_of(100), np.zeros(100)
    for k in range(5):
        refit = gdfit.fit(frame[fold != k], **options)
        predicted[fold == k] = refit.predict(frame[fold == k])["prediction"]
    assert_scores(gdfit.fit(frame, **options).scores["cv"], frame["y"], predicted)


@pytest.mark.parametrize("streamed", [False, True])
def test_held_out_rows_leak_into_nothing(small_blocks, streamed):
    if streamed:
        small_blocks()
    frame = random_frame(0, levels=3)
    held = folds_of(300, holdout=0.2) == 5
    options = {"alpha": 0.05, "maxloop": 30, "scale": True, "ridge": 0.1, "degree": 2}
    alone = gdfit.fit(frame[~held], **options)
    result = gdfit.fit(frame, holdout=0.2, **options)
    predicted = alone.predict(frame[held])["prediction"]
    assert_scores(result.scores["holdout"], frame["y"][held], predicted, ["mse", "r2"])

    frame.loc[held, ["c0", "y"]] *= 30
    frame.loc[held, "kind"] = "a level that sorts first"
    spoiled = gdfit.fit(frame, holdout=0.2, **options)
    assert spoiled.theta == pytest.approx(alone.theta, rel=1e-8)
    assert spoiled.scores["cv"]["mse"] == pytest.approx(result.scores["cv"]["mse"], rel=1e-8)


@pytest.mark.parametrize("holdout", [0.1, 0.25, 0.3, 0.7])
def test_groups_are_even_and_follow_no_period(holdout):
    group = folds_of(35_000, holdout=holdout)
    assert abs(np.sum(group == 5) - 35_000 * holdout) < 40
    for period in (2, 4, 5, 7, 10):
        assert abs(np.mean(group[::period] == 5) - holdout) < 0.03
        assert_allclose(np.bincount(folds_of(35_000)[::period]), 7000 / period, rtol=0.15)
    assert np.mean(folds_of(1000) == folds_of(1000, seed=1)) < 0.3


def test_mae_of_a_large_table_is_from_a_uniform_sample_and_says_so(small_blocks):
    small_blocks(sample_rows=100)
    frame = random_frame(0, 2000)
    result = gdfit.fit(frame)
    sample = frame.iloc[np.argsort(sample_keys(np.arange(2000), Split()))[:100]]
    assert_scores(
        result.scores["train"], sample["y"], result.predict(sample)["prediction"], ["mae"]
    )
    assert "MAE is from a sample of 100 rows" in repr(result)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("rare", ["a", "z"])
def test_a_fold_may_lack_a_category(small_blocks, rare, streamed):
    if streamed:
        small_blocks(64)
    frame = random_frame(0, 100, levels=2)
    frame.loc[0, "kind"] = rare
    assert 0.5 < gdfit.fit(frame).scores["cv"]["rmse"] < 1.5


def test_a_small_or_diverging_fold_gives_a_reason():
    tiny = gdfit.fit(pd.DataFrame({"a": [1, 2, 4], "b": [1, 0, 3], "y": [2, 3, 9]}))
    diverging = gdfit.fit(EXAMPLE, alpha=0.0243)
    for result, reason in ((tiny, "fewer rows than terms"), (diverging, "stability limit")):
        assert result.scores["cv"] is None
        assert reason in result.scores["reasons"]["cv"]
