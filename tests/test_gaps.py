"""Missing values and unseen levels, in fitting, validation and prediction, against pandas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import values

import gdfit
from gdfit.common.params import Split
from gdfit.loading.splits.dealing import groups
from gdfit.model.model_file import model_bytes

pytestmark = pytest.mark.filterwarnings("error")


def gappy(seed=0, rows=200):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": random.uniform(1, 9, rows).round(3),
            "z": random.normal(50, 5, rows).round(3),
            "shop": random.choice(["b", "c", "d"], rows),
            "w": random.uniform(0.5, 2, rows).round(2),
        }
    )
    frame["y"] = (
        frame["x"] ** 2 + frame["z"] + 9 * (frame["shop"] == "c") + random.normal(size=rows)
    )
    frame.loc[random.random(rows) < 0.15, "x"] = np.nan
    frame.loc[random.random(rows) < 0.1, "shop"] = None
    return frame


GAPPY = gappy()


def by_hand(training, rows, crossed=False):
    """The columns of `rows`, with means and levels from `training` alone."""

    def filled(column):
        known = training.dropna(subset=column)
        return rows[column].fillna(np.average(known[column], weights=known["w"]))

    x = filled("x")
    columns = {"intercept": 1.0, "x": x, "x (missing)": rows["x"].isna(), "z": filled("z")}
    shares = training.groupby(training["shop"].fillna("~"))["w"].sum() / training["w"].sum()
    shops = rows["shop"].fillna("~")
    for level, share in shares.iloc[1:].items():
        name = f"shop={level}".replace("~", "(missing)")
        columns[name] = np.where(shops.isin(shares.index), shops == level, share)
        if crossed:
            columns[f"x:{name}"] = x * columns[name]
    return pd.DataFrame(columns | ({"x^2": x**2} if crossed else {})).astype(float)


def refit(training, crossed=False):
    root = np.sqrt(training["w"].to_numpy())
    columns = by_hand(training, training, crossed)
    theta = np.linalg.lstsq(columns * root[:, None], training["y"] * root)[0]
    return pd.Series(theta, columns.columns)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("crossed", [False, True])
def test_nothing_is_learned_from_a_fold_or_the_holdout(small_blocks, crossed, streamed):
    if streamed:
        small_blocks()
    frame, split = gappy(1), {"folds": 4, "holdout": 0.2}
    fold = groups(np.arange(200), Split(**split))
    frame.loc[fold == 0, "x"] += 3  # so that a mean over the wrong rows would show
    frame.loc[fold == 4, "x"] += 5
    frame.loc[np.flatnonzero(fold == 1)[:6], "shop"] = "only in a fold"
    frame.loc[np.flatnonzero(fold == 4)[:3], ["shop", "z"]] = "held out", np.nan
    formula = "y ~ x * shop + x^2 + z" if crossed else "y ~ x + z + shop"
    result = gdfit.fit(frame, formula=formula, weight="w", missing="fill", **split)

    def errors(training, scored):
        return by_hand(training, scored, crossed) @ refit(training, crossed) - scored["y"]

    training = frame[fold < 4]
    assert result.theta == pytest.approx(refit(training, crossed).to_dict(), rel=1e-7)
    held_out = errors(training, frame[fold == 4])
    validated = pd.concat(
        errors(frame[(fold < 4) & (fold != k)], frame[fold == k]) for k in range(4)
    )
    for name, found, unseen in (("holdout", held_out, 3), ("cv", validated, 6)):
        expected = np.average(found**2, weights=frame["w"][found.index])
        assert result.scores[name]["mse"] == pytest.approx(expected, rel=1e-7)
        assert result.scores[name]["unseen"] == {"shop": unseen}


def test_a_gap_in_a_function_is_filled_with_the_functions_mean():
    result = gdfit.fit(GAPPY, formula="y ~ log(x) + x", missing="fill")
    logs = np.log(GAPPY["x"])
    columns = [
        np.ones(200),
        logs.fillna(logs.mean()),
        logs.isna(),
        GAPPY["x"].fillna(GAPPY["x"].mean()),
    ]
    assert list(result.theta) == ["intercept", "log(x)", "x (missing)", "x"]
    assert_allclose(values(result.theta), np.linalg.lstsq(np.column_stack(columns), GAPPY["y"])[0])


def test_a_gap_in_a_code_is_a_level_and_never_the_reference():
    frame = GAPPY.assign(x=GAPPY["x"] // 4 + 9)
    result = gdfit.fit(frame, features=["x"], categories=["x"], missing="fill")
    means = frame.groupby("x", dropna=False)["y"].mean().to_numpy()
    assert list(result.theta) == ["intercept", "x=10", "x=11", "x=(missing)"]
    assert_allclose(values(result.theta), [means[0], *(means[1:] - means[0])])


@pytest.mark.parametrize("missing", ["drop", "fill"])
def test_each_columns_gaps_are_counted(table, missing):
    frame = GAPPY.assign(y=GAPPY["y"].mask(GAPPY.index < 4))
    result = gdfit.fit(table(frame.to_csv(index=False)), missing=missing)
    kept = len(frame.dropna()) if missing == "drop" else 196
    assert (result.rows, result.dropped) == (kept, 200 - kept)
    gaps = {column: count for column, count in frame.isna().sum().items() if count}
    assert result.missing == gaps
    assert all(f"{column} ({count})" in repr(result) for column, count in gaps.items())


def test_a_refusal_counts_them_too():
    with pytest.raises(gdfit.GdfitError) as refusal:
        gdfit.fit(GAPPY)
    for column in ("x", "shop"):
        assert str(GAPPY[column].isna().sum()) in str(refusal.value)


NEW = pd.DataFrame(
    {"x": [5, np.nan, 5, 5, 5], "z": [50, 50, 50, 50, np.nan], "shop": ["c", "c", None, "new", "c"]}
)


@pytest.mark.parametrize("through_file", [False, True])
def test_prediction_follows_the_models_policy_unless_told_otherwise(tmp_path, table, through_file):
    def model(frame, missing):
        found = gdfit.fit(frame, weight="w", missing=missing).model
        if through_file:
            (tmp_path / "model.json").write_bytes(model_bytes(found))
        return gdfit.load(tmp_path / "model.json") if through_file else found

    new = table(NEW.to_csv(index=False)) if through_file else NEW
    filling = model(GAPPY, "fill")
    found = filling.predict(new)
    assert_allclose(found["prediction"], by_hand(GAPPY, NEW) @ refit(GAPPY))
    assert found["outside_data"].tolist() == [0, 0, 0, 1, 1]  # training had no gap in z

    for found in (filling.predict(new, missing="drop"), model(GAPPY, "drop").predict(new)):
        assert np.isnan(found["prediction"]).tolist() == [False, True, True, True, True]

    whole = GAPPY.dropna()
    strict = model(whole, "error")
    with pytest.raises(gdfit.GdfitError, match=r"column 'x'.*missing"):
        strict.predict(new)
    with pytest.raises(gdfit.GdfitError, match=r"never seen 'new'.*missing='fill'"):
        strict.predict(NEW.iloc[[0, 3]])
    found = strict.predict(new, missing="fill")
    assert_allclose(found["prediction"], by_hand(whole, NEW) @ refit(whole))
    assert found["outside_data"].tolist() == [0, 1, 1, 1, 1]


def test_a_score_skips_or_fills_as_prediction_does():
    new = gappy(5).assign(y=lambda frame: frame["y"].mask(frame.index < 9))
    result = gdfit.fit(GAPPY, weight="w", missing="fill")
    for missing, rows in ((None, new[9:]), ("drop", new.dropna())):
        errors = by_hand(GAPPY, rows) @ refit(GAPPY) - rows["y"]
        found = result.score(new, missing=missing)
        assert found["rows"] == len(rows)
        assert found["mse"] == pytest.approx(np.average(errors**2, weights=rows["w"]))


@pytest.mark.parametrize("intercept", [True, False])
def test_the_name_of_a_rare_level_does_not_change_the_score(intercept):
    frame = GAPPY.dropna().drop(columns="w").assign(y=lambda frame: frame["y"] + 1e4)
    scores = []
    for name in ("a kiosk", "the kiosk"):  # the reference, and not
        frame.loc[frame.index[0], "shop"] = name
        scores.append(gdfit.fit(frame, intercept=intercept).scores["cv"])
    assert scores[0]["r2"] == pytest.approx(scores[1]["r2"]) and scores[0]["r2"] > 0.9
    assert scores[0]["unseen"] == {"shop": 1}


@pytest.mark.parametrize("ridge", [0, 0.1])
def test_a_row_that_breaks_a_dependence_is_outside_the_data(ridge):
    frame = GAPPY.dropna().drop(columns="w")
    frame.insert(2, "total", frame["x"] + frame["z"])
    frame.insert(0, "floors", frame["shop"].map({"b": 1, "c": 3, "d": 2}))
    new = pd.DataFrame({"x": 5, "z": 50, "total": [55, 56, 55], "shop": "c", "floors": [3, 3, 2]})
    assert gdfit.fit(frame, ridge=ridge).predict(new)["outside_data"].tolist() == [0, 1, 1]


def test_a_training_row_is_never_outside_the_data():
    frame = GAPPY.assign(twin=2 * GAPPY["x"], same=7, big=1e9 + GAPPY["z"])
    result = gdfit.fit(frame, formula="y ~ . + x^2 + twin:shop + x:shop", missing="fill")
    assert len(result.left_out) > 4
    assert not result.predict(frame)["outside_data"].any()
