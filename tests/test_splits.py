import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import TimeSeriesSplit
from support import matrices, random_frame

import gdfit
from gdfit.common.params import Data, Split
from gdfit.loading.load import load_table
from gdfit.loading.splits.spans import KeyCounts
from gdfit.reading.table import Table


def groups_of(frame, **split):
    """Each row's group, in table order."""
    return load_table(frame, Data(target="y"), Split(**split)).folds.sample_groups


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("rows", "folds"), [(120, 5), (203, 4), (77, 2)])
def test_spans_are_those_of_time_series_split_in_any_row_order(small_blocks, rows, folds, streamed):
    if streamed:
        small_blocks()
    frame = random_frame(rows, rows)
    x, y = matrices(frame, intercept=False)
    errors = np.concatenate(
        [
            LinearRegression().fit(x[past], y[past]).predict(x[span]) - y[span]
            for past, span in TimeSeriesSplit(folds).split(x)
        ]
    )
    shuffled = frame.assign(t=np.arange(rows) ** 2 - 900).sample(frac=1, random_state=0)
    result = gdfit.fit(shuffled, "y", time="t", folds=folds)
    assert result.scores["cv"]["mse"] == pytest.approx(np.mean(errors**2))
    assert (result.scores["cv"]["rows"], result.scores["split"]) == (len(errors), "time: t")
    assert "t" not in result.features and "split is by time: t" in repr(result)


def test_the_holdout_is_the_latest_rows_and_equal_dates_stay_together():
    days = np.random.default_rng(0).integers(0, 60, 300)
    frame = random_frame(0).assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    group = groups_of(frame, time="day", holdout=0.2)
    in_order = group[np.argsort(days)]
    assert np.all(np.diff(in_order.astype(int)) >= 0) and abs(np.sum(group == 7) - 60) <= 5
    assert pd.Series(group).groupby(days).nunique().max() == 1
    result = gdfit.fit(frame, "y", time="day", holdout=0.2)
    assert result.theta == pytest.approx(gdfit.fit(frame[group < 7], "y").theta)


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("people", [6, 100])
def test_a_group_stays_in_one_fold_and_no_fold_is_empty(people, as_text):
    person = np.random.default_rng(0).permutation(300) % people
    frame = random_frame(0).assign(person=[f"p {n}" for n in person] if as_text else person)
    group = groups_of(frame, group="person", holdout=0.2)
    assert pd.Series(group).groupby(person).nunique().max() == 1
    assert np.ptp(np.bincount(group, minlength=6)[:5]) <= 300 // people
    assert np.any(group != groups_of(frame, group="person", holdout=0.2, seed=1))
    assert np.all(group[::-1] == groups_of(frame[::-1], group="person", holdout=0.2))


def test_a_split_by_a_column_reads_the_table_once_and_still_places_a_bad_row(
    table, small_blocks, monkeypatch
):
    frame = random_frame(0).assign(person=np.arange(300) % 40, size=np.arange(1.0, 301))
    options = {"formula": "y ~ log(size)", "group": "person"}
    expected = gdfit.fit(frame, **options).scores["cv"]["mse"]
    small_blocks()
    scans, scan = [], Table.scan
    monkeypatch.setattr(Table, "scan", lambda *given: scans.append(1) or scan(*given))
    found = gdfit.fit(table(frame.to_csv(index=False)), **options).scores["cv"]["mse"]
    assert (found, len(scans)) == (pytest.approx(expected), 1)
    frame.loc[250, "size"] = 0
    with pytest.raises(gdfit.GdfitError, match="line 252, where size is 0"):
        gdfit.fit(table(frame.to_csv(index=False)), **options)


def test_past_the_limit_on_keys_the_counts_still_do_not_depend_on_the_order(monkeypatch):
    monkeypatch.setattr("gdfit.loading.splits.spans.MAX_KEYS", 200)
    keys = np.random.default_rng(0).normal(1e9, 1e6, 5000)

    def totals(keys):
        counts = KeyCounts.of(keys[:100])
        for block in keys[100:].reshape(-1, 100):
            counts.merge(KeyCounts.of(block))
        return counts.totals()

    (floors, counts), (other_floors, other_counts) = totals(keys), totals(np.sort(keys))
    assert (floors.tolist(), counts.tolist()) == (other_floors.tolist(), other_counts.tolist())
    assert 100 <= len(floors) <= 200
    assert np.bincount(np.searchsorted(floors, keys, "right") - 1).tolist() == counts.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "kind"}, "too few groups: 'kind' has 3, and 5 folds need 5.*folds=3"),
        ({"time": "year"}, "too few times: 'year' has 4, and 5 folds need 6.*folds=3"),
        ({"time": "kind"}, "numbers or dates"),
        ({"time": "year", "group": "kind"}, "by group or by time"),
    ],
)
def test_refusals(options, message):
    frame = random_frame(0, levels=3).assign(year=2000 + np.arange(300) % 4)
    with pytest.raises(gdfit.GdfitError, match=message):
        gdfit.fit(frame, "y", **options)
