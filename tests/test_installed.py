"""Two whole journeys in repositories of a user's own, with gdfit installed as a user would."""

import json
import os
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from support import ENVIRONMENT, Project, contents, least_squares, random_frame, run, values

NAME = "我的 rents (2024)"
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
    source = table(renamed[:300].to_csv(index=False).encode("gbk"), f"{NAME}/a.csv").parent
    project.gdfit("init", source, "--formula", "`每月 租金` ~ no + c1 + c2 | kind")
    project.dvc("repro")
    slopes = values(project.json("metrics/theta.json"))[-3:]
    assert_allclose(slopes, least_squares(FRAME[:300])[1:4], rtol=1e-8)
    project.dvc("remote", "add", "--default", "store", tmp_path / "store")
    project.dvc("push")
    project.commit("Start")

    project.dvc("exp", "run", "--queue", "evaluate", "--name", "heavy", "-S", "ridge=50")
    project.dvc("exp", "run", "--run-all")
    assert project.gdfit("report", "heavy", "--fail-if-worse", "0").stdout.startswith("## Better")
    stored = project.git("-c", "core.quotepath=off", "log", "--all", "--name-only", "--format=")
    assert "effects" not in stored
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
    before = contents(colleague.path)
    assert "reproduce" in colleague.gdfit("verify").stdout
    assert contents(colleague.path) == before

    table(renamed[300:].to_csv(index=False).encode("gbk"), f"{NAME}/b.csv")
    assert "Replaced" in project.gdfit("use", source).stdout
    project.dvc("repro")
    assert project.gdfit("report", "--fail-if-worse", "1%").stdout.startswith("## Refreshed")


def test_from_git_into_two_subfolders_of_a_repository_with_stages_of_its_own(
    origin, table, tmp_path
):
    env, package = install(tmp_path / "env", f"git+{origin.path.as_uri()}")
    root = Project(tmp_path / "theirs", env)
    cities, later = (Project(root.path / name, env) for name in ("cities", "more/later"))
    root.git("init", "-q")
    table("models/\n*.json\n", "theirs/.gitignore")
    table(THEIR_STAGES, "theirs/cities/dvc.yaml")
    table("greeting: hello # theirs\ntrain: {epochs: 3}", "theirs/cities/params.yaml")
    cities.gdfit("init", "--workflow")
    later.gdfit("init")
    cities.dvc("repro")
    root.commit("Add gdfit")
    assert (cities.path / "dvc.yaml").read_text().startswith(THEIR_STAGES)
    assert (cities.path / "greeting.md").exists()
    assert (root.path / ".github/workflows/gdfit.yml").exists()
    committed = json.loads(root.git("show", "HEAD:cities/models/model.json"))["theta"]
    assert values(committed) == pytest.approx([-3.8781377, 1.1912612], abs=5e-8)

    ran = cities.stages_run("exp", "run", "-S", "alpha=0.001")
    assert ran == ["check", "fit", "evaluate", "plot"]
    report = root.gdfit("report", "--fail-if-worse", "1%", "--html", "report.html", fails=True)
    headings = [line.partition(":")[0] for line in report.stdout.splitlines() if "# " in line[:3]]
    assert headings == ["# cities", "## Worse", "# more/later", "## Out of date"]
    assert "failed in cities" in report.stderr
    assert "reproduce" in cities.gdfit("verify").stdout

    with (package / "__init__.py").open("a") as code:
        code.write("# a later commit\n")
    assert cities.stages_run("repro", "fit") == ["check", "load", "fit"]
