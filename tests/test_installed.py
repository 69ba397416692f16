"""Two whole journeys in repositories of a user's own, with gdfit installed as a user would."""

import json
import os
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from support import ENVIRONMENT, Project, least_squares, random_frame, run, values

NAME = "我的 rents (2024).csv"
FRAME = random_frame(0, rows=400, levels=3)
OFFLINE = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation")
THEIR_STAGES = """stages:
  # Ours, from before gdfit.
  greet:
    cmd: echo "${greeting}" > greeting.md
    params:
      - train.epochs
    outs:
      - greeting.md
"""


def install(folder, requirement):
    """A new environment with this one's libraries and its own gdfit. Gives its PATH and package."""
    venv.create(folder)
    places = sysconfig.get_paths(vars={"base": folder, "platbase": folder})
    Path(places["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"))
    python = Path(places["scripts"], Path(sys.executable).name)
    run(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", "--no-compile", requirement)
    path = os.pathsep.join([places["scripts"], ENVIRONMENT["PATH"]])
    return {"PATH": path}, Path(places["purelib"], "gdfit")


def test_from_a_wheel_to_a_queued_experiment_a_colleague_and_next_months_table(
    origin, table, tmp_path
):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=origin.path)
    env, _ = install(tmp_path / "env", *tmp_path.glob("*.whl"))
    project = Project(tmp_path / "new", env)
    renamed = FRAME.rename(columns={"y": "每月 租金", "c0": "no"}).iloc[:, [4, 0, 1, 2, 3]]
    source = table(renamed[:300].to_csv(index=False).encode("gbk"), NAME)
    project.gdfit("init", source, "--target", "每月 租金", "--features", "no,c1,c2,kind")
    project.dvc("repro")
    theta = values(project.json("metrics/theta.json"))
    assert_allclose(theta, least_squares(FRAME[:300]), rtol=1e-8)
    project.dvc("remote", "add", "--default", "store", tmp_path / "store")
    project.dvc("push")
    project.commit("Start")

    project.dvc("exp", "run", "--queue", "evaluate", "--name", "heavy", "-S", "ridge=50")
    project.dvc("exp", "run", "--run-all")
    assert project.gdfit("report", "heavy", "--fail-if-worse", "0").stdout.startswith("## Better")
    stored = project.git("-c", "core.quotepath=off", "log", "--all", "--name-only", "--format=")
    assert {n for n in stored.splitlines() if n.startswith("data/")} == {f"data/{NAME}.dvc"}

    colleague = project.clone(tmp_path / "colleague")
    assert "dvc pull" in colleague.gdfit("verify", fails=True).stderr
    assert colleague.gdfit("report", "--fail-if-worse", "0").stdout.startswith("## Unchanged")
    pointer = colleague.path / f"data/{NAME}.dvc"
    pointer.write_bytes(pointer.read_bytes().replace(b"md5: ", b"md5: 0a"))
    forgotten = colleague.gdfit("report", "--fail-if-worse", "1%", "--accept", fails=True)
    assert forgotten.stdout.startswith("## Out of date")
    colleague.git("checkout", ".")
    colleague.dvc("pull")
    colleague.gdfit("verify")

    source.write_bytes(renamed.to_csv(index=False).encode("gbk"))
    assert "Replaced" in project.gdfit("use", source).stdout
    project.dvc("repro")
    assert project.gdfit("report", "--fail-if-worse", "1%").stdout.startswith("## Refreshed")


def test_from_git_into_two_subfolders_of_a_repository_with_stages_of_its_own(
    origin, table, tmp_path
):
    env, package = install(tmp_path / "env", f"git+{origin.path.as_uri()}")
    root = Project(tmp_path / "theirs", env)
    cities, shards = (Project(root.path / name, env) for name in ("cities", "more/shards"))
    root.git("init", "-q")
    table("models/\n*.json\n", "theirs/.gitignore")
    table(THEIR_STAGES, "theirs/cities/dvc.yaml")
    table("greeting: hello # theirs\ntrain: {epochs: 3}", "theirs/cities/params.yaml")
    table(FRAME[:100].to_csv(index=False), "shards/a.csv")
    table(FRAME[100:].to_csv(index=False), "shards/b.csv")
    cities.gdfit("init", "--workflow")
    shards.gdfit("init", tmp_path / "shards")
    root.dvc("repro", "--all-pipelines")
    root.commit("Add gdfit")
    assert (cities.path / "dvc.yaml").read_text().startswith(THEIR_STAGES)
    assert (cities.path / "greeting.md").exists()
    assert (root.path / ".github/workflows/gdfit.yml").exists()
    assert shards.json("metrics/data.json")["rows"] == 400
    committed = json.loads(root.git("show", "HEAD:cities/models/model.json"))["theta"]
    assert values(committed) == pytest.approx([-3.8781377, 1.1912612], abs=5e-8)

    ran = cities.stages_run("exp", "run", "-S", "alpha=0.001")
    assert ran == ["check", "fit", "evaluate", "plot"]
    report = root.gdfit("report", "--fail-if-worse", "1%", "--html", "report.html", fails=True)
    headings = [line.partition(":")[0] for line in report.stdout.splitlines() if "# " in line[:3]]
    assert headings == ["# cities", "## Worse", "# more/shards", "## Unchanged"]
    assert "failed in cities" in report.stderr
    assert root.gdfit("verify").stdout.count("reproduce") == 2

    with (package / "__init__.py").open("a") as code:
        code.write("# a later commit\n")
    assert shards.stages_run("repro", "fit") == ["check", "load", "fit"]
