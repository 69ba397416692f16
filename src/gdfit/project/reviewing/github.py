"""Publishes a report from GitHub Actions: in the job summary, and in one updated comment."""

import json
import os
import sys
import time
from http import HTTPStatus
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from gdfit.common.errors import GdfitError
from gdfit.common.files import read_json

MARKER = "<!-- gdfit report -->"
_BOT = "github-actions[bot]"
_COMMENT_CHARACTERS = 65_000  # GitHub takes 65,536
_PAGE = 100  # the most comments that GitHub lists at once
_PAUSES = (1, 2, 4)  # seconds before each further attempt, where GitHub names none
_LONGEST_PAUSE = 120  # seconds; a comment is not worth holding a runner for longer
_TIMEOUT = 30  # seconds


def publish(markdown: str) -> None:
    """A failure is a warning, since the gate alone decides the exit status."""
    try:
        with Path(_variable("GITHUB_STEP_SUMMARY")).open("a", encoding="utf-8") as summary:
            summary.write(markdown)
        pull = read_json(Path(_variable("GITHUB_EVENT_PATH"))).get("pull_request")
        if pull and not _is_from_fork(pull):  # a fork's token cannot comment
            _comment_patiently(pull["number"], _body(markdown))
    except (ValueError, OSError, HTTPException) as error:
        reason = " ".join(str(error).split())
        print(f"::warning::the report was not posted: {reason}", file=sys.stderr)


def _variable(name: str) -> str:
    if not os.environ.get(name):
        raise GdfitError(f"--github needs {name}, which the workflow sets")
    return os.environ[name]


def _is_from_fork(pull: dict[str, Any]) -> bool:
    head = pull["head"]["repo"] or {}
    return head.get("full_name") != _variable("GITHUB_REPOSITORY")


def _body(markdown: str) -> str:
    body = f"{MARKER}\n{markdown}"
    if len(body) <= _COMMENT_CHARACTERS:
        return body
    return body[:_COMMENT_CHARACTERS].rpartition("\n")[0] + "\n\nThe rest is in the job summary."


def _comment_patiently(pull: int, body: str) -> None:
    """Each attempt looks for the comment again, since a POST that failed may have made it."""
    for pause in (*_PAUSES, None):
        try:
            return _comment(pull, body)
        except HTTPError as error:
            asked = error.headers.get("Retry-After", "")
            passing = asked or error.code >= HTTPStatus.INTERNAL_SERVER_ERROR
            if asked.isdecimal() and pause is not None:
                pause = int(asked)
            if not passing or pause is None or pause > _LONGEST_PAUSE:
                raise GdfitError(_refusal(error)) from None
        except (OSError, HTTPException):  # the connection broke
            if pause is None:
                raise
        time.sleep(pause)


def _refusal(error: HTTPError) -> str:
    try:
        message = json.load(error)["message"]
    except (ValueError, KeyError, TypeError):
        message = error.reason
    said = f"GitHub answered {error.code}: {message}"
    if "not accessible" in message:
        return f"{said}. The job needs the permission `pull-requests: write`"
    return said


def _comment(pull: int, body: str) -> None:
    for page in count(1):
        comments = _call("GET", f"{pull}/comments?per_page={_PAGE}&page={page}")
        for comment in comments:
            if comment["body"].startswith(MARKER) and comment["user"]["login"] == _BOT:
                _call("PATCH", f"comments/{comment['id']}", body)
                return
        if len(comments) < _PAGE:
            break
    _call("POST", f"{pull}/comments", body)


def _call(method: str, path: str, body: str | None = None) -> Any:
    request = Request(
        f"{_variable('GITHUB_API_URL')}/repos/{_variable('GITHUB_REPOSITORY')}/issues/{path}",
        None if body is None else json.dumps({"body": body}).encode(),
        {"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {_variable('GITHUB_TOKEN')}")
    with urlopen(request, timeout=_TIMEOUT) as response:
        return json.load(response)
