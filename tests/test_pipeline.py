"""The pipeline, through real DVC and git."""

import json
import platform
import shlex

import pandas as pd
import pytest
from support import EXAMPLE, contents, random_frame, run

import gdfit

OUTPUTS = ("metrics", "models", "plots")


def theta(project):
    return list(project.json("metrics/theta.json").values())


def test_a_fresh_clone_is_clean_and_recomputes_to_the_same_bytes(origin, tmp_path):
    project = origin.clone(tmp_path / "clone", "--config", "core.autocrlf=true")
    (project.path / "src/gdfit/solve/.DS_Store").touch()
    assert project.stages_run("repro") == ["load"]
    assert project.stages_run("repro") == []
    assert list(project.path.glob("src/gdfit/*/__pycache__"))
    project.dvc("repro", "--force")
    assert project.git("status", "--porcelain") == ""
    assert contents(project.path, "data", *OUTPUTS) == contents(origin.path, "data", *OUTPUTS)
    assert theta(project) == pytest.approx([-3.8781377, 1.1912612], abs=5e-8)
    baseline = project.json("metrics/baseline.json")
    assert baseline["predictions"]["population=500"] == pytest.approx(592.62104, abs=5e-6)
    assert project.json("metrics/predictions.json")["population=500"]["range"] == "outside the data"

    project.edit("src/gdfit/figures/style.py", "#0072B2", "#000000")
    assert project.stages_run("repro") == ["plot", "sweep"]


def test_an_experiment_shows_in_diffs_without_a_remote(project):
    project.dvc("repro")
    assert project.stages_run("exp", "run", "-S", "alpha=0.01") == [
        "check",
        "fit",
        "evaluate",
        "plot",
    ]
    params = json.loads(project.dvc("params", "diff", "--json").stdout)["params.yaml"]
    assert list(params) == ["alpha"]
    metrics = json.loads(project.dvc("metrics", "diff", "--json").stdout)
    assert metrics["metrics/theta.json"]["intercept"]["new"] == pytest.approx(-3.6302914)
    assert "train.rmse" in project.dvc("metrics", "diff", "--md").stdout
    project.dvc("plots", "diff", "-o", "dvc_plots")
    page = (project.path / "dvc_plots/index.html").read_text(encoding="utf-8")
    assert all(word in page for word in ("4.4833882", "4.4769997", "Cost by iteration"))

    project.dvc(
        "exp",
        "run",
        "evaluate",
        "-S",
        "epsilon=1e-9",
        "-S",
        "maxloop=1e3",
        "-S",
        "split.holdout=0.2",
    )
    assert project.json("metrics/fit.json")["iterations"] == 1000
    assert "holdout.rmse" in project.dvc("metrics", "diff").stdout


def test_divergence_fails_with_a_command_that_mends_it(project):
    failed = project.dvc("exp", "run", "-S", "alpha=0.025", fails=True).stderr
    assert "limit 0.02432" in failed
    assert not (project.path / "metrics/theta.json").exists()
    (line,) = [line for line in failed.splitlines() if line.startswith("error: ")]
    run(*shlex.split(line.rpartition(": ")[2]), "fit", cwd=project.path)
    assert theta(project) == pytest.approx([-3.8957809, 1.1930336], abs=5e-8)


@pytest.mark.parametrize(
    ("change", "words"),
    [("+alhpa=1", "alhpa"), ("alpha=-1", "alpha should"), ("data.path=no.csv", "check the path")],
)
def test_a_bad_param_fails_before_any_output_is_deleted(project, change, words):
    before = contents(project.path, *OUTPUTS)
    assert words in project.dvc("exp", "run", "-S", change, fails=True).stderr
    assert contents(project.path, *OUTPUTS) == before


def test_a_table_left_in_the_project_is_not_committed_by_an_experiment(project):
    random_frame(0).to_csv(project.path / "mine.csv", index=False)
    project.dvc("exp", "run", "load", "-S", "data.path=mine.csv")
    stored = project.git("log", "--all", "--name-only", "--format=")
    assert project.git("for-each-ref", "refs/exps") and "mine.csv" not in stored


def test_the_real_exercise(project, shared):
    path = shared / "data/public/ex1.txt"
    printed = project.dvc(
        "exp", "run", "-S", f"data.path='{path}'", "-S", "+predict.at.x1=[500]"
    ).stdout
    assert "skipped 'population'" in printed
    assert theta(project) == pytest.approx([-3.8781377, 1.1912612], abs=5e-8)
    assert project.json("metrics/baseline.json")["predictions"] == {
        "x1=500": pytest.approx(592.62104)
    }


def test_a_temp_experiment_runs_its_own_code(project):
    project.edit(
        "src/gdfit/solve/rules.py", "matrix.dot(point) + push", "matrix.dot(point) + 2 * push"
    )
    project.dvc("exp", "run", "--temp", "--name", "doubled", "fit")
    stored = project.git("for-each-ref", "--format=%(objectname)", "refs/exps/*/*/doubled").strip()
    doubled = json.loads(project.git("show", f"{stored}:metrics/theta.json"))
    assert doubled["intercept"] == pytest.approx(2 * -3.8781377)


def test_predict_files_make_one_stage_each(project):
    (project.path / "data/new cities.csv").write_text("name,population\nA,7\n")
    project.edit("params.yaml", "files: {}", "files: {new: data/new cities.csv}")
    assert "predict@new" in project.stages_run("repro", "predict")
    result = pd.read_csv(project.path / "predictions/new.csv")
    assert result["prediction"].tolist() == pytest.approx([-3.8781377 + 7 * 1.1912612])
    assert "new" not in project.git("status", "--porcelain", "--untracked-files=all")


def test_sweep_lists_each_alpha_and_the_command_for_the_best(project):
    printed = project.dvc("repro", "--force", "sweep").stdout
    assert "dvc exp run -S alpha=0.02\n" in printed
    table = pd.read_csv(project.path / "plots/sweep.csv", index_col="alpha")
    assert table["status"][0.03] == "diverges"
    assert table["cost"][0.01] == pytest.approx(4.4833883)
    for alphas, words in (("[5]", "Every alpha is past"), ("[]", "is empty")):
        assert words in project.dvc("exp", "run", "sweep", "-S", f"sweep.alpha={alphas}").stdout


def test_out_writes_the_pipelines_files(origin, tmp_path):
    gdfit.fit(EXAMPLE, alpha=0.02).save(tmp_path)
    ours, theirs = contents(tmp_path), contents(origin.path, *OUTPUTS)
    assert set(theirs) - set(ours) == {"plots/sweep.csv", "plots/sweep.png"}
    for name in (
        "models/model.json",
        "metrics/scores.json",
        "metrics/summary.txt",
        "plots/history.csv",
    ):
        assert ours[name] == theirs[name]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 kernels")
@pytest.mark.parametrize("rows", [0, 30_000])
def test_metrics_are_the_same_under_other_blas_kernels_and_threads(project, rows):
    if rows:
        random_frame(0, rows, 8, levels=4).to_csv(project.path / "data/large.csv", index=False)
        project.gdfit("use", "data/large.csv")
    results = []
    for kernel, threads in (("", "2"), ("Nehalem", "1"), ("Sandybridge", "2")):
        env = {"OPENBLAS_NUM_THREADS": threads} | ({"OPENBLAS_CORETYPE": kernel} if kernel else {})
        for stage in ("load", "fit", "evaluate", "baseline"):
            run("python", f"src/{stage}.py", cwd=project.path, env=env)
        results.append(contents(project.path, "metrics", *["data"] * (not rows)))
        if not kernel:
            project.dvc("repro")
        elif threads == "1":
            project.dvc("repro", "--force", env=env)
            project.gdfit("verify")
    assert results[0] == results[1] == results[2]
