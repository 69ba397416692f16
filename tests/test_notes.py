"""Notes fire on what a colleague would point out, their remedies work, and sound fits get none."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from support import random_frame, run_stages

import gdfit

RANDOM = np.random.default_rng(0)
HIRES = pd.DataFrame(
    {
        "casual": RANDOM.integers(1, 900, 300),
        "on file": RANDOM.integers(1, 900, 300),
        "warmth": RANDOM.normal(size=300),
        "day": RANDOM.choice(["work", "rest"], 300),
    }
).eval("total = casual + `on file`")
STORES = random_frame(0, 400, 2).assign(store=np.arange(400) % 20)
STORES["y"] += 9 * RANDOM.normal(size=20)[STORES["store"]]


def followed(cli, path, *words):
    """The one note on a fit, and the fit that its command gives."""
    (note,) = json.loads(cli("fit", path, "--json", *words).stdout)["notes"]
    sentence, _, command = note.partition(": gdfit ")
    return sentence, json.loads(cli(*shlex.split(command)).stdout)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("words", [["--target", "y"], ["--formula", "y ~ c0 + c1 + store"]])
def test_a_code_fitted_as_a_slope(cli, table, small_blocks, words, streamed):
    if streamed:
        small_blocks(sample_rows=200)
    note, mended = followed(cli, table(STORES.to_csv(index=False)), *words)
    assert note.startswith("store is fitted as a slope")
    assert mended["exact"]["r2"] > 0.95 and not mended["notes"]


def test_a_column_that_is_declared_a_number_is_no_code():
    assert not gdfit.fit(STORES, "y", numbers=["Store"]).notes


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["--features", "casual,on file,warmth,day"],
        ["--formula", "total ~ ."],
        ["--formula", "total ~ casual * day + casual^2 + I(`on file` / 7) + warmth"],
    ],
)
def test_columns_that_add_up_to_the_target(cli, table, words):
    note, mended = followed(cli, table(HIRES.to_csv(index=False)), *words)
    assert note.startswith("casual, on file determine total")
    assert set(mended["theta"]) == {"intercept", "warmth", "day=work"}


def test_a_notes_formula_keeps_its_absorbed_category(cli, table):
    path = table(HIRES.rename(columns={"on file": "a|b"}).to_csv(index=False))
    _, mended = followed(cli, path, "--formula", "total ~ casual + `a|b` + warmth | day")
    assert list(mended["theta"]) == ["intercept", "warmth"]
    assert mended["exact"]["absorbed"] == {"day": 2}


def test_a_column_that_is_the_target_on_another_scale(cli, table):
    frame = HIRES[["warmth", "total"]].assign(logged=np.log(HIRES["total"]).round(3))
    note, mended = followed(cli, table(frame.to_csv(index=False)), "--target", "total")
    assert note.startswith("logged determines total")
    assert list(mended["theta"]) == ["intercept", "warmth"]


def test_a_validated_score_far_below_the_training_one(cli, table):
    frame = pd.DataFrame(RANDOM.normal(size=(60, 30))).add_prefix("c").eval("y = c0 + c1")
    frame["y"] += RANDOM.normal(size=60)
    note, mended = followed(cli, table(frame.to_csv(index=False)))
    assert "by cross-validation" in note
    assert mended["scores"]["cv"]["r2"] > gdfit.fit(frame).scores["cv"]["r2"] + 0.1


def test_the_pipeline_puts_notes_in_the_summary(tmp_path):
    run_stages(tmp_path, STORES, {"data.target": "y", "method": "auto", "predict.at": {}})
    assert "dvc exp run -S 'data.categories=[store]'" in (
        tmp_path / "metrics/summary.txt"
    ).read_text("utf-8")


@pytest.mark.parametrize("seed", range(15))
def test_counts_with_a_true_slope_and_wild_noise_get_none(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.geometric(0.06, (300, 6))).add_prefix("c")
    assert not gdfit.fit(frame.assign(y=frame.sum(axis=1) + 4 * random.standard_t(2, 300))).notes


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Advertising.csv", {}),
        ("DadosExemploRLM.csv", {}),
        ("Hitters.csv", {"target": "Salary", "missing": "drop"}),
        ("Walmart_Store_sales.csv", {"formula": "Weekly_Sales ~ C(Store) + Month + CPI"}),
        ("houses.txt", {}),
        ("insurance.csv", {"formula": "charges ~ age + children + bmi * smoker"}),
        ("wage1.csv", {"formula": "log(wage) ~ educ + exper + exper^2 + tenure + female"}),
        ("winequality-red.csv", {}),
        ("../nist/norris.csv", {}),
    ],
)
def test_sound_models_of_public_data_get_none(shared, name, options):
    assert not gdfit.fit(shared / "data/public" / name, **options).notes
