"""Whether the workspace's results follow from its files."""

import json
from typing import Any

from gdfit.project.pipelines import own_stages, read_definition
from gdfit.project.snapshot import Snapshot
from gdfit.project.tools import dvc
from gdfit.project.tracking import pointed_hash, pointer

# How DVC describes the data that a fresh clone has not yet pulled or computed.
_NOT_FETCHED = ("deleted", "not in cache")


def stale_parts(workspace: Snapshot) -> list[str]:
    """The stages, and the tables' .dvc files, that changed after the last `dvc repro`."""
    ours = own_stages(read_definition())
    status = json.loads(dvc("status", "--json", "dvc.yaml"))
    stages = [
        stage
        for stage, changes in status.items()
        if stage.partition("@")[0] in ours and any(map(_matters, changes))
    ]
    return [*stages, *moved_pointers(workspace)]


def _matters(change: str | dict[str, dict[str, Any]]) -> bool:
    if isinstance(change, str):
        return change != "always changed"
    return any(state not in _NOT_FETCHED for found in change.values() for state in found.values())


def moved_pointers(workspace: Snapshot) -> list[str]:
    """The .dvc files that name another table than dvc.lock. DVC misses this if it is not pulled."""
    return [
        f"{path}.dvc"
        for stage in workspace.stages
        for path, md5 in workspace.hashes(stage, "deps").items()
        if pointer(path) == f"{path}.dvc" and pointed_hash(f"{path}.dvc") != md5
    ]
