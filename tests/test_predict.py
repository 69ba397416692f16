import csv
import io

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import ROOT, least_squares, matrices, random_frame, run

import gdfit
from gdfit.common.params import Reading
from gdfit.common.stage import read_params
from gdfit.predicting.tables import write_predictions
from gdfit.scoring.points import at_points

FRAME = random_frame(0, columns=2, levels=3)
EXPECTED = matrices(FRAME)[0] @ least_squares(FRAME)
STORED = ROOT / "tests/stored"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    gdfit.fit(FRAME).save(folder := tmp_path_factory.mktemp("run"))
    return folder / "models/model.json"


def predicted(saved, path, **reading):
    out = io.BytesIO()
    write_predictions(gdfit.load(saved), path, Reading(**reading), out)
    return out.getvalue().decode()


def test_matches_by_name_and_keeps_order_and_other_columns(saved, table, small_blocks):
    small_blocks()
    notes = [f'00{n}, "odd"\nnote' if n % 50 == 0 else f"00{n}" for n in range(300)]
    new = FRAME.assign(id=notes, prediction="mine", kind=FRAME["kind"].str.upper())
    new = new[["kind", "id", "c1", "prediction", "c0"]].rename(columns={"c1": "C1"}).astype(str)
    result = pd.read_csv(io.StringIO(predicted(saved, table(new.to_csv(index=False)))), dtype=str)
    pd.testing.assert_frame_equal(result.iloc[:, :5], new)
    assert_allclose(result["new_prediction"].astype(float), EXPECTED)


def test_command_reads_parquet_and_shards(saved, tmp_path):
    (folder := tmp_path / "new").mkdir()
    FRAME[:100].to_parquet(folder / "a.parquet")
    FRAME[100:].iloc[:, ::-1].to_csv(folder / "b.csv", index=False)
    result = pd.read_csv(io.StringIO(run("gdfit", "predict", saved, folder).stdout))
    pd.testing.assert_frame_equal(result[FRAME.columns], FRAME)
    assert_allclose(result["prediction"], EXPECTED)


def test_keeps_semicolons_and_decimal_commas(saved, table):
    text = predicted(saved, table(FRAME.to_csv(index=False, sep=";", decimal=",")))
    assert_allclose(pd.read_csv(io.StringIO(text), sep=";", decimal=",")["prediction"], EXPECTED)


def test_no_copied_text_opens_as_a_formula(saved, table):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", '=HYPERLINK("x")', " =1", "\t=1", "-"]
    safe = ["-1.5", "+2e-3", "a=b", "x-y"]
    new = FRAME[:12].assign(**{"=cmd": risky + safe}).to_csv(index=False, quoting=csv.QUOTE_ALL)
    copied = [row[4] for row in csv.reader(io.StringIO(predicted(saved, table(new))))]
    assert copied == [f"'{cell}" for cell in ["=cmd", *risky]] + safe


def test_a_word_for_a_gap_among_numbers_opens_as_no_formula(saved, table):
    path = table("c0,c1,kind\n-1.5,2,level a\n=gap,-2,level a\n")
    text = predicted(saved, path, missing="drop", missing_values=["=gap"])
    assert [row[:2] for row in csv.reader(io.StringIO(text))][1:] == [
        ["-1.5", "2"],
        ["'=gap", "-2"],
    ]


def test_missing_values_are_refused_or_left_empty(saved, table):
    path = table("c0,c1,kind\n1,2,level a\n1,,level a\n1e6,2,level b\n")
    with pytest.raises(gdfit.GdfitError, match="line 3, column 'c1'"):
        predicted(saved, path)
    result = pd.read_csv(io.StringIO(predicted(saved, path, missing="drop")))
    assert result["prediction"].isna().tolist() == [False, True, False]
    assert result["outside_data"][2] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("c0,c1,kind\n1,2,level a\n1,2,moon\n", "line 3, column 'kind'.*never seen 'moon'"),
        ("c0,kind\n1,level a\n", "lacks c1"),
        ("1,2,level a\n", "no header"),
    ],
)
def test_refusals(saved, table, text, message):
    with pytest.raises(gdfit.GdfitError, match=message):
        predicted(saved, table(text))


def test_the_input_is_never_overwritten(saved, table):
    path = table(FRAME.to_csv(index=False))
    assert "overwrite" in run("gdfit", "predict", saved, path, "--out", path, fails=True).stderr


def test_tables_without_a_header(table):
    result = gdfit.fit(table("3 1 0\n5 2 0\n8 3 1\n10 4 1\n"), target=1)
    for text in ("5 1\n", "0 5 1\n"):
        assert result.predict(table(text, "new.txt"))["prediction"] == pytest.approx([12])


def test_points(saved):
    model = gdfit.load(saved)
    row = FRAME.iloc[0]
    found, notes = at_points(
        model, {"C0": [row.c0, 1e6], "c1": [row.c1], "kind": [row.kind], "z": [1]}
    )
    near, far = found.values()
    assert near["prediction"] == pytest.approx(EXPECTED[0])
    assert (near["range"], far["range"]) == ("within the data", "outside the data")
    assert len(notes) == 1 and "'z'" in notes[0]
    assert at_points(model, {"c0": [1.0]}) == (
        {},
        ["predict.at: skipped, since it gives no c1, kind"],
    )


def test_points_take_dates_codes_and_flags():
    frame = FRAME[["c0", "y"]].assign(
        day=pd.date_range("2024-01-01", periods=300), code=FRAME.index % 3, flag=FRAME["c1"] > 0
    )
    result = gdfit.fit(frame, formula="y ~ day + weekday(day) + C(code) + flag")
    point = {"day": ["2024-01-06", "2025-01-01 12:00"], "code": [2.0], "flag": [True]}
    found, _ = at_points(result.model, point)
    rows = pd.DataFrame(
        {"day": pd.to_datetime(point["day"], format="mixed"), "code": 2, "flag": True}
    )
    assert_allclose([at["prediction"] for at in found.values()], result.predict(rows)["prediction"])
    assert [at["range"] for at in found.values()] == ["within the data", "outside the data"]
    with pytest.raises(gdfit.GdfitError, match="dates such as"):
        at_points(result.model, point | {"day": [5.0]})


def test_a_point_that_cannot_be_predicted_gets_a_reason():
    model = gdfit.fit(FRAME, formula="y ~ log(c0 + 1000) + kind", missing="drop").model
    found, _ = at_points(model, {"c0": [1.0, -1e3, 1.0], "kind": ["level a", "level a", "moon"]})
    fine, undefined, unseen = found.values()
    assert fine["prediction"] and "reason" not in fine
    assert undefined["prediction"] is None and "undefined" in undefined["reason"]
    assert unseen["prediction"] is None and "never seen" in unseen["reason"]


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
def test_stored_params_open(monkeypatch, folder):
    monkeypatch.chdir(STORED / folder)
    params = read_params()
    assert (params.alpha, params.method, params.predict.at) == (
        0.02,
        "batch",
        {"population": [3.5, 7, 500]},
    )
