"""Helpers for running gdfit, git and DVC as a user does."""

import hashlib
import json
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gdfit.project.installed import TEMPLATES, run_stage
from gdfit.project.snapshot import Snapshot, flattened
from gdfit.project.starting.editing import with_params

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
EXAMPLE = ROOT / "data/cities.txt"

ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    # Without bytecode, a __pycache__ that spoils a folder dep would go unseen.
    if name != "PYTHONDONTWRITEBYTECODE" and not name.startswith(("GITHUB_", "GDFIT_", "GIT_"))
} | {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    "DVC_NO_ANALYTICS": "1",
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.org",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.org",
}


def run(*command, cwd=None, fails=False, env=None):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=ENVIRONMENT | (env or {}),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


class Project:
    """A folder in which git, DVC and gdfit run as their own processes."""

    def __init__(self, path, env=None):
        path.mkdir(parents=True, exist_ok=True)
        self.path, self.env = path, env

    def git(self, *words, **options):
        return run("git", *words, cwd=self.path, **options).stdout

    def dvc(self, *words, **options):
        return run("dvc", *words, cwd=self.path, **{"env": self.env} | options)

    def gdfit(self, *words, **options):
        return run("gdfit", *words, cwd=self.path, **{"env": self.env} | options)

    def commit(self, message):
        self.git("add", "-A")
        self.git("commit", "-qm", message)

    def clone(self, path, *options):
        run("git", "clone", "-q", *options, self.path.as_uri(), path)
        clone = Project(path, self.env)
        clone.git("config", "user.name", "test")
        clone.git("config", "user.email", "test@example.org")
        return clone

    def json(self, name):
        return json.loads((self.path / name).read_bytes())

    def edit(self, name, old, new):
        content = (self.path / name).read_bytes().decode()
        assert old in content
        (self.path / name).write_bytes(content.replace(old, new).encode())

    def stages_run(self, *words):
        return stages_in(self.dvc(*words))


def stages_in(done):
    """The stages that a DVC command says it ran."""
    lines = done.stdout.splitlines()
    return [line.split("'")[1] for line in lines if line.startswith("Running stage")]


def run_stages(folder, table=None, changes=None, stages=("load", "fit", "evaluate")):
    """Runs stages in this process, without DVC, on a frame or a text (default: the example)."""
    table = EXAMPLE.read_text() if table is None else table
    content = (table if isinstance(table, str) else table.to_csv(index=False)).encode()
    (folder / "data").mkdir(parents=True, exist_ok=True)
    (folder / "data/table.csv").write_bytes(content)
    changes = {"data.path": "data/table.csv", **(changes or {})}
    params = with_params((TEMPLATES / "params.yaml").read_bytes(), changes)
    (folder / "params.yaml").write_bytes(params)
    dep = {"path": "data/table.csv", "md5": hashlib.md5(content).hexdigest()}
    lock = {"stages": {"load": {"deps": [dep]}, "evaluate": {}}}
    (folder / "dvc.lock").write_text(json.dumps(lock))
    with chdir(folder):
        for stage in stages:
            run_stage(stage, [])
    return Snapshot(folder.name, root=folder)


def contents(folder, *parts):
    files = (file for part in parts or ["."] for file in (folder / part).rglob("*"))
    return {str(file.relative_to(folder)): file.read_bytes() for file in files if file.is_file()}


def random_frame(seed, rows=300, columns=3, levels=0):
    """Unscaled, offset and correlated columns c0, c1, ..., perhaps a category, and y."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    y = x @ random.normal(size=columns) + random.normal(size=rows) + 5
    x = (x + random.uniform(-3, 3, columns)) * 10 ** random.uniform(-1, 2, columns)
    frame = pd.DataFrame(x.round(4), columns=[f"c{column}" for column in range(columns)])
    if levels:
        codes = random.permutation(rows) % levels
        frame["kind"], y = [f"level {chr(97 + code)}" for code in codes], y + codes
    return frame.assign(y=y.round(4))


def matrices(frame, intercept=True, all_levels=False):
    """X and y as pandas builds them."""
    x = pd.get_dummies(frame.drop(columns="y"), drop_first=not all_levels).to_numpy(float)
    return np.column_stack([np.ones(len(x)), x]) if intercept else x, frame["y"].to_numpy()


def least_squares(frame):
    x, y = matrices(frame)
    scale = np.linalg.norm(x, axis=0)
    return np.linalg.lstsq(x / scale, y)[0] / scale


def values(named):
    return list(named.values())


def figures(result):
    """A result's numbers and words, by dotted key."""
    parts = {key: getattr(result, key) for key in ("rows", "dropped", "theta", "exact", "scores")}
    return {key: value for key, value in flattened(parts).items() if value is not None}


def assert_same_figures(found, expected):
    assert found.keys() == expected.keys()
    for key, value in expected.items():
        assert found[key] == (value if isinstance(value, str) else pytest.approx(value, 1e-9)), key
