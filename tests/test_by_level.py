"""Sums by level on a streamed table, against the QR of a column for each level."""

import numpy as np
import pandas as pd
import pytest
from panels import panel
from support import figures

import gdfit
from gdfit.common.rows import Category, Rows
from gdfit.model.design import Design
from gdfit.model.families import Families
from gdfit.model.level_index import GAP, LevelIndex

FORMULAS = [
    "y ~ x + z + person",
    "y ~ 0 + person + x:shift",
    "y ~ shift * C(year) + z",
    "y ~ (x + x^2) * shift + z * C(year)",
    "y ~ x + person + C(firm) + firm",  # people lie within firms
    "y ~ x * C(firm) + shift:C(year):z",
]
FROM_THE_SAMPLE = ("mae", "mae_from", "sample_rmse", "condition_number")


@pytest.mark.parametrize("seed", range(2 * len(FORMULAS)))
def test_sums_by_level_give_the_fit_of_whole_columns(table, small_blocks, seed):
    random = np.random.default_rng(seed)
    frame = panel(seed, rows=1500, people=25).sort_values(random.choice(["person", "year", "w"]))
    frame.loc[frame.index[random.integers(1500, size=2)], "shift"] = ["rare", "a rare reference"]
    options = {"formula": FORMULAS[seed // 2], "holdout": 0.2, "folds": 3}
    if seed % 2:
        frame.loc[frame.index[700::17], ["x", "shift"]] = np.nan
        options |= {"weight": "w", "missing": "fill", "errors": "robust"}
    path = table(frame.to_csv(index=False))
    expected = gdfit.fit(path, **options)
    small_blocks(block_bytes=30_000, sample_rows=200)
    found = gdfit.fit(path, **options)
    assert found.left_out == expected.left_out
    ours, theirs = figures(found), figures(expected)
    for key in (key for key in theirs if not key.endswith(FROM_THE_SAMPLE)):
        is_text = isinstance(theirs[key], str)
        assert ours[key] == (theirs[key] if is_text else pytest.approx(theirs[key], 1e-6, 1e-9)), (
            key
        )


@pytest.mark.parametrize("options", [{}, {"errors": "robust"}, {"cluster": "year"}], ids=str)
def test_only_the_sample_is_spread_into_a_column_for_each_level(
    table, small_blocks, monkeypatch, options
):
    path = table(panel(0, rows=6000).to_csv(index=False))
    small_blocks(block_bytes=100_000, sample_rows=100)
    cells, values = [], Design.values

    def counted(design, rows):
        cells.append(len(rows) * len(design.terms))
        return values(design, rows)

    monkeypatch.setattr(Design, "values", counted)
    result = gdfit.fit(path, formula="y ~ x * person", **options)
    assert len(result.theta) == 80
    assert sum(cells) < 6000 * 80 / 3


def test_looking_levels_up_gives_the_fit_of_their_columns_also_for_unseen_ones():
    frame = panel(3, people=12)
    design = gdfit.fit(frame, formula="y ~ x * person + person:shift + z").model.design
    levels = {name: pd.factorize(frame[name]) for name in ("person", "shift")}
    texts = {name: Category(["new", *found[1:]], codes) for name, (codes, found) in levels.items()}
    rows = Rows(["x", "z"], frame[["x", "z"]].to_numpy().T, texts)
    families = Families.of(design)
    coefficients = np.random.default_rng(0).normal(size=len(design.terms))
    assert len(families.families) == 3
    assert families.fitted(coefficients, rows) == pytest.approx(design.matrix(rows) @ coefficients)


@pytest.mark.parametrize("spread", [1, 1e9, 0.37], ids=["ids", "far apart", "fractions"])
def test_an_index_gives_each_number_one_code(spread):
    random, index = np.random.default_rng(0), LevelIndex(np.empty(0))
    runs = [random.integers(-50, 50 * run, size=300) * float(spread) for run in range(1, 7)]
    runs[-1][:3] = GAP
    codes = [*index.add(runs[:1]), *index.add(runs[1:5]), *index.add(runs[5:])]
    assert len(index) == len(np.unique(runs))
    assert np.array_equal(index.levels[np.array(codes)], runs)
    assert index.codes(np.array([0.1234, -1e50, 1e50])).tolist() == [-1, -1, -1]
