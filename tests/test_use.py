"""From the example to a user's own table, its experiments and its colleagues."""

import json

import pytest
from numpy.testing import assert_allclose
from support import contents, least_squares, random_frame, values

from gdfit.common.yaml12 import parse_yaml

NAME = "我的 rents (2024).csv"
FRAME = random_frame(0, levels=3)


def comments(project):
    lines = (project.path / "params.yaml").read_text(encoding="utf-8").splitlines()
    return [line.partition("#")[2] for line in lines if "#" in line]


def test_use_then_repro_a_queued_grid_and_a_remote(project, table, tmp_path):
    renamed = FRAME.rename(columns={"y": "每月 租金", "c0": "no"}).iloc[:, [4, 0, 1, 2, 3]]
    source = table(renamed.to_csv(index=False).encode("gbk"), NAME)
    before = comments(project)
    project.gdfit("use", source, "--target", "每月 租金", "--features", "no,c1,c2,kind")
    params = parse_yaml((project.path / "params.yaml").read_bytes(), "params.yaml")
    assert (params["method"], params["plot"]["labels"], params["predict"]["at"]) == ("auto", {}, {})
    assert comments(project) == before

    project.dvc("exp", "run", "--queue", "evaluate", "--name", "grid", "-S", "ridge=0.5,50")
    project.dvc("exp", "run", "--run-all")
    refs = project.git("for-each-ref", "--format=%(refname)", "refs/exps/*/*/grid-*").split()
    scores = [json.loads(project.git("show", f"{ref}:metrics/scores.json")) for ref in refs]
    assert len(scores) == 2 and scores[0]["train"]["rmse"] < scores[1]["train"]["rmse"]

    project.dvc("repro")
    assert_allclose(values(project.json("metrics/theta.json")), least_squares(FRAME), rtol=1e-8)
    project.dvc("remote", "add", "--default", "store", tmp_path / "store")
    project.commit("Use the rents")
    assert project.stages_run("exp", "run", "fit", "-S", "ridge=1") == ["fit"]
    assert (project.path / "data" / NAME).read_bytes() == source.read_bytes()
    project.git("checkout", ".")
    project.dvc("push")
    stored = project.git("-c", "core.quotepath=off", "log", "--all", "--name-only", "--format=")
    assert {n for n in stored.splitlines() if n.startswith("data/")} == {
        "data/cities.txt",
        f"data/{NAME}.dvc",
    }

    colleague = project.clone(tmp_path / "colleague")
    assert "dvc pull" in colleague.gdfit("verify", fails=True).stderr
    assert colleague.gdfit("report").stdout.startswith("## Unchanged")
    colleague.dvc("pull")
    colleague.gdfit("verify")
    assert colleague.stages_run("repro") == []


def test_a_folder_of_shards(project, table):
    table(FRAME[:100].to_csv(index=False), "shards/a.csv")
    project.gdfit("use", table(FRAME[100:].to_csv(index=False), "shards/b.csv").parent)
    project.dvc("repro")
    assert project.json("metrics/data.json")["rows"] == 300
    project.gdfit("verify")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("cities.txt", "x,y\n1,2\n2,5\n", "taken"),
        ("prepared", "x,y\n1,2\n2,5\n", "rename"),
        ("bad.csv", "x,y\n1,2\n2,5\n3,?\n", "line 4"),
    ],
)
def test_a_refusal_changes_nothing(project, table, name, text, words):
    before = contents(project.path, "data")
    assert words in project.gdfit("use", table(text, name), fails=True).stderr
    assert (contents(project.path, "data"), project.git("status", "--porcelain")) == (before, "")
