"""`gdfit init` and `gdfit use`: what they write, keep and refuse."""

import json
import shutil

import pytest
from support import EXAMPLE, ROOT, contents, random_frame, run

from gdfit.common.stage import read_params
from gdfit.common.yaml12 import parse_yaml
from gdfit.project.installed import run_stage
from gdfit.project.pipelines import own_stages, read_definition
from gdfit.project.tools import is_ignored
from gdfit.project.tracking import pointed_hash, untracked_note

FRAME = random_frame(0, levels=3)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The current folder: an empty repository in which `dvc init` has run."""
    folder = tmp_path / "here"
    (folder / ".dvc").mkdir(parents=True)
    shutil.copy(ROOT / ".dvc/.gitignore", folder / ".dvc")
    run("git", "init", "-q", cwd=folder)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def no_copying(monkeypatch):
    """For tests of params.yaml alone, since each `dvc add` takes a second."""
    monkeypatch.setattr("gdfit.project.tracking.dvc", lambda *_: b"{}")
    monkeypatch.setattr("gdfit.project.tracking.git", lambda *_: b"")
    monkeypatch.setattr("gdfit.project.tracking.pointed_hash", lambda _: None)


def comments(folder):
    lines = (folder / "params.yaml").read_text(encoding="utf-8").splitlines()
    return [line.partition("#")[2] for line in lines if "#" in line]


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("dvc.yaml", "stages: {fit: {cmd: echo}}", "the stage fit"),
        ("dvc.yaml", "stages: {train: {cmd: echo, outs: [models]}}", "models, which DVC tracks"),
        ("data.dvc", "outs: [{path: data}]", "data, which DVC tracks"),
        ("params.yaml", "alpha: 3\nepochs: 2", "the key alpha"),
        ("models/model.json", "{}", "the file models/model.json"),
        ("data/cities.txt", "x,y", "data/cities.txt is taken"),
        (".gitignore", "*.lock", "git ignores dvc.lock"),
        (".github/workflows/gdfit.yml", "name: theirs", "gdfit.yml is there already"),
    ],
)
def test_init_refuses_a_clash_by_name_and_changes_nothing(cli, here, name, text, named):
    (here / name).parent.mkdir(parents=True, exist_ok=True)
    (here / name).write_text(text)
    before = contents(here)
    assert named in cli("init", "--workflow", fails=True).stderr
    assert contents(here) == before


def test_init_on_a_bad_table_leaves_an_empty_folder_empty(cli, table, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    refused = cli("init", table("x,y\n1,2\n2,5\n3,\n4,9\n"), fails=True)
    assert "gdfit init" in refused.stderr and "--missing" in refused.stderr
    assert not list((tmp_path / "empty").iterdir())


def test_init_hides_tables_but_not_what_the_repository_keeps(cli, here):
    (here / ".gitignore").write_text("plots/")
    (here / "lookup.csv").write_text("a")
    run("git", "add", "lookup.csv", cwd=here)
    cli("init")
    hidden = ["data/new.csv", "data/prepared", "mine.parquet", "plots/theirs.png"]
    kept = ["other.csv", "requirements.txt", "plots/fit.png", "data/a.dvc", "data/cities.txt"]
    assert list(filter(is_ignored, hidden + kept)) == hidden
    assert (here / "data/cities.txt").read_bytes() == EXAMPLE.read_bytes()


def test_init_in_a_subfolder_does_not_hide_their_dvc_files(cli, here, table, monkeypatch):
    table("outs: []", "here/ml/data/raw/theirs.csv.dvc")
    monkeypatch.chdir(here / "ml")
    cli("init")
    assert not is_ignored("data/raw/theirs.csv.dvc")


@pytest.mark.parametrize(
    "theirs",
    [
        "stages:\n    say:\n        cmd: echo 'hi'\n        outs:\n        - a.md\n",
        "# Theirs.\nstages:\n  say: # greets\n    cmd: echo\n    outs:\n      - a.md\n",
        "# Nothing yet.\n",
    ],
)
def test_init_keeps_their_lines_of_dvc_yaml(cli, here, theirs):
    (here / "dvc.yaml").write_text(theirs)
    cli("init")
    assert (here / "dvc.yaml").read_text().startswith(theirs)
    assert "fit" in own_stages(read_definition())


def test_init_again_only_adds_the_workflow(cli, here):
    cli("init")
    assert "gdfit use" in cli("init", fails=True).stderr
    cli("init", "--workflow")
    workflow = parse_yaml((here / ".github/workflows/gdfit.yml").read_bytes(), "the workflow")
    assert "labeled" in workflow["on"]["pull_request"]["types"]


def test_their_params_are_allowed_but_a_misspelt_key_is_not(cli, here):
    (here / "params.yaml").write_text("epochs: 3\n")
    cli("init")
    cli("stage", "check")
    with (here / "params.yaml").open("a") as params:
        params.write("alhpa: 1\n")
    assert "alhpa is not a known key" in cli("stage", "check", fails=True).stderr


def test_a_new_table_starts_afresh_with_a_sweep_that_suits_it(cli, here, table, no_copying):
    cli("init")
    before = comments(here)
    printed = cli("use", table(FRAME.to_csv(index=False)), "--holdout", "0.2").stdout
    params = read_params()
    assert (params.method, params.plot.labels, params.predict.at) == ("auto", {}, {})
    assert "  method: batch -> auto\n" in printed and "  split.holdout: 0.0 -> 0.2\n" in printed
    assert comments(here) == before
    for stage in ("load", "sweep"):
        run_stage(stage, [])
    swept = (here / "plots/sweep.csv").read_text()
    assert swept.count("diverges") == 1 and "converged" in swept


def test_the_same_columns_keep_the_tuning_in_any_order_or_dialect(cli, here, table, no_copying):
    first = table(FRAME.to_csv(index=False, sep=";"), "may.csv")
    cli("init", first, "--ignore", "c1", "--degree", "2", "--ridge", "0.5", "--separator", ";")
    before = read_params()
    printed = cli("use", table(FRAME[:200].to_csv(index=False, sep=";"), "june.csv")).stdout
    assert printed.endswith("yaml:\n  data.path: data/may.csv -> data/june.csv\nNext: dvc repro\n")

    cli("use", table(FRAME.iloc[:, ::-1].to_csv(index=False), "july.csv"))
    changed = {"path": "data/july.csv", "separator": None, "target": "y"}
    assert read_params() == before.replaced(data=before.data.replaced(**changed))


def test_the_old_table_of_that_name_stays_in_the_cache(cli, here, table):
    cli("init", table(FRAME[:200].to_csv(index=False)))
    old, md5 = (here / "data/table.csv").read_bytes(), pointed_hash("data/table.csv.dvc")
    assert "taken" in cli("use", table("a,b\n1,2\n2,5\n3,7\n"), fails=True).stderr
    assert md5 in cli("use", table(FRAME.to_csv(index=False))).stdout
    assert (here / ".dvc/cache/files/md5" / md5[:2] / md5[2:]).read_bytes() == old
    assert (here / "data/table.csv").read_text() == FRAME.to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("cities.txt", "population profit\n1 2\n2 5\n3 7\n", "taken"),
        ("prepared", "x,y\n1,2\n2,5\n", "rename"),
        ("bad.csv", "x,y\n1,2\n2,5\n3,?\n", "line 4"),
    ],
)
def test_a_refused_table_changes_nothing(cli, here, table, name, text, words):
    cli("init")
    before = contents(here)
    assert words in cli("use", table(text, name), fails=True).stderr
    assert contents(here) == before


def test_a_table_that_nobody_tracks_is_named_with_its_remedy(cli, here):
    cli("init")
    assert untracked_note("data/cities.txt") is None
    assert untracked_note("data/my table.csv").endswith("run: dvc add 'data/my table.csv'")
    (here / "data/my table.csv.dvc").write_text(json.dumps({"outs": []}))
    assert untracked_note("data/my table.csv") is None
