import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special, stats
from support import matrices, random_frame, values

import gdfit
from gdfit.model.distributions import f_tail, t_quantile, t_tails


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_statsmodels(small_blocks, seed, intercept, weighted, streamed):
    if streamed:
        small_blocks()
    frame = random_frame(seed, 120, levels=3)
    x, y = matrices(frame, intercept, all_levels=not intercept)
    weights = np.random.default_rng(seed).uniform(0.1, 9, len(y)) if weighted else np.ones(len(y))
    frame = frame.assign(w=weights) if weighted else frame
    result = gdfit.fit(frame, intercept=intercept, weight="w" if weighted else None)
    theirs = sm.WLS(y, x, weights).fit(method="qr")
    expected = {
        "theta": theirs.params,
        "stderr": theirs.bse,
        "t": theirs.tvalues,
        "p": theirs.pvalues,
        "low": theirs.conf_int()[:, 0],
        "high": theirs.conf_int()[:, 1],
        "residual_sd": theirs.scale**0.5,
        "freedom": theirs.df_resid,
        "r2": theirs.rsquared,
        "adjusted_r2": theirs.rsquared_adj,
        "f": theirs.fvalue,
        "f_p": theirs.f_pvalue,
        "log_likelihood": theirs.llf,
        "aic": theirs.aic,
        "bic": theirs.bic,
        "condition_number": np.linalg.cond(x * weights[:, None] ** 0.5),
    }
    for key, wanted in expected.items():
        found = result.exact[key]
        assert_allclose(
            values(found) if isinstance(found, dict) else found, wanted, 1e-8, err_msg=key
        )
    bounds = theirs.get_prediction(x, weights=weights).summary_frame().drop(columns="mean_se")
    assert_allclose(np.transpose(values(result.predict(frame))[:5]), bounds, rtol=1e-8)


def test_degree_agrees_with_statsmodels():
    frame = random_frame(3, columns=2)
    x = np.column_stack([frame[c] ** k for c in ("c0", "c1") for k in (1, 2, 3)])
    theirs = sm.OLS(frame["y"], sm.add_constant(x)).fit(method="qr")
    exact = gdfit.fit(frame, degree=3).exact
    assert_allclose(
        [values(exact["theta"]), values(exact["stderr"])], [theirs.params, theirs.bse], 1e-8
    )


@pytest.mark.parametrize("freedom", [1, 2, 9, 95, 2001, 10**6, 10**10])
def test_distributions_agree_with_scipy(freedom):
    for t in (0, 1e-3, 1, 1.74, 2, 6, 30):
        assert t_tails(t, freedom) == pytest.approx(2 * stats.t.sf(t, freedom), rel=1e-10, abs=0)
    for terms in (2, 7, 2000):
        for f in (1e-6, 0.99, 1, 1.2, 2):
            # In older SciPy, stats.f.sf loses digits at many degrees of freedom.
            tail = special.betaincc(terms / 2, freedom / 2, terms * f / (terms * f + freedom))
            assert f_tail(f, terms, freedom) == pytest.approx(tail, rel=1e-10, abs=0)
    assert stats.t.sf(t_quantile(0.95, freedom), freedom) == pytest.approx(0.025, rel=1e-11, abs=0)


@pytest.mark.parametrize(
    ("y", "options", "null", "reason"),
    [
        ([1, 3, 2, 7], {"ridge": 1}, "stderr", "ridge"),
        ([1, 3], {}, "stderr", "degrees of freedom"),
        ([0.3] * 4, {}, "r2", "constant"),
        ([0, 0, 0], {"alpha": 0.1}, "r2", "constant"),
        ([1, 3, 5, 7], {}, "t", "perfect"),
    ],
)
def test_what_has_no_meaning_is_null_with_a_reason(tmp_path, y, options, null, reason):
    result = gdfit.fit(pd.DataFrame({"x": range(len(y)), "y": y}), **options)
    assert result.exact[null] is None
    assert reason in result.exact["reason"] and reason in repr(result)
    result.save(tmp_path)
    assert json.loads((tmp_path / "metrics/exact.json").read_text())[null] is None


def test_a_weight_counts_as_repeated_rows_and_zero_drops_the_row():
    frame = random_frame(0, 40)
    counts = np.arange(40) % 4
    weighted = gdfit.fit(frame.assign(n=counts), weight="n", ridge=0.1)
    repeated = gdfit.fit(frame.loc[frame.index.repeat(counts)], ridge=0.1)
    assert weighted.theta == pytest.approx(repeated.theta)
    assert (weighted.rows, weighted.dropped) == (30, 10)
    assert weighted.scores["train"]["mae"] == pytest.approx(repeated.scores["train"]["mae"])
