"""`gdfit report`: each pipeline at or below this folder, against a base."""

from contextlib import chdir
from pathlib import Path

from gdfit.common.errors import GdfitError
from gdfit.common.files import write
from gdfit.project.pipelines import find_pipelines
from gdfit.project.reviewing.comparison import Comparison, compare
from gdfit.project.reviewing.github import publish
from gdfit.project.reviewing.markdown import as_markdown
from gdfit.project.reviewing.staleness import stale_parts
from gdfit.project.reviewing.verdict import judge
from gdfit.project.snapshot import Snapshot


def report(base: str, html: Path | None, gate: float | None, accept: bool, github: bool) -> None:
    """Prints the report, and raises if there is a gate and some pipeline fails it."""
    comparisons = [_compare(folder, base, gate or 0) for folder in find_pipelines()]
    markdown = as_markdown(comparisons)
    print(markdown, end="", flush=True)
    if html:
        from gdfit.project.reviewing.page import as_page

        write({str(html): as_page(comparisons).encode()})
    if github:
        publish(markdown)
    if gate is None:
        return
    failures = []
    for comparison in comparisons:
        if objection := comparison.verdict.objection(gate, accept):
            place = "" if comparison.folder == Path() else f" in {comparison.folder}"
            failures.append(f"the gate of {100 * gate:g}% failed{place}: {objection}")
    if failures:
        raise GdfitError("\n".join(failures))


def _compare(folder: Path, revision: str, gate: float) -> Comparison:
    with chdir(folder):
        base, new = Snapshot.at(revision), Snapshot()
        stale = stale_parts(new) if new.scores else []
        return compare(base, new, judge(base, new, stale, gate), folder)
