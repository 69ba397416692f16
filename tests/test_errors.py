"""Robust and clustered errors, against statsmodels."""

import errno
import json
import tempfile

import numpy as np
import pytest
from panels import panel, reference
from scipy import stats
from support import assert_same_figures, figures, run_stages

import gdfit
from gdfit import GdfitError

KINDS = [{"errors": "robust"}, {"cluster": "firm"}, {"cluster": "person"}]


def by_size(values):
    """The two libraries name and order terms differently, so they are matched by their theta."""
    return lambda column: np.asarray(column)[np.argsort(np.asarray(values))]


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ x * shift + C(year)", "y ~ 0 + x + z"])
def test_errors_equal_statsmodels(table, small_blocks, formula, kind, weight, is_long):
    frame = panel(1)
    if is_long:
        small_blocks(block_bytes=12_000)
    result = gdfit.fit(table(frame.to_csv(index=False)), formula=formula, weight=weight, **kind)
    expected = reference(frame, formula, weight, **kind)
    found = result.coefficients
    ours, theirs = by_size(found["exact"]), by_size(expected.params)
    low, high = expected.conf_int().T.to_numpy()
    wanted = {"stderr": expected.bse, "p": expected.pvalues, "low": low, "high": high}
    for key, values in wanted.items():
        assert ours(found[key]) == pytest.approx(theirs(values), rel=1e-8), key
    if kind.get("cluster") != "firm" or len(found) < 9:
        assert result.exact["f"] == pytest.approx(expected.fvalue, rel=1e-7)
        assert result.exact["f_p"] == pytest.approx(expected.f_pvalue, rel=1e-5)
    else:  # nine clusters cannot test more than eight slopes at once
        assert result.exact["f"] is None


@pytest.mark.parametrize("kind", KINDS[:2], ids=str)
def test_a_saved_model_has_the_same_intervals(tmp_path, kind):
    frame = panel(2)
    run_stages(
        tmp_path,
        frame,
        {f"data.{k}": v for k, v in kind.items()}
        | {"data.formula": "y ~ x + z", "data.target": None, "method": "auto", "alpha": "auto"},
    )
    found = gdfit.load(tmp_path / "models/model.json").predict(frame[:20])
    expected = reference(frame, "y ~ x + z", **kind).get_prediction(frame[:20])
    reach = stats.t.ppf(0.975, 8 if "cluster" in kind else len(frame) - 3) * expected.se_mean
    assert found["confidence_high"] == pytest.approx(expected.predicted_mean + reach, rel=1e-8)
    name = "robust" if "errors" in kind else "clustered by firm"
    assert json.loads((tmp_path / "metrics/exact.json").read_text())["errors"] == name
    assert f"Standard errors: {name}" in (tmp_path / "metrics/summary.txt").read_text()


def test_classical_errors_are_named():
    result = gdfit.fit(panel(0), features=["x"])
    assert result.exact["errors"] == "classical"
    assert "Standard errors: classical" in result.table()


def test_a_cluster_column_is_no_feature_unless_listed():
    frame = panel(0)[["x", "firm", "y"]]
    assert list(gdfit.fit(frame, cluster="firm").theta) == ["intercept", "x"]
    assert "firm" in gdfit.fit(frame, cluster="firm", features=["x", "firm"]).theta


def test_few_clusters_get_a_note_and_one_an_error():
    frame = panel(0).assign(all=1)
    few = gdfit.fit(frame, features=["x"], target="y", cluster="firm")
    assert few.exact["freedom"] == 8
    assert any("only 9 clusters" in note for note in few.notes)
    many = gdfit.fit(frame, features=["x"], target="y", cluster="person")
    assert not any("clusters" in note for note in many.notes)
    with pytest.raises(GdfitError, match=r"'all' has one value.*two clusters"):
        gdfit.fit(frame, features=["x"], target="y", cluster="all")


def test_the_mean_of_one_cluster_gets_no_test():
    result = gdfit.fit(panel(0), formula="y ~ shift", cluster="shift")
    assert set(result.exact["stderr"].values()) == {0}
    assert not result.exact["p"]
    assert "***" not in result.table()


@pytest.mark.parametrize("is_long", [False, True])
def test_held_out_clusters_take_no_part(table, small_blocks, is_long):
    frame = panel(3).sort_values("year")
    if is_long:
        small_blocks(block_bytes=4000)
    path = table(frame.to_csv(index=False))
    result = gdfit.fit(path, features=["x"], cluster="year", time="year", folds=2, holdout=0.3)
    training = frame[: result.scores["train"]["rows"]]
    assert result.exact["clusters"] == training["year"].nunique() < 7
    expected = reference(training, "y ~ x", cluster="year")
    assert result.coefficients["stderr"].tolist() == pytest.approx(expected.bse.tolist(), 1e-9)


def test_rows_set_aside_have_no_name_and_a_full_disk_only_costs_time(
    table, small_blocks, monkeypatch, tmp_path
):
    path, options = table(panel(4).to_csv(index=False)), {"formula": "y ~ x", "cluster": "person"}
    small_blocks(block_bytes=4000)
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    monkeypatch.setattr("gdfit.loading.spool._IN_MEMORY", 1000)
    opened, real = [], tempfile.TemporaryFile

    def watched(**arguments):
        opened.append(real(**arguments))
        assert not list(folder.iterdir())
        return opened[-1]

    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tempfile.TemporaryFile", watched)
    expected = figures(gdfit.fit(path, **options))
    assert [file.closed for file in opened] == [True]
    monkeypatch.setattr("tempfile.TemporaryFile", full)
    assert_same_figures(figures(gdfit.fit(path, **options)), expected)
