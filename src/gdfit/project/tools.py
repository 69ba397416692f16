"""Git and DVC, run in the pipeline's folder."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from gdfit.common.errors import GdfitError


def require_project() -> None:
    if not Path("dvc.yaml").is_file():
        raise GdfitError("there is no dvc.yaml here; run this in the pipeline's folder")
    if not find_spec("dvc"):
        raise GdfitError('this command needs DVC; install it with: pip install ".[dvc]"')


def try_git(*arguments: str) -> bytes | None:
    done = subprocess.run(
        ["git", "--literal-pathspecs", *arguments], capture_output=True, check=False
    )
    return None if done.returncode else done.stdout


def git(*arguments: str) -> bytes:
    return _run("git", ["git", "--literal-pathspecs", *arguments], Path())


def dvc(*arguments: str, folder: Path = Path()) -> bytes:
    return _run("dvc", [sys.executable, "-m", "dvc", *arguments], folder)


def _run(name: str, command: list[str], folder: Path) -> bytes:
    # Stages call `python`, which must be this one even where its environment is not active.
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    environment = os.environ | {"PATH": path}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    if done.returncode:
        raise GdfitError(f"{name} failed:\n{done.stderr.decode(errors='replace').strip()}")
    return done.stdout
