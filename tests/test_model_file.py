"""Stored models: every format predicts as it did, and a damaged file gets one sentence."""

import copy
import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import ROOT

import gdfit
from gdfit.model.model_file import model_bytes, parse_model

pytestmark = pytest.mark.filterwarnings("error")

# Each folder holds models, a table, and what the release that wrote them predicted for it.
FOLDERS = [ROOT / "tests/stored/format-1/more", ROOT / "tests/stored/format-2"]
MODELS = [(f, name) for f in FOLDERS for name in json.loads((f / "predicted.json").read_bytes())]


@pytest.mark.parametrize(("folder", "name"), MODELS)
def test_a_stored_model_predicts_as_it_did(folder, name):
    expected = json.loads((folder / "predicted.json").read_bytes())[name]
    model = gdfit.load(folder / f"{name}.json")
    if name == "stopped-short":  # it had the exact fit's intervals
        expected = {key: expected[key] for key in ("prediction", "outside_data")}
        assert model.shortfall
    for opened in (model, parse_model(json.loads(model_bytes(model)), "saved again")):
        found = opened.predict(folder / "new.csv")
        assert found.keys() == expected.keys()
        assert_allclose(list(found.values()), list(expected.values()), rtol=1e-11)


def test_a_stored_model_finds_its_effects_beside_it():
    folder = FOLDERS[1] / "absorbed"
    expected = json.loads((folder / "predicted.json").read_bytes())
    found = gdfit.load(folder / "model.json").predict(folder / "new.csv")
    assert_allclose([found[key] for key in expected], list(expected.values()), rtol=1e-11)


def test_a_model_of_format_1_predicts_by_its_theta():
    model = gdfit.load(ROOT / "tests/stored/format-1/model.json")
    found = model.predict(pd.DataFrame({"x": [2, 7], "kind": ["a", "b"]}))
    expected = np.array([[1, 2, 4, 0], [1, 7, 49, 1]]) @ list(model.theta.values())
    assert_allclose(found["prediction"], expected)


def test_format_1_has_no_mean_to_fill_with():
    new = pd.read_csv(FOLDERS[0] / "new.csv").assign(area=[1, np.nan, 1, 1, 1])
    with pytest.raises(gdfit.GdfitError, match=r"row 2.*format 1.*missing='drop'"):
        gdfit.load(FOLDERS[0] / "levels.json").predict(new, missing="fill")


def places(node, path=()):
    """The way to each value in some JSON; in a long list, to the first two and the last."""
    keys = (
        list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else []
    )
    for key in keys if isinstance(node, dict) else {*keys[:2], *keys[-1:]}:
        yield (*path, key)
        yield from places(node[key], (*path, key))


def damaged(stored, path, value):
    node = stored = copy.deepcopy(stored)
    for key in path[:-1]:
        node = node[key]
    if value is ...:
        del node[path[-1]]
    else:
        node[path[-1]] = value
    return stored


CODE = "__import__('os').mkdir('ran')"
DAMAGE = [..., None, -1, 0, 10**30, 1e308, CODE, [], {}, ["eval", CODE], ["year", "city"]]


@pytest.mark.parametrize(("folder", "name"), [(FOLDERS[0], "powers"), (FOLDERS[1], "formula")])
def test_damage_gives_a_sentence_or_a_model_and_runs_no_code(tmp_path, monkeypatch, folder, name):
    monkeypatch.chdir(tmp_path)
    stored = json.loads((folder / f"{name}.json").read_bytes())
    new, random, refused = pd.read_csv(folder / "new.csv"), np.random.default_rng(0), 0
    for path in places(stored):
        for at in random.permutation(len(DAMAGE))[:4]:
            try:
                model = parse_model(damaged(stored, path, DAMAGE[at]), "model.json")
            except gdfit.GdfitError as error:
                assert str(error).startswith("model.json ") and "\n" not in str(error)
                refused += 1
                continue
            with suppress(gdfit.GdfitError):
                model.predict(new)
    assert refused > 100
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b'{"format": 2', b"\xff\xfe\x00", b'{"format": 9}', b"[" * 100_000],
    ids=lambda content: repr(content[:14]),
)
def test_a_file_that_is_no_model_gets_one_line(cli, table, content):
    path = table(content, "model.json")
    message = cli("predict", path, FOLDERS[0] / "new.csv", fails=True).stderr
    assert message.startswith(f"error: {path}") and message.count("\n") == 1
