"""`gdfit report` and `gdfit verify`, with real git and DVC."""

import json
import re

import pytest
from support import contents

from gdfit.project.differences import differences


def test_an_improving_change_and_a_worsening_one(project):
    project.dvc("exp", "run", "--name", "slow", "-S", "alpha=0.001")
    worse = project.gdfit("report", "main", "--fail-if-worse", "1%", fails=True)
    assert worse.stdout.startswith("## Worse: cross-validated RMSE")
    assert "gate of 1% failed" in worse.stderr
    shown, folded = worse.stdout.split("<details>")
    assert "| alpha | 0.02 | 0.001 |" in shown and "maxloop | 1500" in folded
    assert "| cost | 4.477 | 5.3148 | +18.7% |" in shown
    base = json.loads(project.git("show", "main:metrics/theta.json"))["intercept"]
    moved = project.json("metrics/theta.json")["intercept"] - base
    assert f"| {moved / project.json('metrics/exact.json')['stderr']['intercept']:+.3g} |" in shown
    project.gdfit("report", "main", "--fail-if-worse", "50%")

    project.git("checkout", ".")
    better = project.gdfit("report", "slow", "--fail-if-worse", "0", "--html", "report.html")
    assert better.stdout.startswith("## Better")
    page = (project.path / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'(?:src|href)="(.{10})', page) == ["data:image"] * 2


def test_a_change_of_data_is_not_comparable_and_names_stay_text(project):
    project.edit("data/cities.txt", "population profit", '"<script>|[a](b)`@x" profit')
    assert "data/cities.txt has changed" in project.gdfit("verify", fails=True).stderr
    project.dvc("repro")
    report = project.gdfit("report", "--fail-if-worse", "0", "--html", "report.html").stdout
    assert report.startswith("## Not comparable: the data changed")
    assert r"| `` <script>\|[a](b)`@x `` |" in report
    page = (project.path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "<script>" not in page


def test_other_folds_do_not_hide_a_worse_fit(project):
    project.dvc("exp", "run", "-S", "alpha=0.001", "-S", "split.seed=1")
    assert project.gdfit("report").stdout.startswith("## Worse: training RMSE")
    project.dvc("exp", "run", "-S", "method=auto")
    assert project.gdfit("report").stdout.startswith("## Not validated")


def test_a_forgotten_repro(project):
    project.edit("params.yaml", "alpha: 0.02 ", "alpha: 0.01 ")
    project.commit("Forget to run the pipeline")
    named = project.gdfit("verify", fails=True).stderr
    assert "alpha was 0.02, but params.yaml has 0.01" in named
    assert re.search(r"theta.json: intercept is -3.87813\d+, recomputed -3.63029", named)
    report = project.gdfit("report", "HEAD~", "--fail-if-worse", "5%", fails=True).stdout
    assert report.startswith("## Out of date")


def test_a_forged_metric_that_dvc_accepts(project):
    project.dvc("repro")
    rmse = project.json("metrics/scores.json")["cv"]["rmse"]
    project.edit("metrics/scores.json", str(rmse), f"{rmse - 1e-6:.9f}")
    project.dvc("commit", "--force")
    project.commit("Forge")
    project.dvc("status", "--quiet")
    faults = project.gdfit("verify", fails=True).stderr.splitlines()[1:-1]
    assert faults == [f"  metrics/scores.json: cv.rmse is {rmse - 1e-6:.10g}, recomputed {rmse}"]


def test_verify_passes_on_a_fresh_clone_and_touches_nothing(project):
    before = contents(project.path)
    assert "reproduce" in project.gdfit("verify").stdout
    assert contents(project.path) == before
    assert project.gdfit("report").stdout.startswith("## Unchanged")


def test_bases_that_are_empty_absent_or_cut_off(project, tmp_path):
    project.git("rm", "-rq", "metrics", "models", "plots", "dvc.lock")
    project.commit("No results")
    project.git("revert", "--no-edit", "HEAD")
    report = project.gdfit(
        "report", "HEAD~", "--html", "report.html", "--fail-if-worse", "0"
    ).stdout
    assert report.startswith("## No comparison") and "has no results" in report
    assert "no branch" in project.gdfit("report", "nowhere", fails=True).stderr
    shallow = project.clone(tmp_path / "shallow", "--depth", "1")
    assert "--unshallow" in shallow.gdfit("report", "HEAD~", fails=True).stderr


def test_merging_two_branches_that_both_changed_results(project):
    for branch, old, new in (
        ("a", "alpha: 0.02 ", "alpha: 0.01 "),
        ("b", "ridge: 0 ", "ridge: 1 "),
    ):
        project.git("switch", "-qc", branch, "main")
        project.edit("params.yaml", old, new)
        project.dvc("repro")
        project.commit(branch)
    project.git("merge", "a", fails=True)
    project.git("checkout", "--ours", "dvc.lock", "metrics", "models", "plots")
    project.dvc("repro", "--force")
    project.commit("Merge")
    project.gdfit("verify")
    assert "| alpha | 0.02 | 0.01 |" in project.gdfit("report", "main").stdout


@pytest.mark.parametrize(
    ("name", "stored", "fresh", "found"),
    [
        ("a.json", '{"x": 1.000000001}', '{"x": 1.0}', []),
        ("a.json", '{"x": 1.2e-9}', '{"x": 3.4e-9}', ["x is 1.2e-09, recomputed 3.4e-09"]),
        (
            "a.json",
            '{"x": NaN, "y": 1}',
            '{"x": 1}',
            ["x is nan, recomputed 1", "y is 1, recomputed 'absent'"],
        ),
        ("a.json", "<<<<<<<", "{}", ["cannot be read"]),
        ("a.csv", "c\n1\n2\n3", "c\n1\n5\n4", ["c[1] is 2.0, recomputed 5.0 (and 1 more in c)"]),
    ],
)
def test_differences(name, stored, fresh, found):
    assert differences(name, stored.encode(), fresh.encode()) == [f"{name}: {f}" for f in found]
