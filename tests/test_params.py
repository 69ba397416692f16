"""params.yaml, and the flags and remedies that are built from its definitions."""

import random
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dvc.utils.hydra import apply_overrides
from dvc.utils.serialize import load_yaml, loads_yaml
from support import ROOT

from gdfit import GdfitError
from gdfit.cli.parser import as_command, build_parser
from gdfit.common.options import options_of
from gdfit.common.params import Data, Descent, Reading, Split, sorted_options
from gdfit.common.stage import as_experiment, read_params
from gdfit.common.yaml12 import parse_yaml
from gdfit.project.installed import TEMPLATES

FIXES = [
    {"alpha": 1e-9, "method": "momentum", "scale": True, "maxloop": 20},
    {"intercept": False, "header": False, "separator": ";", "decimal": ","},
    {"header": 3, "folds": 2, "holdout": 0.25, "sheet": "2024", "missing": "drop"},
    {"target": "月租 (元)", "ignore": ["-a", "b, c", 'say "d"', "it's", "null", "no", "e\\"]},
    {"target": "true", "weight": "-w", "features": ["1e3", "x=y", "a:b"]},
]


@pytest.fixture
def read(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda text: table(text, "params.yaml") and read_params()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alhpa: 1", "alhpa is not a known key"),
        ("data: {traget: y}", "data.traget is not a known key"),
        ("alpha: -1", "alpha should be a number (above 0), or 'auto', not -1"),
        ("alpha: .nan", "alpha should"),
        ("alpha: .inf", "alpha should"),
        ("predict: {at: {x: .nan}}", "predict.at should"),
        ("alpha: true", "alpha should"),
        ("maxloop: 1.5", "maxloop should be a whole number (at least 1), not 1.5"),
        ("scale: maybe", "scale should be true or false"),
        ("split: {holdout: 1}", "split.holdout should be a number (at least 0, below 1)"),
        ("split: 5", "split should"),
        ("sweep: {alpha: [0.1, -2]}", "each a number (above 0), not [0.1, -2]"),
        ("predict: {files: {a; rm: x.csv}}", "predict.files should be pairs of a name"),
        ("alpha: 1\nalpha: 2", "line 2"),
        ("alpha: [", "line 1"),
        ("", "key: value"),
    ],
)
def test_a_mistake_gets_one_line_that_names_the_key(read, text, message):
    with pytest.raises(GdfitError) as caught:
        read(text)
    assert message in str(caught.value) and "\n" not in str(caught.value)


def test_values_are_read_as_dvc_writes_them(read):
    params = read("epsilon: 1e-09\nmaxloop: 1000.0\ndata: {target: no}\nplot: {labels: {2024: on}}")
    assert (params.epsilon, params.maxloop, params.data.target) == (1e-9, 1000, "no")
    assert params.plot.labels == {"2024": "on"}


def test_options_may_be_given_as_numpy_and_pandas_hold_them():
    day = pd.Timestamp("2020-01-01")
    given = {"features": pd.Index(["a", 0.5, day]), "ignore": range(1, 3), "target": ("b", 2)}
    data, split, settings = sorted_options(given | {"seed": np.int8(3), "alpha": np.float32(0.5)})
    assert (data.features, data.ignore) == (["a", "0.5", str(day)], [1, 2])
    assert (data.target, split.seed, settings.alpha) == ("('b', 2)", 3, 0.5)
    with pytest.raises(GdfitError, match="ignore should be a list, each a name or a position"):
        sorted_options({"ignore": {"a"}})


def test_scalars_are_read_as_dvc_reads_them():
    seeded = random.Random(0)
    words = "no on y True NULL ~ 010 0o17 0x1F 0b11 1_000 1:30 .5 5. 1e3 1E-9 -.inf +1 0,5"
    numbers = ["".join(seeded.choices("0189.e-+", k=seeded.randint(2, 5))) for _ in range(500)]
    text = "".join(f"k{at}: {word}\n" for at, word in enumerate(words.split() + numbers))
    assert repr(parse_yaml(text.encode(), "")) == repr(loads_yaml(text))


@pytest.mark.parametrize("name", ["params.yaml", "dvc.yaml", "dvc.lock"])
def test_the_projects_files_are_read_as_dvc_reads_them(name):
    assert parse_yaml((ROOT / name).read_bytes(), name) == load_yaml(ROOT / name)


def test_an_experiment_changes_one_line_of_the_shipped_file(tmp_path):
    copy = Path(shutil.copy(ROOT / "params.yaml", tmp_path))
    apply_overrides(copy, ["alpha=0.01"])
    before, after = (path.read_bytes().splitlines() for path in (ROOT / "params.yaml", copy))
    assert sum(old != new for old, new in zip(before, after, strict=True)) == 1


@pytest.mark.parametrize("folder", [ROOT, TEMPLATES])
def test_one_plain_override_sets_any_key_that_people_vary(read, folder):
    overrides = [
        "batch_size=1",
        "ridge=auto",
        "lasso=auto",
        "data.missing_values=[-999]",
        "data.errors=robust",
        "data.cluster=firm",
        "data.dates=dmy",
        "data.formula='log(y) ~ x'",
        "data.categories=[rooms]",
        "data.missing=fill",
        "split.group=shop",
        "split.time=day",
        "sweep.method=[batch,momentum]",
    ]
    for override in overrides:
        before = read((folder / "params.yaml").read_bytes())
        apply_overrides("params.yaml", [override])
        assert read_params() != before


def chosen(fix, *sections):
    values = {name: value for section in sections for name, value in section.as_dict().items()}
    return {name: values[name] for name in fix}


@pytest.mark.parametrize("fix", FIXES)
@pytest.mark.parametrize("text", ["alpha: 1", (ROOT / "params.yaml").read_text(encoding="utf-8")])
def test_a_remedy_for_dvc_sets_its_options(read, text, fix):
    read(text)
    apply_overrides("params.yaml", shlex.split(as_experiment(fix))[4::2])
    params = read_params()
    assert chosen(fix, params, params.data, params.split) == fix


@pytest.mark.parametrize("fix", FIXES)
def test_a_remedy_for_the_command_line_sets_its_options(fix):
    command = as_command({"command": "fit", "file": "a.csv"}, fix)
    given = vars(build_parser().parse_args(shlex.split(command)[1:]))
    del given["command"], given["file"]
    assert chosen(fix, *sorted_options(given)) == fix


def test_every_key_is_a_flag_with_help(capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args(["fit", "--help"])
    printed = capsys.readouterr().out
    options = options_of(Data) | options_of(Reading) | options_of(Split) | options_of(Descent)
    for name, field in options.items():
        assert name == "path" or (field.description and f"--{name.replace('_', '-')}" in printed)
