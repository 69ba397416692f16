"""`gdfit report`: the workspace against a base."""

import json
from pathlib import Path

from gdfit.common.errors import GdfitError
from gdfit.common.files import write
from gdfit.project.comparison import SCORES, Comparison
from gdfit.project.github import publish
from gdfit.project.markdown import as_markdown
from gdfit.project.snapshot import Snapshot
from gdfit.project.tools import dvc, require_project


def _stale_stages() -> list[str]:
    """DVC's status, less the data that a fresh clone has not yet pulled or computed."""
    status = json.loads(dvc("status", "--json"))
    return [
        stage
        for stage, changes in status.items()
        if any(
            isinstance(change, str)
            or any(
                state not in ("deleted", "not in cache")
                for found in change.values()
                for state in found.values()
            )
            for change in changes
        )
    ]


def report(base: str, html: Path | None, tolerance: float | None, github: bool) -> None:
    require_project()
    workspace = Snapshot()
    if not workspace.json(SCORES):
        raise GdfitError("the workspace has no results; run `dvc repro`")
    comparison = Comparison(Snapshot.at(base), workspace, _stale_stages())
    markdown = as_markdown(comparison)
    print(markdown, end="", flush=True)
    if html:
        from gdfit.project.page import as_page

        write({str(html): as_page(comparison).encode()})
    if github:
        publish(markdown)
    verdict = comparison.verdict
    if tolerance is not None and (comparison.stale or (verdict.rise or 0) > tolerance):
        raise GdfitError(f"the gate of {100 * tolerance:g}% failed: {verdict.detail}")
