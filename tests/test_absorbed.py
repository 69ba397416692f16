"""Absorbed categories, against fits that have a column for each level."""

import json

import numpy as np
import pandas as pd
import pytest
from panels import panel, reference
from sklearn.linear_model import ElasticNet, Ridge
from support import assert_same_figures, contents, figures, run_stages

import gdfit
from gdfit import GdfitError
from gdfit.common.params import Split
from gdfit.loading.splits.dealing import groups

AUTO = {"data.target": None, "method": "auto", "alpha": "auto"}


@pytest.fixture(params=["whole", "long"])
def stored(request, table, small_blocks):
    """Saves a frame, to be kept whole or to be read in many blocks."""
    if request.param == "long":
        small_blocks(block_bytes=8000, sample_rows=100)
    return lambda frame: table(frame.to_csv(index=False))


def explicit(slopes, absorbed):
    return f"y ~ {slopes} + " + " + ".join(f"C({name})" for name in absorbed)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("kind", [{}, {"errors": "robust"}, {"cluster": "shift"}], ids=str)
@pytest.mark.parametrize("absorbed", [["person"], ["year", "person"]], ids=str)
def test_slopes_errors_and_r2_equal_explicit_indicators(stored, absorbed, kind, weight):
    frame = panel(len(absorbed))
    formula = f"y ~ x + z | {' + '.join(absorbed)}"
    result = gdfit.fit(stored(frame), formula=formula, weight=weight, **kind)
    expected = reference(frame, explicit("x + z", absorbed), weight, **kind)
    for key, values in {
        "theta": expected.params,
        "stderr": expected.bse,
        "p": expected.pvalues,
    }.items():
        found = result.coefficients[key][["x", "z"]]
        assert found.tolist() == pytest.approx(values[["x", "z"]].tolist(), rel=1e-7), key
    levels_alone = reference(frame, explicit("1", absorbed), weight)
    wanted = {
        "r2": expected.rsquared,
        "adjusted_r2": expected.rsquared_adj,
        "within_r2": 1 - expected.ssr / levels_alone.ssr,
        "aic": expected.aic,
        "f": float(expected.f_test("x = 0, z = 0").fvalue),
    }
    assert {key: result.exact[key] for key in wanted} == pytest.approx(wanted, rel=1e-8)
    assert result.scores["train"]["r2"] == pytest.approx(expected.rsquared, rel=1e-9)
    assert result.predict(frame)["prediction"] == pytest.approx(expected.fittedvalues, abs=1e-8)


def test_three_categories_beside_levels_products_and_powers(stored):
    frame = panel(5, rows=900).assign(site=lambda f: np.arange(len(f)) % 11)
    slopes = "x * shift + I(z**2)"
    result = gdfit.fit(
        stored(frame), formula=f"y ~ {slopes} | site + person + year", errors="robust"
    )
    expected = reference(frame, explicit(slopes, ["site", "person", "year"]), errors="robust")
    assert result.predict(frame)["prediction"] == pytest.approx(expected.fittedvalues, abs=1e-7)
    assert result.exact["stderr"]["x"] == pytest.approx(expected.bse["x"], rel=1e-7)
    assert result.exact["absorbed"] == {"person": 40, "site": 11, "year": 7}


@pytest.mark.parametrize("cluster", ["person", "firm"])
def test_levels_within_clusters_cost_no_degrees_of_freedom(stored, cluster):
    frame = panel(6)
    result = gdfit.fit(stored(frame), formula="y ~ x | person + year", cluster=cluster)
    expected = reference(frame, explicit("x", ["person", "year"]), cluster=cluster)
    correction = np.sqrt(expected.df_resid / (expected.df_resid + 39))
    assert result.exact["stderr"]["x"] == pytest.approx(expected.bse["x"] * correction, rel=1e-8)


def test_errors_equal_fixests_where_the_cluster_is_absorbed_beside_its_members():
    # fixest 0.14.2: feols(y ~ x | person + firm + year, cluster = ~firm, weights = ~w,
    #                      fixef.rm = "none")
    frame, formula = panel(3, rows=900, people=200), "y ~ x | person + firm + year"
    exact = gdfit.fit(frame, formula=formula, cluster="firm", weight="w").exact
    found = [exact["stderr"]["x"], exact["p"]["x"], exact["adjusted_r2"]]
    assert found == pytest.approx([0.117556697522, 8.39039963935e-07, 0.760110004380], rel=1e-8)


def refitted(training, scored, absorbed, weight):
    """Predictions by explicit indicators, where an unseen level gets the average effect."""
    weights = training[weight].to_numpy() if weight else np.ones(len(training))

    def columns(rows):
        parts = [rows[["x", "z"]].to_numpy()]
        for name in absorbed:
            levels = np.unique(training[name])
            shares = weights @ (training[name].to_numpy()[:, None] == levels) / weights.sum()
            indicators = rows[name].to_numpy()[:, None] == levels
            parts.append(np.where(indicators.any(axis=1)[:, None], indicators, shares))
        return np.hstack(parts)

    roots = np.sqrt(weights)
    theta = np.linalg.lstsq(columns(training) * roots[:, None], training["y"] * roots)[0]
    return columns(scored) @ theta


@pytest.mark.parametrize("scale", [1, 1e6], ids=["plain", "levels far apart"])
@pytest.mark.parametrize("weight", [None, "w"])
def test_validation_learns_no_effect_from_the_rows_it_scores(stored, weight, scale):
    frame = panel(7, rows=500, people=150)
    frame["y"] += scale * (frame["firm"] % 5)
    absorbed, split = ["person", "year"], Split(folds=4, holdout=0.2)
    result = gdfit.fit(
        stored(frame), formula="y ~ x + z | person + year", weight=weight, folds=4, holdout=0.2
    )
    group = groups(np.arange(len(frame)), split)
    errors, unseen = np.empty(len(frame)), np.empty(len(frame))
    for scored in range(5):
        training, rows = frame[(group != scored) & (group < 4)], frame[group == scored]
        errors[group == scored] = refitted(training, rows, absorbed, weight) - rows["y"]
        unseen[group == scored] = ~rows["person"].isin(training["person"])
    weights = frame[weight].to_numpy() if weight else np.ones(len(frame))
    for name, chosen in {"cv": group < 4, "holdout": group == 4}.items():
        score = result.scores[name]
        assert score["mse"] == pytest.approx(
            np.average(errors[chosen] ** 2, weights=weights[chosen]), 1e-6
        )
        assert score["unseen"] == {"person": unseen[chosen].sum()}
        if "mae_from" not in score:
            mae = np.average(np.abs(errors[chosen]), weights=weights[chosen])
            assert score["mae"] == pytest.approx(mae, 1e-6)


def test_columns_that_the_levels_determine_are_left_out_by_name(stored):
    frame = panel(8)
    born = 1950.3 + pd.factorize(frame["person"])[0] * 0.7
    frame = frame.assign(born=born, age=frame["year"] - born, sum=frame["x"] + born / 3)
    formula = "y ~ born + age + x + sum + C(firm) | person + year"
    result = gdfit.fit(stored(frame), formula=formula)
    assert list(result.theta) == ["intercept", "x"]
    assert "absorbed" in result.left_out["born"]
    assert {"age", "sum", "firm=1007"} <= set(result.left_out)
    plain = gdfit.fit(stored(frame), formula="y ~ x | person + year")
    assert result.theta["x"] == pytest.approx(plain.theta["x"], rel=1e-9)
    assert result.scores["cv"]["mse"] == pytest.approx(plain.scores["cv"]["mse"], rel=1e-6)


@pytest.mark.parametrize("formula", ["y ~ clock | person", "y ~ clock + person"])
def test_a_column_that_barely_varies_within_levels_keeps_its_digits(stored, formula):
    frame = panel(9)
    start = 1.6e9 + 2.0**22 * pd.factorize(frame["person"])[0]
    frame["clock"] = start + frame["x"]
    frame["x"] = frame["clock"] - start
    found = gdfit.fit(stored(frame), formula=formula)
    expected = gdfit.fit(frame, formula="y ~ x + person")
    assert found.theta["clock"] == pytest.approx(expected.theta["x"], rel=1e-6)
    assert found.exact["stderr"]["clock"] == pytest.approx(expected.exact["stderr"]["x"], rel=1e-6)
    assert found.scores["cv"]["mse"] == pytest.approx(expected.scores["cv"]["mse"], rel=1e-5)


def test_a_perfect_fit_has_no_error(stored):
    frame = panel(1).assign(y=lambda f: 2 * f["x"] + f["firm"] / 7 + f["year"] % 3)
    result = gdfit.fit(stored(frame), formula="y ~ x + z | firm + year", cluster="person")
    assert result.theta["x"] == pytest.approx(2, rel=1e-12)
    assert (result.cost, result.theta["z"], result.exact["p"]) == (0, 0, None)
    assert result.scores["cv"]["r2"] == pytest.approx(1, abs=1e-12)


def test_levels_alone_give_their_means():
    frame = panel(2)
    found = gdfit.fit(frame, formula="y ~ 1 | person").predict(frame)["prediction"]
    assert found == pytest.approx(frame.groupby("person")["y"].transform("mean"))


@pytest.mark.parametrize("penalty", [{"ridge": 0.5}, {"lasso": 0.4, "ridge": 0.1}], ids=str)
def test_penalties_leave_the_level_effects_free(penalty):
    frame = panel(10)
    result = gdfit.fit(frame, formula="y ~ x + z | person", **penalty)
    columns = frame[["x", "z", "y"]]
    within = columns - columns.groupby(frame["person"]).transform("mean")
    deviations, total = within[["x", "z"]].std(ddof=0), sum(penalty.values())
    library = Ridge(total * len(frame))
    if "lasso" in penalty:
        library = ElasticNet(total, l1_ratio=penalty["lasso"] / total, tol=1e-12)
    library.fit(within[["x", "z"]] / deviations, within["y"])
    found = [result.theta["x"], result.theta["z"]]
    assert found == pytest.approx((library.coef_ / deviations).tolist(), rel=1e-7)
    residuals = frame["y"] - result.predict(frame)["prediction"]
    assert residuals.groupby(frame["person"]).mean().abs().max() < 1e-10


@pytest.mark.parametrize("method", ["batch", "momentum", "minibatch"])
def test_every_rule_descends_on_what_the_levels_leave(method):
    frame, formula = panel(11), "y ~ x + z | person + year"
    result = gdfit.fit(frame, formula=formula, method=method, scale=True)
    exact = gdfit.fit(frame, formula=formula)
    assert result.theta == pytest.approx(exact.theta, rel=0.03)
    assert result.scores["cv"]["mse"] == pytest.approx(exact.scores["cv"]["mse"], rel=0.01)


def test_gaps_are_filled_as_with_explicit_indicators(stored):
    frame = panel(12).astype({"year": float})
    for column, step in {"x": 7, "person": 11, "year": 13}.items():
        frame.loc[::step, column] = np.nan
    found = gdfit.fit(stored(frame), formula="y ~ x + z | person + year", missing="fill")
    expected = gdfit.fit(frame, formula="y ~ x + z + person + C(year)", missing="fill")
    assert found.predict(frame)["prediction"] == pytest.approx(
        expected.predict(frame)["prediction"]
    )
    assert found.scores["cv"]["mse"] == pytest.approx(expected.scores["cv"]["mse"], rel=1e-7)


@pytest.mark.parametrize(
    "spell", [str, int, lambda code: code * 1e9 + 0.5], ids=["text", "ids", "far"]
)
def test_a_listed_category_of_many_levels_is_absorbed(stored, spell):
    frame = panel(13, rows=1500, people=700).sort_values("person")[["person", "x", "y"]]
    codes = frame["person"].str[-3:].astype(int)
    frame["person"] = [f"p{code}" if spell is str else spell(code) for code in codes]
    path = stored(frame)
    found = gdfit.fit(path, features=["person", "x"], categories=["person"])
    within = frame[["x", "y"]] - frame.groupby("person").transform("mean")
    assert found.theta["x"] == pytest.approx(within["x"] @ within["y"] / (within["x"] ** 2).sum())
    assert found.rows == 1500  # levels with one row stay
    assert found.exact["freedom"] == 1500 - 1 - codes.nunique()
    with pytest.raises(GdfitError, match=r"'person' has more than 500 levels.*product"):
        gdfit.fit(path, formula="y ~ x * C(person)")


def chain(length):
    """Each person links just two firms, so the firms form one long line."""
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(length), 4)
    firm, x = person + np.tile([0, 0, 1, 1], length), random.normal(size=4 * length)
    y = x + np.sqrt(firm) + random.normal(size=len(x))
    return pd.DataFrame({"person": person, "firm": firm, "x": x + firm / 50, "y": y})


def test_sparsely_connected_categories_converge_or_say_that_they_did_not(monkeypatch):
    frame = chain(300)
    result = gdfit.fit(frame, formula="y ~ x | person + firm", folds=1)
    within = frame[["x", "y"]] - frame.groupby(["person", "firm"]).transform("mean")
    assert result.theta["x"] == pytest.approx(
        within["x"] @ within["y"] / (within["x"] ** 2).sum(), 1e-9
    )
    monkeypatch.setattr("gdfit.loading.absorbing.level_system.MAX_STEPS", 20)
    with pytest.raises(GdfitError, match="firm, person did not converge"):
        gdfit.fit(frame, formula="y ~ x | person + firm")


@pytest.mark.parametrize("also", ["", " + year"])
def test_a_long_chain_takes_few_steps(monkeypatch, also):
    frame = chain(1500).assign(year=np.random.default_rng(0).integers(5, size=6000))
    frame["link"] = frame["person"] + frame["firm"]  # has the same indicators as both together
    expected = gdfit.fit(frame, formula=f"y ~ x | link{also}", folds=1)
    monkeypatch.setattr("gdfit.loading.absorbing.level_system.MAX_STEPS", 110)
    found = gdfit.fit(frame, formula=f"y ~ x | person + firm{also}", folds=1)
    assert found.theta["x"] == pytest.approx(expected.theta["x"], 1e-9)


def test_one_absorbed_level_is_not_called_levels():
    frame = panel(0).assign(site="here")
    assert "site (1 level, absorbed)" in gdfit.fit(frame, formula="y ~ x | site").reading


def test_an_unseen_level_follows_the_policy_for_gaps():
    frame = panel(14)
    result = gdfit.fit(frame, formula="y ~ x | person")
    new = pd.DataFrame({"x": 1.0, "person": ["person 001", "PERSON 001", "stranger"]})
    with pytest.raises(GdfitError, match=r"never seen 'stranger'\. It knows 40 others"):
        result.predict(new)
    assert np.isnan(result.predict(new, missing="drop")["prediction"]).tolist() == [0, 0, 1]
    filled = result.predict(new, missing="fill")
    known, respelled, average = filled["prediction"]
    assert known == respelled
    assert average == pytest.approx(result.predict(frame.assign(x=1.0))["prediction"].mean())
    assert filled["outside_data"].tolist() == [0, 0, 1]


def test_the_stages_repeat_the_fit_and_keep_levels_out_of_every_other_file(tmp_path):
    frame, formula = panel(15), "y ~ x + z | person + year"
    changes = AUTO | {"data.formula": formula, "data.cluster": "person", "lasso": "auto"}
    run = run_stages(tmp_path, frame, changes, ("load", "fit", "evaluate", "baseline"))
    result = gdfit.fit(tmp_path / "data/table.csv", formula=formula, lasso="auto")
    assert run.scores["cv"]["mse"] == pytest.approx(result.scores["cv"]["mse"], rel=1e-9)
    assert run.json("metrics/baseline.json")["theta"] == pytest.approx(result.theta, rel=1e-6)
    found = gdfit.load(tmp_path / "models/model.json").predict(frame)["prediction"]
    assert found == pytest.approx(result.predict(frame)["prediction"], rel=1e-9)
    files = contents(tmp_path, "models", "metrics", "plots")
    del files["models/effects.parquet"]
    assert not [name for name, content in files.items() if b"person 0" in content]


def test_a_model_predicts_only_with_its_own_effects(tmp_path):
    frame = panel(16)
    gdfit.fit(frame, formula="y ~ x | person").save(tmp_path)
    model, effects = tmp_path / "models/model.json", tmp_path / "models/effects.parquet"
    assert (tmp_path / "models/.gitignore").read_text() == "/effects.parquet\n"
    assert pd.read_parquet(effects)["level"].tolist() == sorted(set(frame["person"]))
    stored = json.loads(model.read_text())
    stored["coefficients"][1] *= 1.01
    model.write_text(json.dumps(stored))
    with pytest.raises(GdfitError, match="another model's"):
        gdfit.load(model).predict(frame)
    effects.unlink()
    assert gdfit.load(model).theta == stored["theta"]
    with pytest.raises(GdfitError, match=r"effects\.parquet is missing"):
        gdfit.load(model).predict(frame)


def test_a_dot_leaves_the_absorbed_columns_to_the_bar():
    frame = panel(0)[["x", "year", "person", "y"]]
    expected = figures(gdfit.fit(frame, formula="y ~ x | year + person"))
    assert_same_figures(figures(gdfit.fit(frame, formula="y ~ . | year + person")), expected)


@pytest.mark.parametrize("after", ["", "person:year", "person^year", "person | year", "year^2"])
def test_only_categories_may_follow_the_bar(after):
    with pytest.raises(GdfitError, match=r"after \| belong categories"):
        gdfit.fit(panel(0), formula=f"y ~ x | {after}")


def test_ids_too_long_for_a_float_are_never_merged(table):
    frame = panel(0).assign(person=lambda f: 10**17 + pd.factorize(f["person"])[0])
    for origin in (frame, table(frame.to_csv(index=False))):
        try:
            assert gdfit.fit(origin, formula="y ~ x | person").exact["absorbed"] == {"person": 40}
        except GdfitError as error:
            assert "16 digits or more" in error.message


def test_a_level_for_every_row_is_refused():
    with pytest.raises(GdfitError, match="'w' has another level in every row"):
        gdfit.fit(panel(0), formula="y ~ x | w")
