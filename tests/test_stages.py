"""dvc.yaml tells the truth about what each stage uses."""

import ast

import pytest
from support import ROOT

from gdfit.common.yaml12 import parse_yaml

SOURCE = ROOT / "src"
STAGES = {
    name: stage.get("do", stage)
    for name, stage in parse_yaml((ROOT / "dvc.yaml").read_bytes(), "dvc.yaml")["stages"].items()
}


def nodes(file):
    return list(ast.walk(ast.parse(file.read_bytes())))


def imported_files(script):
    """With the imports inside functions, and each package's __init__.py."""
    found, waiting = set(), [script]
    while waiting:
        found.add(file := waiting.pop())
        if file == SOURCE / "gdfit/__init__.py":
            continue  # it imports nothing until asked
        for node in nodes(file):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("gdfit"):
                for alias in node.names:
                    parts = [*node.module.split("."), alias.name]
                    paths = [SOURCE.joinpath(*parts[: end + 1]) for end in range(len(parts))]
                    files = {f for p in paths for f in (p / "__init__.py", p.with_suffix(".py"))}
                    waiting += [f for f in files - found if f.is_file()]
    return found


@pytest.mark.parametrize("name", STAGES)
def test_code_deps_are_the_imports(name):
    deps = [ROOT / dep for dep in STAGES[name]["deps"] if dep.startswith("src/")]
    files = imported_files(SOURCE / f"{name}.py")
    assert any("reading" in file.parts for file in files) == (name in ("load", "predict"))
    assert [f for f in files if not any(f.is_relative_to(dep) for dep in deps)] == []
    assert [dep for dep in deps if not any(f.is_relative_to(dep) for f in files)] == []
