"""What a report says of a change, and what the gate does. The stages run in this process."""

import itertools
import re
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLE, ROOT, random_frame, run_stages

import gdfit
from gdfit.project.reviewing.comparison import compare
from gdfit.project.reviewing.markdown import as_markdown
from gdfit.project.reviewing.page import as_page
from gdfit.project.reviewing.references import against_one_reference
from gdfit.project.reviewing.verdict import judge
from gdfit.project.snapshot import Snapshot

GATE = 0.01
AUTO = {"method": "auto", "alpha": "auto"}
POOL = random_frame(0, rows=4000, levels=3)
OLD, MORE = POOL[:600], POOL[:700]


class Review:
    def __init__(self, base, new, with_page=False):
        with chdir(new.root):
            self.verdict = judge(base, new, [], GATE)
            comparison = compare(base, new, self.verdict)
            self.page = as_page([comparison]) if with_page else None
        self.text = as_markdown([comparison])
        self.headline = self.text.splitlines()[0]
        self.objection = self.verdict.objection(GATE, accepted=False)
        self.objection_if_accepted = self.verdict.objection(GATE, accepted=True)


@pytest.fixture
def runs(tmp_path):
    """Makes runs in folders called base, new, new2 and so on."""
    names = itertools.chain(["base", "new"], (f"new{number}" for number in itertools.count(2)))
    return lambda *given, **stages: run_stages(tmp_path / next(names), *given, **stages)


def cv_rmse(table, **options):
    return gdfit.fit(table, **options).scores["cv"]["rmse"]


def test_a_worse_fit_on_the_same_rows_and_its_shortfall(runs):
    base, new = runs(), runs(None, {"alpha": 0.001})
    review = Review(base, new)
    assert review.headline.startswith("## Worse: cross-validated RMSE went from 3.013188 to")
    assert "the descent stopped short" in review.headline
    assert review.objection and review.objection_if_accepted
    assert review.verdict.objection(0.5, accepted=False) is None
    shown, folded = review.text.split("<details>")
    assert "| alpha | 0.02 | 0.001 |" in shown and "| maxloop | 1500 |" in folded
    assert "| cost | 4.477 | 5.3148 | +18.7% |" in shown
    moved = new.json("metrics/theta.json")["intercept"] - -3.87813769
    assert f"| {moved / 0.7194828261:+.3g} |" in shown

    reverse = Review(new, base)
    assert reverse.headline.startswith("## Better") and "short" not in reverse.headline
    assert reverse.objection is None


@pytest.mark.parametrize(
    ("split", "judged_under"),
    [({"seed": 1},) * 2, ({"holdout": 0.03},) * 2, ({"folds": 1}, {})],
)
def test_another_split_does_not_hide_overfitting(runs, split, judged_under):
    changes = {"data.degree": 12, **AUTO} | {f"split.{key}": v for key, v in split.items()}
    review = Review(runs(), runs(None, changes))
    before = cv_rmse(EXAMPLE, alpha=0.02, epsilon=0.01, **judged_under)
    after = cv_rmse(EXAMPLE, degree=12, **judged_under)
    assert review.verdict.word == "Worse" and review.objection_if_accepted
    assert review.verdict.rise == pytest.approx(after / before - 1, rel=1e-6)


def test_a_new_seed_alone_changes_nothing(runs):
    review = Review(runs(), runs(None, {"split.seed": 1}))
    assert (review.verdict.word, review.objection) == ("Unchanged", None)


def test_a_blank_line_does_not_hide_a_worse_alpha(runs):
    review = Review(runs(), runs(EXAMPLE.read_text() + "\n", {"alpha": 0.0001}))
    assert review.verdict.word == "Worse" and review.objection_if_accepted
    assert review.verdict.rise == pytest.approx(0.15, abs=0.01)


def test_new_rows_do_not_hide_a_lost_feature(runs):
    review = Review(runs(OLD, AUTO), runs(MORE, {"data.ignore": ["kind"], **AUTO}))
    assert review.verdict.word == "Worse" and review.objection_if_accepted
    lost = cv_rmse(MORE, ignore=["kind"]) / cv_rmse(MORE) - 1
    assert review.verdict.rise == pytest.approx(lost, rel=1e-6)


@pytest.mark.parametrize("policy", ["error", "drop", "fill"])
def test_dropping_the_hard_rows_earns_no_credit(runs, policy):
    hard = np.arange(len(OLD)) % 2 == 0
    noise = np.random.default_rng(0).normal(size=len(OLD))
    table = OLD.assign(y=OLD["y"] + 10 * noise * hard, gappy=np.where(hard, np.nan, noise))
    shared = {"data.target": "y", **AUTO}
    base = runs(table, {"data.ignore": ["gappy"], "data.missing": policy, **shared})
    new = runs(table, {"data.ignore": ["kind"], "data.missing": "drop", **shared})
    assert new.scores["cv"]["rmse"] < base.scores["cv"]["rmse"] / 2
    review = Review(base, new)
    assert review.verdict.word == "Worse" and "300 in common" in review.text
    easy = gdfit.fit(table[~hard], "y", ignore=["gappy"]).scores["train"]
    assert review.verdict.scores.base["train"]["rmse"] == pytest.approx(easy["rmse"])


def test_a_split_by_time_judges_both_runs(runs):
    table = OLD.assign(day=np.arange(len(OLD)) // 3)
    shared = {"data.features": ["c0", "c1"], "data.target": "y", **AUTO}
    changes = {"split.time": "day", "data.degree": 4}
    review = Review(runs(table, shared), runs(table, shared | changes))
    options = {"target": "y", "features": ["c0", "c1"], "time": "day"}
    rise = cv_rmse(table, degree=4, **options) / cv_rmse(table, **options) - 1
    assert review.verdict.rise == pytest.approx(rise, rel=1e-6)


def test_a_new_column_that_helps_is_credited(runs):
    review = Review(runs(OLD.drop(columns="kind"), AUTO), runs(OLD, AUTO))
    assert (review.verdict.word, review.objection) == ("Better", None)


def test_new_rows_with_the_target_in_cents_are_a_shift(runs):
    cents = POOL[600:700].assign(y=lambda frame: 100 * frame["y"])
    review = Review(runs(OLD, AUTO), runs(pd.concat([OLD, cents]), AUTO))
    assert review.headline.startswith("## Data shifted")
    assert re.search(r"what moved: y \(was [^()]*\)$", review.headline)
    assert "--accept" in review.objection and review.objection_if_accepted is None


def test_one_wild_row_does_not_excuse_itself(runs):
    wild = POOL[600:601].assign(y=lambda frame: frame["y"] + 50)  # the noise has a spread of 1
    assert (
        Review(runs(OLD, AUTO), runs(pd.concat([OLD, wild]), AUTO)).verdict.word == "Data shifted"
    )


def test_accepting_a_shift_does_not_accept_worse_params(runs):
    changes = {"data.features": ["c0"], **AUTO}
    review = Review(runs(OLD, AUTO), runs(OLD.assign(c1=OLD["c1"] * 1000), changes))
    assert review.verdict.word == "Data shifted"
    assert "the params raise the RMSE" in review.objection_if_accepted


def test_a_renamed_level_is_a_shift_that_names_its_column(runs):
    review = Review(runs(OLD, AUTO), runs(OLD.replace("level c", "level C, new"), AUTO))
    assert review.verdict.word == "Data shifted"
    renamed = (OLD["kind"] == "level c").sum()
    assert review.headline.endswith(f"what moved: kind (a new level in {renamed} of the rows)")


def test_a_table_cut_too_short_for_its_model_is_no_healthy_refresh(runs):
    changes = {"data.degree": 3, **AUTO}
    review = Review(runs(OLD, changes), runs(OLD[:18], changes))
    assert review.verdict.word == "Data shifted" and "no longer suit" in review.headline


def test_new_absorbed_levels_are_named_and_the_kind_of_errors_too(runs):
    changes = {"data.formula": "y ~ c0 + c1 + c2 | kind", "data.errors": "robust", **AUTO}
    renamed = OLD.assign(kind="new " + OLD["kind"], y=OLD["y"] + 1)
    base = runs(OLD, changes)
    assert Review(base, runs(MORE, changes)).verdict.word == "Refreshed"
    review = Review(base, runs(renamed, changes))
    assert review.headline.endswith("what moved: kind (a new level in 600 of the rows)")
    assert "shift in std. errors (robust)" in Review(base, runs(MORE, changes)).text

    (base.root / "models/effects.parquet").unlink()
    assert Review(base, runs(MORE, changes)).verdict.word == "Not comparable"


def test_an_exact_law_with_more_rows_is_no_shift(runs):
    exact = POOL.assign(y=POOL["c0"] / 3 + POOL["c1"] * 0.7)
    assert Review(runs(exact[:50], AUTO), runs(exact, AUTO)).verdict.word == "Refreshed"


def test_a_log_target_is_compared_in_the_targets_units(runs):
    table = OLD.assign(y=np.exp(OLD["y"] / 4))
    base, new = runs(table, AUTO), runs(table, {"data.formula": "log(y) ~ .", **AUTO})
    review = Review(base, new)
    assert review.headline.startswith("## Better: cross-validated RMSE in units of y")
    rise = new.scores["cv"]["rmse_in_units"] / base.scores["cv"]["rmse"] - 1
    assert review.verdict.rise == pytest.approx(rise) and rise > -0.6
    assert Review(new, base).verdict.word == "Worse"


def test_the_runs_notes_are_in_the_report(runs):
    stores = np.resize(np.arange(1, 9), len(OLD))
    table = OLD.assign(store=stores, y=OLD["y"] + 20 * (stores % 3))
    run = runs(table, {"data.target": "y", **AUTO})
    assert "-S 'data.categories=[store]'" in Review(run, run).text


def test_healthy_refreshes_pass_and_say_so(runs):
    base = runs(OLD, AUTO)
    for table in (MORE, *(POOL[start : start + 600] for start in range(600, 3600, 600))):
        review = Review(base, runs(table, AUTO))
        assert review.headline.startswith("## Refreshed") and "still fits" in review.headline
        assert review.objection is None


def test_a_base_whose_alpha_diverges_on_the_new_table_is_judged_at_its_optimum(runs):
    wider = EXAMPLE.read_text() + "60 67.7\n"
    review = Review(runs(), runs(wider, AUTO))
    assert review.verdict.word == "Unchanged" and "method auto" in review.text


@pytest.mark.parametrize(
    ("table", "changes", "reason"),
    [
        (OLD, {"data.target": "c0"}, "the target changed from y to c0"),
        (OLD.assign(w=2.0), {"data.target": "y", "data.weight": "w"}, "the weight changed"),
        (OLD.drop(columns="c0"), {}, "lacks c0"),
    ],
)
def test_what_cannot_be_judged_fails_until_it_is_accepted(runs, table, changes, reason):
    review = Review(runs(OLD, AUTO), runs(table, changes | AUTO))
    assert review.verdict.word == "Not comparable" and reason in review.headline
    assert "--accept" in review.objection and "gdfit-accept" in review.objection
    assert review.objection_if_accepted is None


@pytest.mark.parametrize(("table", "word"), [(MORE, "Not comparable"), (OLD, "Unchanged")])
def test_a_table_that_is_not_pulled_matters_only_if_it_changed(runs, table, word):
    base, new = runs(OLD, AUTO), runs(table, AUTO)
    (new.root / "data/table.csv").unlink()
    review = Review(base, new)
    assert (review.verdict.word, bool(review.objection)) == (word, table is MORE)


@pytest.mark.parametrize(
    ("more", "changes", "word"),
    [("", {}, "Unchanged"), ("9 7\n", {}, "Refreshed"), ("9 7\n", {"alpha": 0.001}, "Worse")],
)
def test_a_base_from_the_first_release(runs, more, changes, word):
    base = Snapshot("main", root=ROOT / "tests/stored/format-1/results")
    review = Review(base, runs(EXAMPLE.read_text() + more, changes))
    assert review.verdict.word == word
    assert "batch_size" not in review.text.partition("<details>")[0]


def test_a_base_with_no_results_passes(runs):
    review = Review(runs(stages=()), runs())
    assert (review.verdict.word, review.objection) == ("No comparison", None)


def test_a_new_level_that_sorts_first_shifts_nothing(runs):
    first = POOL[600:700].assign(kind="a first level", y=lambda frame: frame["y"] + 0.3)
    review = Review(runs(OLD, AUTO), runs(pd.concat([OLD, first]), AUTO))
    shifts = dict(
        re.findall(r"\| (kind=.*?|intercept) \|.*\| (\S*) \|\n", review.text.split("<det")[0])
    )
    assert shifts.pop("kind=a first level") == ""
    assert len(shifts) == 3 and all(abs(float(shift)) < 0.7 for shift in shifts.values())
    assert "against level a" in review.text


@pytest.mark.parametrize("formula", ["y ~ kind * c0 + shop", "y ~ 0 + shop + kind"])
def test_restated_coefficients_are_those_of_a_fit_against_that_level(formula):
    from statsmodels.formula.api import ols

    def theta(order):
        shops = np.resize(["p", "q"], len(OLD))
        frame = OLD.assign(shop=shops, kind=pd.Categorical(OLD["kind"], order))
        found = ols(formula, frame).fit().params.rename({"Intercept": "intercept"})
        return {re.sub(r"\[(T\.)?(.*?)\]", r"=\2", term): v for term, v in found.items()}

    a, b, c = sorted(set(OLD["kind"]))
    old, new = ({"shop": ["p", "q"], "kind": order} for order in ([b, a, c], [c, a, b]))
    _, restated, _ = against_one_reference(theta([b, a, c]), old, theta([c, a, b]), new)
    assert restated == pytest.approx(theta([b, a, c]))


@pytest.mark.parametrize(("ignore", "images"), [(None, 2), (["c1"], 3)])
def test_the_page_draws_both_runs_and_names_stay_text(runs, ignore, images):
    table = OLD.rename(columns={"c0": "<script>|[a](b)`@x"})
    base, new = runs(table, AUTO), runs(table, {"data.ignore": ignore, "ridge": 0.1, **AUTO})
    for run in (base, new):
        (run.root / "plots/fit.png").write_text(f"the figure of {run.name}")
    review = Review(base, new, with_page=True)
    assert r"| `` <script>\|[a](b)`@x `` |" in review.text
    assert "&lt;script&gt;" in review.page and "<script>" not in review.page
    sources = re.findall(r'(?:src|href)="(.*?)"', review.page)
    assert len(set(sources)) == images and all(s.startswith("data:image") for s in sources)
