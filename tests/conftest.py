import shutil
from types import SimpleNamespace

import pytest
from support import ROOT, SHARED, Project, run

from gdfit.cli.main import main
from gdfit.project.installed import TEMPLATES


@pytest.fixture
def table(tmp_path):
    """Writes a table's text or bytes, and gives its path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def cli(capsys):
    """Runs `gdfit` in this process, and gives what it printed as `stdout` and `stderr`."""

    def call(*words, fails=False):
        capsys.readouterr()
        try:
            main(list(map(str, words)))
            code = None
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        assert bool(code) == fails, f"{out}{err}{code}"
        return SimpleNamespace(
            stdout=out, stderr=f"{err}{code}\n" if isinstance(code, str) else err
        )

    return call


@pytest.fixture
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the public data is not beside the project")
    return SHARED


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a table of a few hundred rows behave as a huge one does."""

    def use(block_bytes=512, sample_rows=50):
        monkeypatch.setattr("gdfit.reading.formats.stream.BLOCK_BYTES", block_bytes)
        monkeypatch.setattr("gdfit.reading.formats.batches.BLOCK_CELLS", block_bytes // 8)
        monkeypatch.setattr("gdfit.loading.tallying.sample.SAMPLE_ROWS", sample_rows)

    return use


@pytest.fixture(scope="session")
def origin(tmp_path_factory):
    """A repository with the working tree's code, on the example, with its results committed."""
    project = Project(tmp_path_factory.mktemp("origin"))
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(None, listed.stdout.split("\0")):
        if (ROOT / name).is_file() and not name.endswith(".dvc"):
            (project.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, project.path / name)
    # The checkout may have moved on to its user's table.
    shutil.copy(TEMPLATES / "params.yaml", project.path)
    project.git("init", "-q", "-b", "main")
    project.dvc("repro", "--force")
    project.commit("Start")
    return project


@pytest.fixture
def project(origin, tmp_path):
    """A fresh clone."""
    return origin.clone(tmp_path / "clone")
