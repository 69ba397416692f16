"""Formulas, categories, dates and transformed targets, against statsmodels and pandas."""

import io
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from support import EXAMPLE, values

import gdfit
from gdfit.model.model_file import model_bytes

pytestmark = pytest.mark.filterwarnings("error")


def shops(seed=0, rows=240):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": random.uniform(1, 9, rows).round(3),
            "z": random.normal(3, 2, rows).round(3),
            "rooms": random.choice([2, 9, 10], rows),
            "city": random.choice(["York", "Leeds", "Bath"], rows),
            "open": random.choice(["am", "pm"], rows),
        }
    )
    noise = random.normal(0, 0.2, rows)
    return frame.assign(y=np.exp(0.2 * frame["x"] + (frame["city"] == "York") + noise).round(4))


SHOPS = shops()
# Each as gdfit and as statsmodels write it. No product may hold two of one family.
FAMILIES = [
    {"x": "x", "x^2": "I(x**2)", "x^3": "I(x**3)"},
    {"z": "z", "I(z^2)": "I(z**2)"},
    {"log(x)": "np.log(x)", "I(z / x)": "I(z/x)"},
    {"city": "city"},
    {"open": "open"},
    {"C(rooms)": "C(rooms)"},
]
THEIRS = {ours: theirs for family in FAMILIES for ours, theirs in family.items()}


def random_formula(random):
    effects = []
    for _ in range(random.integers(1, 5)):
        chosen = random.choice(FAMILIES, random.choice([1, 1, 2, 2, 3]), replace=False)
        sign = random.choice([":", "*"], p=[0.7, 0.3])
        effects.append((sign, [str(random.choice(list(family))) for family in chosen]))
    start = random.choice(["y ~ ", "y ~ 0 + "], p=[0.6, 0.4])
    return [
        start + " + ".join(sign.join(map(spell, parts)) for sign, parts in effects)
        for spell in (str, THEIRS.get)
    ]


def parts_of(name):
    """A term's name from either library, as the set of its parts in gdfit's words."""
    words = {theirs.replace(" ", ""): ours for ours, theirs in THEIRS.items()}
    words |= {"Intercept": "intercept", "I(z**2)": "z^2"}
    levelled = re.sub(r"(?:C\()?(\w+)\)?\[(?:T\.)?(\w+)\]", r"\1=\2", name)
    return frozenset(words.get(part.replace(" ", ""), part) for part in levelled.split(":"))


@pytest.mark.parametrize("seed", range(40))
def test_random_formulas_agree_with_statsmodels(small_blocks, seed):
    random = np.random.default_rng(seed)
    frame = shops(seed).assign(w=random.uniform(0.5, 2, 240) if seed % 3 == 0 else 1.0)
    if seed % 2:
        small_blocks(2048)
        frame = frame.sort_values(["city", "x"])  # so that blocks lack levels, and differ in x
    while True:
        ours, theirs = random_formula(random)
        model = smf.wls(theirs, frame, weights=frame["w"])
        if np.linalg.cond(model.exog / np.linalg.norm(model.exog, axis=0)) < 1e6:
            break
    expected = model.fit(method="qr")
    result = gdfit.fit(frame, formula=ours, weight="w" if seed % 3 == 0 else None)

    found = result.coefficients.rename(parts_of)
    order = list(map(parts_of, expected.params.index))
    assert set(found.index) == set(order), ours
    assert_allclose(found.loc[order, "theta"], expected.params, rtol=1e-6, err_msg=ours)
    assert_allclose(found.loc[order, "stderr"], expected.bse, rtol=1e-6)
    assert_allclose([result.exact["r2"], result.exact["f"]], [expected.rsquared, expected.fvalue])
    new = shops(seed + 100, 20)
    assert_allclose(result.predict(new)["prediction"], expected.predict(new), rtol=1e-6)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Y~X+Z", "y ~ x + z"),
        ("x +\n z", "y ~ x + z"),
        ("y ～ x ＋ z − 1", "y ~ 0 + x + z"),  # noqa: RUF001
        ("np.log(y) ~ LN(x) + as.factor(rooms)", "log(y) ~ log(x) + C(rooms)"),
        ("y ~ x + I(x**2) + x**2", "y ~ x + x^2"),
        ("y ~ x^(1/2) + x^(-1)", "y ~ I(x^0.5) + I(x^-1)"),
        ("y ~ (x + z + open)^2 - x:z", "y ~ x + z + open + x:open + z:open"),
        ("y ~ city / x", "y ~ city + city:x"),
        ("y ~ . - rooms - open + log(x) - x", "y ~ z + city + log(x)"),
        ("y ~ C(city, Treatment(reference='York'))", "y ~ C(city, 'York')"),
        ("y ~ C(city, york) + C(rooms, 9.0)", "y ~ C(city, “York”) + C(rooms, '9')"),
    ],
)
def test_spellings_of_one_formula(typed, meant):
    assert gdfit.fit(SHOPS, formula=typed).theta == gdfit.fit(SHOPS, formula=meant).theta


@pytest.mark.parametrize(
    "name", ["`floor area`", "1stFlr", "Sepal.Length", "面积", "class", "C", "p0", "`2`", "`a~(b`"]
)
def test_any_name_can_be_a_column(name):
    frame = SHOPS.rename(columns={"x": name.strip("`")})
    found = gdfit.fit(frame, formula=f"y ~ {name} * z + log({name})")
    assert values(found.theta) == values(gdfit.fit(SHOPS, formula="y ~ x * z + log(x)").theta)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + size", {}, "no column 'size'.*x, z, rooms"),
        ("y ~ x - size", {}, "no column 'size'"),
        ("y ~ sin(x)", {}, "no function sin; use log, log1p"),
        ("y ~ poly(x, 2)", {}, r"x \+ x\^2"),
        ("y ~ floor area", {}, "area at character 11.*backticks"),
        ("y ~ x / 2", {}, r"inside I\(\)"),
        ("y ~ (x + z", {}, "brackets"),
        ("y ~ x^2^3", {}, "power"),
        ("y ~ log(city)", {}, "needs numbers, but 'city' holds text"),
        ("y ~ city^2", {}, "no powers"),
        ("y ~ month(x)", {}, "needs a date"),
        ("y ~ C(city, 'Hull')", {}, "no level 'Hull'.*Bath, Leeds, York"),
        ("y ~ x + log(y)", {}, "y is the target"),
        ("y + z ~ x", {}, "before ~ belongs one number"),
        ("y ~ x", {"target": "z"}, "it fits y, but `target` is z: target=None"),
        ("y ~ x", {"features": ["x"]}, "clashes with `features`.*features=None"),
        ("y ~ x", {"degree": 2}, "clashes with `degree`.*degree=1"),
    ],
)
def test_a_mistake_is_named(formula, options, message):
    with pytest.raises(gdfit.GdfitError, match=message):
        gdfit.fit(SHOPS, formula=formula, **options)


@pytest.mark.parametrize("formula", ["log(y) ~ z", "z ~ log(y)", "z ~ x * C(log(y))"])
def test_a_log_of_0_is_placed_by_its_line(small_blocks, table, formula):
    small_blocks()
    frame = SHOPS.assign(y=(SHOPS.index != 200) * SHOPS["rooms"])
    with pytest.raises(gdfit.GdfitError, match=r"table\.csv, line 202, where y is 0.*log1p"):
        gdfit.fit(table(frame.to_csv(index=False)), formula=formula)


@pytest.mark.parametrize(
    "code",
    [
        "open('ran', 'w')",
        "I(open('ran', 'w'))",
        "{open('ran', 'w')}",
        "`open('ran', 'w')`",
        "C(city, open('ran', 'w'))",
        'C(city, f\'{open("ran", "w")}\')',
        "I((lambda: x).__globals__)",
        "log(x.tofile('ran'))",
    ],
)
def test_no_formula_runs_code(tmp_path, monkeypatch, code):
    monkeypatch.chdir(tmp_path)
    for formula in (f"y ~ x + {code}", f"{code} ~ x"):
        with pytest.raises(gdfit.GdfitError):
            gdfit.fit(SHOPS, formula=formula)
    assert not list(tmp_path.iterdir())


def test_any_text_gives_a_fit_or_a_message():
    random, fitted = np.random.default_rng(0), 0
    words = "x z city 0 1 2 + + - * : ^ / ( ) . , ~ = 'York' log( I( C( ℘ \0 ` 1e999"
    for _ in range(600):
        start = random.choice(["y ~ ", "y ~ x + ", "y ~ I(x ", "y ~ C(city, "])
        formula = start + " ".join(random.choice(words.split(), random.integers(1, 6)))
        formula += ")" * (formula.count("(") - formula.count(")"))
        try:
            fitted += bool(gdfit.fit(SHOPS[:60], formula=formula, folds=1).theta)
        except gdfit.GdfitError as error:
            assert not re.search(r"\b[pw]\d", str(error)), formula  # names that only gdfit knows
    assert fitted > 10


@pytest.mark.parametrize(
    ("target", "forth", "back"),
    [
        ("log(y)", np.log, np.exp),
        ("log1p(y)", np.log1p, np.expm1),
        ("sqrt(y)", np.sqrt, np.square),
        ("log(2 + y / 10)", lambda y: np.log(2 + y / 10), lambda t: 10 * (np.exp(t) - 2)),
    ],
)
def test_a_transformed_target_is_predicted_in_its_own_units(target, forth, back):
    result, new = gdfit.fit(SHOPS, formula=f"{target} ~ x + city"), shops(1, 30)
    expected = smf.ols("t ~ x + city", SHOPS.assign(t=forth(SHOPS["y"]))).fit()
    frame = expected.get_prediction(new).summary_frame().drop(columns="mean_se")
    assert_allclose(values(result.predict(new))[:5], back(frame.T))
    assert f"medians of y, in its own units, from the fit of {target}" in repr(result)

    for found, rows in ((result.scores["train"], SHOPS), (result.score(new), new)):
        fitted = expected.predict(rows)
        assert found["mse"] == pytest.approx(np.mean((fitted - forth(rows["y"])) ** 2))
        assert found["rmse_in_units"] ** 2 == pytest.approx(
            np.mean((back(fitted) - rows["y"]) ** 2)
        )


def test_codes_are_levels_in_numeric_order():
    result = gdfit.fit(SHOPS, features=["x", "rooms"], categories=["rooms"])
    assert list(result.theta) == ["intercept", "x", "rooms=9", "rooms=10"]
    assert_allclose(
        values(result.theta), smf.ols("y ~ x + C(rooms)", SHOPS).fit().params.iloc[[0, 3, 1, 2]]
    )
    with_formula = gdfit.fit(SHOPS, formula="y ~ x + rooms", categories=["rooms"])
    assert with_formula.theta == result.theta


def test_one_column_may_be_levels_in_one_term_and_a_slope_in_another():
    formula = "y ~ C(rooms) + rooms:x"
    assert_allclose(
        values(gdfit.fit(SHOPS, formula=formula).theta), smf.ols(formula, SHOPS).fit().params
    )


@pytest.mark.parametrize("as_parquet", [False, True])
def test_a_declared_order_holds(tmp_path, as_parquet):
    frame = SHOPS.assign(
        city=pd.Categorical(SHOPS["city"], ["York", "Hull", "Bath", "Leeds"]),
        rooms=pd.Categorical(SHOPS["rooms"].astype(str), ["10", "2", "9"]),
    )
    frame.to_parquet(path := tmp_path / "shops.parquet")
    result = gdfit.fit(path if as_parquet else frame, features=["city", "rooms"])
    assert list(result.theta) == ["intercept", "rooms=2", "rooms=9", "city=Bath", "city=Leeds"]
    expected = smf.ols("y ~ city + C(rooms)", SHOPS).fit().predict()
    assert_allclose(result.predict(SHOPS)["prediction"], expected)


def test_without_an_intercept_the_first_category_has_all_its_levels():
    frame = SHOPS[["x", "city", "open"]].assign(y=2 * SHOPS["x"] + 30 + SHOPS["z"] / 100)
    result, expected = gdfit.fit(frame, intercept=False), gdfit.fit(frame)
    assert list(result.theta) == ["x", "city=Bath", "city=Leeds", "city=York", "open=pm"]
    assert result.theta["x"] == pytest.approx(2, abs=0.01)
    for key in ("r2", "adjusted_r2", "f", "r2_kind"):
        assert result.exact[key] == pytest.approx(expected.exact[key])


def test_a_column_of_ones_counts_as_an_intercept_and_an_uncentred_r2_says_so():
    frame = SHOPS[["x", "y"]].assign(one=1)
    with_ones = gdfit.fit(frame, "y", intercept=False)
    assert with_ones.exact["r2"] == pytest.approx(smf.ols("y ~ x", frame).fit().rsquared)
    assert "Uncentred" not in repr(with_ones)
    assert "Uncentred R²" in repr(gdfit.fit(frame, formula="y ~ 0 + x"))


@pytest.mark.parametrize("features", [["size", "x", "city"], ["city", "x", "size"]])
def test_a_number_that_a_category_determines_is_the_one_left_out(features):
    frame = SHOPS.assign(size=SHOPS["city"].map({"York": 0.2, "Leeds": 0.8, "Bath": 0.1}))
    result = gdfit.fit(frame, "y", features=features)
    assert "redundant" in result.left_out["size"]
    assert set(result.theta) == {"intercept", "x", "city=Leeds", "city=York"}


MOMENTS = pd.Series(pd.Timestamp("1969-06-01") + pd.to_timedelta(np.arange(400) * 53, "h"))


@pytest.mark.parametrize("written", [None, "%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M"])
def test_a_date_is_a_trend_in_days_and_its_parts_are_categories(small_blocks, table, written):
    small_blocks(2048)
    parts = pd.DataFrame({"days": (MOMENTS - pd.Timestamp(0)) / pd.Timedelta(days=1)})
    for part in ("year", "month", "weekday", "hour"):
        parts[part] = getattr(MOMENTS.dt, part.replace("weekday", "day_of_week"))
    parts["y"] = parts.sum(axis=1) + np.random.default_rng(0).normal(size=400)
    origin = pd.DataFrame({"at": MOMENTS, "y": parts["y"]})
    if written:
        origin = table(origin.to_csv(index=False, date_format=written))

    trend = gdfit.fit(origin, features=["at"])
    assert_allclose(values(trend.theta), smf.ols("y ~ days", parts).fit().params)
    result = gdfit.fit(origin, formula="y ~ year(at) + weekday(at) + hour(at) + month(at) + at")
    expected = smf.ols("y ~ C(year) + C(weekday) + C(hour) + C(month) + days", parts).fit()
    assert_allclose(values(result.theta), expected.params, rtol=1e-7)
    assert {"year(at)=1970", "weekday(at)=Sunday", "hour(at)=23", "month(at)=12"} <= {*result.theta}
    assert_allclose(result.predict(origin)["prediction"], expected.predict())


def test_day_and_month_that_could_be_either_way_round_are_refused(table):
    path = table("at,y\n" + "".join(f"0{n}/0{10 - n}/2024,{n * n}\n" for n in range(1, 10)))
    with pytest.raises(gdfit.GdfitError, match="dates=") as refusal:
        gdfit.fit(path, formula="y ~ at")
    slopes = [
        gdfit.fit(path, formula="y ~ at", **fix).theta["at"]
        for fix in refusal.value.choices.values()
    ]
    assert min(slopes) < 0 < max(slopes)


def test_one_override_tries_a_formula(project):
    project.dvc("exp", "run", "-S", "data.formula='profit ~ sqrt(population)'", "evaluate")
    expected = smf.ols("profit ~ np.sqrt(population)", pd.read_csv(EXAMPLE, sep=r"\s+")).fit()
    assert project.json("metrics/exact.json")["theta"] == pytest.approx(
        dict(zip(["intercept", "sqrt(population)"], expected.params, strict=True)), rel=1e-6
    )


def test_ames_is_predicted_whole_and_in_dollars(shared, cli, tmp_path):
    train, test = (shared / f"data/public/ames-{name}.csv" for name in ("train", "test"))
    result = gdfit.fit(train, formula="log(SalePrice) ~ .", missing="fill")
    (tmp_path / "model.json").write_bytes(model_bytes(result.model))
    found = pd.read_csv(io.StringIO(cli("predict", tmp_path / "model.json", test).stdout))
    assert (result.rows, found["prediction"].count()) == (1460, 1459)
    sold = pd.read_csv(train)["SalePrice"]
    assert found["prediction"].median() == pytest.approx(sold.median(), rel=0.05)
    assert np.corrcoef(np.log(found["prediction"]), found["OverallQual"])[0, 1] > 0.8
