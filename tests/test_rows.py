"""What a row is, when fitting and when predicting."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reader_support import csv_of, read, refused
from support import random_frame

import gdfit


@pytest.mark.parametrize("name", ["#2 pencil", "# 10 envelope", "#"])
def test_a_row_that_starts_with_a_hash_and_fits_is_data(table, name):
    names = ["12", name, "pen", "ink"] * 5
    path = table(csv_of(item=names) + "# checked, by hand, twice\n#end\n")
    opened, columns = read(path)
    assert (columns["item"], opened.account.notes) == (names, ["Skipped 2 comment lines."])
    assert name not in read(path, comments=True)[1]["item"]


def test_rows_that_are_commented_out_do_not_fit_a_number_column(table):
    opened, columns = read(table(csv_of(k=[*range(9), "#9", "# 10", *range(11, 20)])))
    assert (len(columns["k"]), opened.account.notes) == (18, ["Skipped 2 comment lines."])
    assert "'#1'" in str(refused(table(csv_of(k=[f"{'#' * (n % 3 == 1)}{n}" for n in range(60)]))))


def with_closing_rows(frame, *rows):
    numbers = frame.select_dtypes("number")
    closing = [{**numbers.agg(how).round(2), "kind": label} for label, how in rows]
    return pd.concat([frame, pd.DataFrame(closing)])


CLOSINGS = [
    [("Total", "sum")],
    [("", "sum")],
    [("Insgesamt", "sum"), ("Schnitt", "mean"), ("Max", "max")],
    [("level a", "mean")],
    [("", "min"), ("", "max"), ("", "sum")],
    [("Höchst", "max"), ("Total", "sum"), ("", "mean")],
]


@pytest.mark.parametrize("rows", CLOSINGS)
@pytest.mark.parametrize("form", ["text", "blocks", "shards", "frame"])
def test_closing_rows_are_found_by_their_values(table, tmp_path, small_blocks, rows, form):
    frame = random_frame(1, 120, levels=3)
    origin, shards = with_closing_rows(frame, *rows), 1
    if form == "shards":
        for shards, start in enumerate(range(0, 120, 40), 1):
            text = with_closing_rows(frame[start : start + 40], *rows).to_csv(index=False)
            origin = table(text, f"folder/{shards}.csv").parent
    elif form != "frame":
        small_blocks(700 if form == "blocks" else 2**20, sample_rows=1000)
        origin = table(origin.to_csv(index=False) + ",,,,\n")
    result = gdfit.fit(origin)
    assert result.theta == gdfit.fit(frame).theta
    assert f"Skipped {shards * len(rows)} closing row" in result.reading
    assert gdfit.fit(origin, footer=0, missing="fill").rows == 120 + shards * len(rows)


@pytest.mark.parametrize("seed", range(10))
def test_ordinary_last_rows_are_kept(table, seed):
    random = np.random.default_rng(seed)
    for shard in range(60):
        cells = random.integers(0, random.choice([2, 5, 30]), (random.integers(1, 12), 3))
        text = "a,b,y\n" + "".join(",".join(map(str, row)) + "\n" for row in cells)
        folder = table(text, f"folder/{shard}.csv").parent
    assert read(folder)[0].account.notes == []


def test_the_centre_points_of_an_experiment_are_kept(table):
    corners = [(a, b, a + b + a % 7) for a in (100, 200) for b in (300, 500) for _ in range(2)]
    rows = [*corners, (150, 400, 561)]
    assert gdfit.fit(pd.DataFrame(rows, columns=["a", "b", "y"])).rows == 9


@pytest.mark.parametrize("rows", [["sum"], ["sum", "min"], ["min", "max", "sum"]])
@pytest.mark.parametrize("summed", ["all rows", "those with a weight"])
def test_closing_rows_beside_rows_of_weight_0(table, summed, rows):
    frame = random_frame(1, 60, 2).round(2).assign(w=[1, 2, 0] * 20)
    closing = (frame if summed == "all rows" else frame[frame["w"] > 0]).agg(rows)
    whole = pd.concat([frame, closing])
    for origin in (whole, table(whole.to_csv(index=False))):
        result = gdfit.fit(origin, "y", weight="w")
        assert result.theta == gdfit.fit(frame, "y", weight="w").theta
        assert f"Skipped {len(rows)} closing row" in result.reading


def test_a_subtotal_of_weight_0_takes_no_rows_with_it():
    frame = random_frame(1, 60, 2).round(2).assign(w=1)
    subtotal = frame[:57].agg(["sum"]).assign(w=0)
    assert gdfit.fit(pd.concat([frame[:57], subtotal, frame[57:]]), "y", weight="w").rows == 60


def test_a_closing_row_of_sums_and_means():
    frame = random_frame(1, 60, 2)
    closing = frame.agg({"c0": "mean", "c1": "mean", "y": "sum"}).round(3).to_frame().T
    assert gdfit.fit(pd.concat([frame, closing])).theta == gdfit.fit(frame).theta


def test_pandas_description_below_its_table(table):
    frame = random_frame(1, 60, 2).rename(index="row {}".format)
    path = table(pd.concat([frame, frame.describe()]).to_csv())
    assert gdfit.fit(path).theta == gdfit.fit(frame).theta


def test_a_firm_called_total(table):
    path = table(csv_of(firm=["BP", "Eni", "Shell"] * 4 + ["Total"]))
    as_data, as_summary = refused(path).choices.values()
    assert (gdfit.fit(path, **as_data).rows, gdfit.fit(path, **as_summary).rows) == (13, 12)


def test_all_that_is_skipped_is_counted(table):
    first, *rows = csv_of(k=list(range(9))).splitlines(keepends=True)
    text = first + "# one\n" + ",,\n".join(rows) + "\nSource: the census,,\nFin\n"
    assert read(table(text))[0].account.notes == [
        "Skipped 1 comment line, 8 empty rows, 2 lines of notes below the table."
    ]


def test_rows_of_weight_0_have_no_effect(table):
    frame = random_frame(0, 40, levels=2).assign(w=2)
    junk = [[np.inf, "oops", 1e200, "LEVEL A", None, 0], [-999, "", None, "new", "x", 0]] * 30
    spoilt = pd.concat([frame, pd.DataFrame(junk, columns=frame.columns)])
    expected = gdfit.fit(frame, weight="w")
    for origin in (spoilt, table(spoilt.to_csv(index=False))):
        result = gdfit.fit(origin, weight="w")
        assert (result.theta, result.dropped, result.missing) == (expected.theta, 60, {})


def test_weights_of_true_and_false():
    frame = random_frame(0, 40).assign(w=[True, False] * 20)
    assert gdfit.fit(frame, "y", weight="w").theta == gdfit.fit(frame[::2].drop(columns="w")).theta


def predictions(result, origin, **options):
    return result.predict(origin, **options)["prediction"]


@pytest.mark.parametrize(
    "text", ["x\n1\n\n3\n", 'x\r\n1\r\n""\r\n3\r\n\r\n', "x,z\n1,1\n,\n3,3\n,\n"]
)
def test_a_row_with_nothing_in_it_gets_a_prediction_of_nothing(table, text):
    result = gdfit.fit(pd.DataFrame({"x": [1, 2, 4], "y": [2, 4, 8]}))
    assert_allclose(predictions(result, table(text), missing="drop"), [2, np.nan, 6])
    with pytest.raises(gdfit.GdfitError, match="line 3"):
        predictions(result, table(text))


def test_a_row_of_weight_0_gets_a_prediction(table):
    result = gdfit.fit(pd.DataFrame({"x": [1, 2, 4], "w": 1, "y": [2, 4, 8]}), weight="w")
    assert_allclose(predictions(result, table("x,w\n1,0\n3,1\n")), [2, 6])


def test_a_table_to_predict_is_read_as_the_fitted_one_was(table, tmp_path):
    rows = [f"{n}.000,5 kg;{n + 10}/01/2024;{1000 * n + n % 2}" for n in (1, 2, 3, 4, 7, 9)]
    fitted = table("x;day;y\n" + "\n".join([*rows, "-999;;1"]), "fitted.csv")
    result = gdfit.fit(fitted, features=["x"], missing="drop", missing_values=[-999])
    result.save(tmp_path / "run")
    model = gdfit.load(tmp_path / "run/models/model.json")
    expected = result.theta["intercept"] + result.theta["x"] * np.array([5000, 7, np.nan])
    for text in ("x\n5.000 kg\n7\n-999\n", "x,z\n5000.0kg,1\n7 KG,1\nNA,1\n"):
        assert_allclose(predictions(model, table(text)), expected)
    with pytest.raises(gdfit.GdfitError, match=r"line 2.*'5 lb' has another unit.*kg"):
        predictions(model, table("x\n5 lb\n"))

    result = gdfit.fit(fitted, features=["day"], missing="drop")
    expected = predictions(result, table("day\n2024-02-01\n"))
    assert_allclose(predictions(result, table("day\n01/02/2024\n")), expected)


def test_late_marks_in_a_table_to_predict(table, small_blocks):
    small_blocks(2000)
    result = gdfit.fit(pd.DataFrame({"x": [1, 2, 4], "y": [1, 2, 4]}))
    text = "x;z\n" + "1;1\n" * 3000 + "1.299;1\n"
    with pytest.raises(gdfit.GdfitError, match="decimal"):
        predictions(result, table(text))
    assert_allclose(predictions(result, table(text + "0,5;1\n"))[-2:], [1299, 0.5])
