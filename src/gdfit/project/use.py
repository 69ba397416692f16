"""`gdfit use`: moves the pipeline to another table."""

import filecmp
import io
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from gdfit.api import fit
from gdfit.common.errors import GdfitError
from gdfit.common.files import write
from gdfit.common.params import Data, sorted_options
from gdfit.common.stage import PARAMS, read_params
from gdfit.outputs.prepared import PREPARED
from gdfit.project.tools import dvc, git, require_project

EXAMPLE = "data/cities.txt"


def use(table: Path, options: Mapping[str, Any]) -> str:
    require_project()
    params = read_params()
    result = fit(table, **{**params.split.model_dump(), **options}, ridge=params.ridge)
    stored = _store(table)
    data = sorted_options({**options, "path": stored})[0]
    write({str(PARAMS): _updated_params(data, from_example=params.data.path == EXAMPLE != stored)})
    return f"{result.reading}\n\nparams.yaml now points to {stored}. Next: dvc repro"


def _store(table: Path) -> str:
    """Puts the table under data/ and DVC, and gives its path there."""
    source, folder = table.resolve(), Path("data").resolve()
    if folder.is_relative_to(source):
        raise GdfitError(f"{table} holds the pipeline's data folder; give a folder of shards alone")
    place = source if source.parent == folder else folder / (table.name or source.name)
    stored = f"data/{place.name}"
    if stored == PREPARED or place.name.startswith(".") or place.suffix == ".dvc" or "${" in stored:
        raise GdfitError(f"DVC or the pipeline has its own use for the name {stored}; rename it")
    present = place.exists() or place.is_symlink()
    if (present and not _same(source, place)) or (not present and Path(f"{stored}.dvc").exists()):
        raise GdfitError(f"{stored} is taken by another table; rename yours, or remove that one")
    if git("ls-files", "--", stored):
        return stored  # like the example, it is in git already
    try:
        if not present:
            folder.mkdir(exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, place)
        dvc("add", stored)
    except BaseException:
        if not present:
            shutil.rmtree(place) if place.is_dir() else place.unlink(missing_ok=True)
        raise
    git("add", "--", f"{stored}.dvc")  # queued experiments see only what git knows of
    return stored


def _same(ours: Path, theirs: Path) -> bool:
    if not (ours.is_dir() and theirs.is_dir()):
        return theirs.exists() and filecmp.cmp(ours, theirs, shallow=False)
    names = [sorted(path.name for path in folder.iterdir()) for folder in (ours, theirs)]
    return names[0] == names[1] and all(_same(ours / name, theirs / name) for name in names[0])


def _updated_params(data: Data, from_example: bool) -> bytes:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    params = yaml.load(PARAMS.read_bytes())
    params.update(method="auto", alpha="auto")
    for key, value in data.model_dump().items():
        if isinstance(value, list):
            value = yaml.seq(value)
            value.fa.set_flow_style()
        params.setdefault("data", {})[key] = value
    if from_example:
        params.get("predict", {}).get("at", {}).clear()
        params.get("plot", {}).get("labels", {}).clear()
    content = io.BytesIO()
    yaml.dump(params, content)
    return content.getvalue()
