"""The pipeline as the installed package carries it, for repositories that `gdfit init` set up.

Its one source is gdfit's own repository: the wheel holds copies of dvc.yaml and src/*.py.
"""

import hashlib
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gdfit import __version__
from gdfit.common.errors import GdfitError
from gdfit.common.files import as_json, write
from gdfit.common.yaml12 import parse_yaml

COMMAND = "gdfit stage"
# Every stage depends on this file, in place of gdfit's code.
VERSION_FILE = "models/gdfit.json"

_PACKAGE = Path(__file__).resolve().parents[1]
_COPY = _PACKAGE / "repository"
REPOSITORY = _COPY if _COPY.is_dir() else _PACKAGE.parents[1]  # else it runs from its source
TEMPLATES = _PACKAGE / "project/templates"


def run_stage(name: str, arguments: Sequence[str]) -> None:
    """Runs src/NAME.py of gdfit's repository on the pipeline in this folder."""
    scripts = {script.stem: script for script in _scripts()}
    if name not in scripts:
        raise GdfitError(f"there is no stage {name}; the stages are {', '.join(scripts)}")
    sys.argv[1:] = arguments
    runpy.run_path(str(scripts[name]), run_name="__main__")
    if name == "check":
        write({VERSION_FILE: as_json({"version": __version__, "code": _code_hash()})})


def _scripts() -> list[Path]:
    return sorted((REPOSITORY / "src").glob("*.py"))


def _code_hash() -> str:
    """Tells apart two commits of one version, which installing from git can give."""
    modules = [file for file in _PACKAGE.rglob("*.py") if not file.is_relative_to(_COPY)]
    digest = hashlib.sha256()
    for file in [*_scripts(), *sorted(modules, key=Path.as_posix)]:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


def definition() -> dict[str, Any]:
    """gdfit's dvc.yaml, with the installed package in place of the code under src/."""
    pipeline = parse_yaml((REPOSITORY / "dvc.yaml").read_bytes(), "gdfit's dvc.yaml")
    for name, entry in pipeline["stages"].items():
        stage = entry.get("do", entry)
        stage["cmd"] = stage["cmd"].replace(f"python src/{name}.py", f"{COMMAND} {name}")
        deps = [dep for dep in stage["deps"] if not dep.startswith("src/")]
        if name == "check":
            del stage["deps"]
            stage["always_changed"] = True  # DVC cannot see that a package was upgraded
            stage["outs"].append({VERSION_FILE: {"cache": False, "persist": True}})
        else:
            stage["deps"] = [*deps, VERSION_FILE]
    return pipeline
