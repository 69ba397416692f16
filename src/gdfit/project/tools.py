"""Git and DVC, run in the pipeline's folder."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from gdfit.common.errors import GdfitError


def try_git(*arguments: str) -> bytes | None:
    """Git's output, or None if it failed."""
    done = subprocess.run(
        ["git", "--literal-pathspecs", *arguments], capture_output=True, check=False
    )
    return None if done.returncode else done.stdout


def git(*arguments: str) -> bytes:
    """Git's output. A failure is an error in git's words."""
    return _run("git", ["git", "--literal-pathspecs", *arguments], Path())


def git_files(*options: str) -> list[str]:
    """The paths that `git ls-files` lists with these options."""
    return [os.fsdecode(name) for name in git("ls-files", "-z", *options).split(b"\0") if name]


def is_ignored(path: str) -> bool:
    """Whether one of git's ignore rules covers the path, which need not exist."""
    command = ["git", "check-ignore", "--quiet", "--no-index", "--", path]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def git_root() -> Path | None:
    """The top of the repository that holds this folder, if one does."""
    found = try_git("rev-parse", "--show-toplevel")
    return Path(os.fsdecode(found.rstrip(b"\r\n"))).resolve() if found else None


def dvc_root() -> Path | None:
    """The top of the DVC project that holds this folder, if one does within its git repository."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / ".dvc").is_dir():
            return folder
        if (folder / ".git").exists():
            break
    return None


def dvc(*arguments: str, folder: Path = Path()) -> bytes:
    """DVC's output. A failure is an error in DVC's words."""
    return _run("dvc", [sys.executable, "-m", "dvc", *arguments], folder)


def read_from_dvc(path: str, commit: str) -> bytes | None:
    """A cached output as a commit had it, or None if neither the cache nor the remote has it."""
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException

    root = git_root() or Path.cwd()
    place = Path(path).resolve().relative_to(root).as_posix()
    try:
        return bytes(DVCFileSystem(str(root), rev=commit, subrepos=True).read_bytes(f"/{place}"))
    except (DvcException, OSError):
        return None


def _run(name: str, command: list[str], folder: Path) -> bytes:
    # Stages call `python` or `gdfit`, which must be these even if their environment is not active.
    ours = [sysconfig.get_path("scripts"), str(Path(sys.executable).parent)]
    environment = os.environ | {"PATH": os.pathsep.join([*ours, *os.get_exec_path()])}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    if done.returncode:
        raise GdfitError(f"{name} failed:\n{done.stderr.decode(errors='replace').strip()}")
    return done.stdout
