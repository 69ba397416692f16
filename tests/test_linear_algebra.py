"""The shortcuts for wide models, against NumPy's general routines."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from support import matrices, random_frame, values

import gdfit
from gdfit.model.factor import Factor
from gdfit.model.spectrum import spectral_norm
from gdfit.model.triangles import inverted, solved


@pytest.mark.parametrize("size", [1, 65, 203])
def test_triangles_by_halves(size):
    random = np.random.default_rng(size)
    r, b = np.linalg.qr(random.normal(size=(2 * size, size)), mode="r"), random.normal(size=size)
    assert_allclose(r @ solved(r, b), b)
    assert_allclose(inverted(r) @ r, np.eye(size), atol=1e-12)


@pytest.mark.parametrize("shape", [(5, 3), (900, 300), (20, 400), (1, 150)])
def test_the_spectral_norm(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    assert spectral_norm(1e200 * matrix) == pytest.approx(1e200 * np.linalg.norm(matrix, 2), 1e-11)


@pytest.mark.parametrize("duplicated", [False, True])
def test_combined_factors_stand_for_all_their_rows(monkeypatch, duplicated):
    monkeypatch.setattr("gdfit.model.factor._CACHED_CELLS", 1000)
    monkeypatch.setattr("gdfit.model.factor._PILE_ROWS", 0)
    random = np.random.default_rng(0)
    x = random.normal(size=(900, 30)) + np.linspace(0, 5, 900)[:, None]
    x[:, 0] = x[:, 1] if duplicated else x[:, 0]
    y, weights = random.normal(size=900), random.uniform(1, 3, 900)
    parts = [Factor.of(x[rows], y[rows], weights[rows]) for rows in np.split(np.arange(900), 3)]
    factor = Factor.combined(parts)
    rows = (np.column_stack([np.ones(900), x, y]) - factor.shift) * np.sqrt(weights)[:, None]
    assert_allclose(factor.matrix.T @ factor.matrix, rows.T @ rows, atol=1e-9)
    assert (factor.conditioned_gram is None) == duplicated


def test_columns_that_are_alike_only_across_factors_keep_their_digits():
    random = np.random.default_rng(0)
    x = random.normal(size=(6000, 40))
    x[:, :2] += np.repeat([0, 1e7, 2e7], 2000)[:, None]
    y = x[:, 0] - x[:, 1] + random.normal(size=6000)
    factors = [Factor.of(x[rows], y[rows]) for rows in np.split(np.arange(6000), 3)]
    expected = np.linalg.qr(np.column_stack([np.ones(6000), x, y]), mode="r")
    assert_allclose(abs(Factor.combined(factors).matrix.diagonal()), abs(expected.diagonal()), 1e-8)


def test_a_nearly_perfect_fit_beside_a_constant_keeps_its_residual():
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 20))
    y = x.sum(axis=1) + 1e-7 * random.normal(size=3000)
    expected = np.linalg.qr(np.column_stack([np.ones(3000), x, y]), mode="r")
    found = Factor.of(np.insert(x, 5, 3.3, axis=1), y).matrix
    assert_allclose(np.delete(found.diagonal(), 6), abs(expected.diagonal()), 1e-7)


def test_a_model_of_many_terms_agrees_with_statsmodels(small_blocks):
    small_blocks(2**20, 200)
    frame = random_frame(0, 1500, 130)
    x, y = matrices(frame)
    theirs, result = sm.OLS(y, x).fit(method="qr"), gdfit.fit(frame)
    assert_allclose(values(result.theta), theirs.params, rtol=1e-7)
    assert_allclose(values(result.exact["stderr"]), theirs.bse, rtol=1e-8)
    assert result.exact["condition_number"] == pytest.approx(np.linalg.cond(x), rel=1e-8)
    greatest = np.linalg.eigvalsh(pd.DataFrame(x[:, 1:]).corr())[-1]
    assert result.alpha_limit == pytest.approx(2 / greatest, rel=1e-10)
