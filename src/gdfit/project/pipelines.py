"""Finds gdfit's pipelines, and their stages and outputs, in dvc.yaml files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gdfit.common.errors import GdfitError
from gdfit.common.yaml12 import parse_yaml
from gdfit.project.installed import COMMAND
from gdfit.project.tools import git_files, git_root

_NONE_HERE = "there is no dvc.yaml with gdfit's stages here; go to its folder, or run `gdfit init`"


def read_definition(folder: Path = Path()) -> dict[str, Any]:
    """The folder's dvc.yaml, or nothing."""
    file = folder / "dvc.yaml"
    return parse_yaml(file.read_bytes(), str(file), may_be_empty=True) if file.is_file() else {}


def bodies(definition: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each stage's `cmd`, `deps` and so on, also where `foreach` wraps them."""
    stages = definition.get("stages") or {}
    return {name: entry.get("do", entry) for name, entry in stages.items()}


def outputs(definition: Mapping[str, Any]) -> dict[str, bool]:
    """Every stage's outputs, each with whether git holds it rather than DVC's cache."""
    found = {}
    for stage in bodies(definition).values():
        for entry in (*stage.get("outs", []), *stage.get("metrics", []), *stage.get("plots", [])):
            for path, flags in (entry if isinstance(entry, dict) else {entry: {}}).items():
                found[path] = not (flags or {}).get("cache", True)
    return found


def runs_from_source(definition: Mapping[str, Any]) -> bool:
    """Whether this is a clone of gdfit itself."""
    plot = bodies(definition).get("plot", {})
    return any(str(dep).startswith("src/gdfit/") for dep in plot.get("deps", []))


def own_stages(definition: Mapping[str, Any]) -> list[str]:
    """The stages that are gdfit's, among any others of the repository."""
    stages = bodies(definition)
    if runs_from_source(definition):
        return list(stages)
    return [name for name, stage in stages.items() if f"{COMMAND} " in str(stage.get("cmd"))]


def require_pipeline() -> None:
    """Refuses a folder that is not a pipeline's."""
    if not own_stages(read_definition()):
        raise GdfitError(_NONE_HERE)


def find_pipelines() -> list[Path]:
    """The folders of the pipelines at or below this one."""
    listed = git_files("--cached", "--others", "--exclude-standard") if git_root() else []
    folders = {Path(), *(Path(name).parent for name in listed if Path(name).name == "dvc.yaml")}
    found = [folder for folder in sorted(folders) if own_stages(read_definition(folder))]
    if not found:
        raise GdfitError(_NONE_HERE)
    return found
