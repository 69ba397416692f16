"""Publishes a report from GitHub Actions: in the job summary, and in one updated comment."""

import json
import os
from itertools import count
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from gdfit.common.errors import GdfitError
from gdfit.common.files import read_json

MARKER = "<!-- gdfit report -->"
_BOT = "github-actions[bot]"
_COMMENT_CHARACTERS = 65_000
_PAGE = 100


def _variable(name: str) -> str:
    if not os.environ.get(name):
        raise GdfitError(f"--github needs {name}; see .github/workflows/review.yml")
    return os.environ[name]


def _call(method: str, path: str, body: str | None = None) -> Any:
    request = Request(
        f"{_variable('GITHUB_API_URL')}/repos/{_variable('GITHUB_REPOSITORY')}/issues/{path}",
        None if body is None else json.dumps({"body": body}).encode(),
        {"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {_variable('GITHUB_TOKEN')}")
    try:
        with urlopen(request, timeout=30) as response:
            return json.load(response)
    except OSError as error:
        raise GdfitError(
            f"the report is in the job summary, but the comment failed ({error}). "
            "The job needs the permission `pull-requests: write`"
        ) from None


def publish(markdown: str) -> None:
    with Path(_variable("GITHUB_STEP_SUMMARY")).open("a", encoding="utf-8") as summary:
        summary.write(markdown)
    pull = read_json(Path(_variable("GITHUB_EVENT_PATH"))).get("pull_request")
    if not pull or (pull["head"]["repo"] or {}).get("full_name") != _variable("GITHUB_REPOSITORY"):
        return  # a fork's token cannot comment
    body = f"{MARKER}\n{markdown}"
    if len(body) > _COMMENT_CHARACTERS:
        body = (
            body[:_COMMENT_CHARACTERS].rpartition("\n")[0] + "\n\nThe rest is in the job summary."
        )
    for page in count(1):
        comments = _call("GET", f"{pull['number']}/comments?per_page={_PAGE}&page={page}")
        for comment in comments:
            if comment["body"].startswith(MARKER) and comment["user"]["login"] == _BOT:
                _call("PATCH", f"comments/{comment['id']}", body)
                return
        if len(comments) < _PAGE:
            break
    _call("POST", f"{pull['number']}/comments", body)
