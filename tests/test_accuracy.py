import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import least_squares, random_frame, run, values

import gdfit

NIST = "norris pontius noint1 noint2 filip longley wampler1 wampler2 wampler3 wampler4 wampler5"


def rational_fit(columns, y):
    """The normal equations, solved without rounding."""
    a = np.array([[Fraction(v) for v in column] for column in [*columns, y]], object)
    system = a[:-1] @ a.T
    for pivot in range(len(system)):
        system[pivot] /= system[pivot, pivot]
        for row in set(range(len(system))) - {pivot}:
            system[row] -= system[row, pivot] * system[pivot]
    return system[:, -1].astype(float)


@pytest.mark.parametrize("name", NIST.split())
def test_13_certified_digits_in_any_row_order(shared, name):
    certified = json.loads((shared / "data/nist/certified.json").read_text())[name]
    frame = pd.read_csv(shared / f"data/nist/{name}.csv", dtype=str).map(float)
    for seed in range(25):
        rows = frame.sample(frac=1, random_state=seed)
        exact = gdfit.fit(rows, degree=certified["degree"], intercept=certified["intercept"]).exact
        for key in ("theta", "stderr"):
            assert_allclose(values(exact[key]), list(map(float, certified[key])), rtol=1e-13)
        assert exact["r2"] == pytest.approx(float(certified["r2"]), rel=1e-11)


@pytest.mark.parametrize("name", NIST.split())
def test_11_certified_digits_on_long_sorted_tables(shared, small_blocks, name):
    certified = json.loads((shared / "data/nist/certified.json").read_text())[name]
    frame = pd.read_csv(shared / f"data/nist/{name}.csv", dtype=str).map(float)
    rows = pd.concat([frame] * (60_000 // len(frame))).sort_values(frame.columns[0])
    small_blocks(2**18, 20_000)
    exact = gdfit.fit(rows, degree=certified["degree"], intercept=certified["intercept"]).exact
    assert_allclose(values(exact["theta"]), list(map(float, certified["theta"])), rtol=1e-11)


def test_an_ordinary_long_table_is_read_once(monkeypatch):
    monkeypatch.delattr("gdfit.loading.passes.Passes.scan")
    frame = random_frame(0, rows=30_000, columns=100, levels=20)
    frame["y"] -= frame["c0"] * least_squares(frame)[1]  # a theta of 0 has no digits to win
    assert gdfit.fit(frame).rows == 30_000


def test_acceptance_cases(shared):
    assert "30 of 30" in run("python", shared / "check_cases.py", "gdfit").stdout


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_polynomials_far_from_zero_match_rational_arithmetic(seed, intercept):
    random = np.random.default_rng(seed)
    x, y = 1990 + 30 * random.random(40), random.normal(size=40)
    powers = [[Fraction(v) ** k for v in x] for k in range(not intercept, 7)]
    result = gdfit.fit(pd.DataFrame({"x": x, "y": y}), degree=6, intercept=intercept)
    assert_allclose(values(result.theta), rational_fit(powers, y), rtol=1e-14)


@pytest.mark.parametrize("closeness", [1e-1, 1e-2, 1e-3, 1e-7])
@pytest.mark.parametrize("noise", [1e-9, 1])
def test_streamed_ill_conditioned_table_keeps_the_accuracy_of_qr(small_blocks, closeness, noise):
    random = np.random.default_rng(0)
    x = random.normal(size=(30_000, 1)) + closeness * random.normal(size=(30_000, 4))
    x[:, 0] += 1e3
    frame = pd.DataFrame(x).assign(y=x @ [1, 2, 3, 4] + noise * random.normal(size=len(x)))
    small_blocks(2**25, 30_000)
    refined = gdfit.fit(frame)
    small_blocks(2**19)
    streamed = gdfit.fit(frame)
    assert "mae_from" in streamed.scores["train"] and "mae_from" not in refined.scores["train"]
    assert_allclose(
        values(streamed.theta)[1:], values(refined.theta)[1:], rtol=1e-10 + 1e-14 / closeness
    )
    assert streamed.cost == pytest.approx(refined.cost, rel=1e-5 if noise < 1 else 1e-9)


def test_sorted_timestamps_stream_without_loss(small_blocks):
    small_blocks(4096)
    step = np.arange(5000.0)
    frame = pd.DataFrame({"t": 1.7e12 + 1000 * step, "y": 3 + 2 * step + 1e-4 * step**2})
    result = gdfit.fit(frame, degree=2)
    assert result.theta["t^2"] == pytest.approx(1e-10, rel=1e-10)
    assert_allclose(result.predict(frame)["prediction"], frame["y"], rtol=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_row_order_and_units_do_not_change_the_fit(seed):
    frame = random_frame(seed, levels=4)
    theta = gdfit.fit(frame).theta
    assert_allclose(values(theta), least_squares(frame), rtol=1e-9)
    assert_allclose(
        values(gdfit.fit(frame.sample(frac=1, random_state=1)).theta), values(theta), 1e-14
    )
    unit = 10.0 ** np.random.default_rng(seed).integers(-60, 60)
    for ridge in (0, 0.3):
        before = gdfit.fit(frame, ridge=ridge).theta
        after = gdfit.fit(frame.assign(c1=frame["c1"] * unit), ridge=ridge).theta
        assert after == pytest.approx(before | {"c1": before["c1"] / unit}, rel=1e-10, abs=0)


@pytest.mark.parametrize("streamed", [False, True])
def test_constant_and_redundant_columns_are_left_out_by_name(small_blocks, streamed):
    if streamed:
        small_blocks()
    frame = random_frame(0, levels=3)
    extra = {
        "k": 0.3,
        "same": "yes",
        "sum": frame["c0"] + 0.1 * frame["c1"],
        "far": frame["c2"] + 1.7e9,
        "is_b": (frame["kind"] == "level b") * 1,
    }
    result = gdfit.fit(frame.assign(**extra), "y")
    reasons = {name: reason.split(":")[0] for name, reason in result.left_out.items()}
    assert reasons == dict.fromkeys(extra, "redundant") | {"k": "constant", "same": "constant"}
    assert_allclose(values(result.theta), least_squares(frame), rtol=1e-9)


def test_a_column_that_only_rounding_separates_from_an_earlier_one_is_left_out():
    frame = random_frame(0, columns=1)
    frame.insert(0, "clock", frame["c0"] + 1.7e9)
    assert list(gdfit.fit(frame).left_out) == ["c0"]


def test_powers_of_a_flag_are_left_out():
    frame = random_frame(0, columns=1).assign(flag=np.arange(300) % 2)
    result = gdfit.fit(frame, "y", degree=3)
    assert list(result.theta) == ["intercept", "c0", "c0^2", "c0^3", "flag"]
    assert list(result.left_out) == ["flag^2", "flag^3"]


def test_rounding_noise_is_reported_as_zero():
    x = np.arange(1, 30) / 10
    result = gdfit.fit(pd.DataFrame({"x": x, "z": np.cos(x), "y": 0.3 * x}))
    assert values(result.theta) == [0, pytest.approx(0.3), 0]
    assert (result.cost, result.scores["cv"]["mae"], result.scores["cv"]["r2"]) == (0, 0, 1)


@pytest.mark.parametrize(("unit", "degree"), [(1e150, 1), (1e-170, 1), (1e40, 3)])
def test_magnitudes_that_cannot_be_squared_are_refused(unit, degree):
    frame = random_frame(0)
    with pytest.raises(gdfit.GdfitError, match=r"'c0'.*units"):
        gdfit.fit(frame.assign(c0=frame["c0"] * unit), degree=degree)


def test_high_powers_of_a_tiny_constant_are_left_out():
    result = gdfit.fit(random_frame(0, columns=1).assign(k=1e-40), "y", degree=20, ridge=1)
    assert set(result.left_out.values()) == {"constant"}
