"""The git and DVC rules that `gdfit init` adds: rows stay out of git, and results stay in."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from gdfit.common.files import write
from gdfit.project.tools import git_files, is_ignored

# `dvc exp run` commits any file that a stage reads, unless git ignores it.
# With a bare *, DVC would take data/ itself as ignored, and miss the .dvc files in it.
_TABLES = ("/data/?*", "*.csv", "*.tsv", "*.parquet", "*.xlsx", "/predictions/", "/dvc_plots/")
# DVC hashes bytes, so git must not convert line ends. Nobody reads a diff of 1,500 costs.
_ATTRIBUTES = (
    "/metrics/** text=auto eol=lf",
    "/models/** text=auto eol=lf",
    "/plots/** text=auto eol=lf",
    "/plots/history.csv linguist-generated -diff",
    "/data/cities.txt -text",
)
RULE_FILES = (".gitignore", ".gitattributes", ".dvcignore")


def add_rules(kept_in_git: Sequence[str]) -> None:
    """Hides tables, but no kind of file that the repository keeps, and never `kept_in_git`."""
    rules = []
    for folder in dict.fromkeys(str(PurePosixPath(path).parent) for path in kept_in_git):
        if is_ignored(f"{folder}/"):  # git never looks into such a folder: hide its files instead
            rules += [f"!/{folder}/", f"/{folder}/?*"]
    pointers = [
        name for name in git_files("--others", "--exclude-standard") if name.endswith(".dvc")
    ]
    theirs = [*git_files(), *pointers]
    rules += [
        rule for rule in _TABLES if not any(GitIgnoreSpec.from_lines([rule]).match_files(theirs))
    ]
    _append(".gitignore", "gdfit: no table may enter git, but results do.", rules)
    _append(".gitignore", None, [f"!/{path}" for path in kept_in_git if is_ignored(path)])
    _append(".gitattributes", "gdfit: exact bytes for DVC, and short diffs.", _ATTRIBUTES)
    _append(".dvcignore", "gdfit: this would make a folder of shards look changed.", [".DS_Store"])


def _append(name: str, comment: str | None, rules: Iterable[str]) -> None:
    old = Path(name).read_bytes() if Path(name).exists() else b""
    new = [rule for rule in dict.fromkeys(rules) if rule.encode() not in old.splitlines()]
    if not new:
        return
    if old and not old.endswith(b"\n"):
        old += b"\n"
    if comment:
        new.insert(0, f"\n# {comment}" if old else f"# {comment}")
    write({name: old + "".join(f"{line}\n" for line in new).encode()})
