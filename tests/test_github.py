"""Posting a report, against a stand-in for GitHub's API on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from gdfit.project.reviewing.github import MARKER, publish

OTHERS = 120  # comments by people, more than one page of them


class Comments(BaseHTTPRequestHandler):
    def answer(self):
        comments, url = self.server.comments, urlsplit(self.path)
        assert self.headers["Authorization"] == "Bearer token"
        if self.command == "GET":
            assert url.path == "/repos/o/r/issues/7/comments"
            page = int(parse_qs(url.query)["page"][0])
            return self.reply(200, {}, comments[100 * page - 100 : 100 * page])
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, headers, message = (self.server.faults or [(200, {}, "")]).pop(0)
        if status in (200, 502):  # behind a failing gateway, the work may still be done
            if self.command == "POST":
                comments.append({"id": len(comments), "user": {"login": "github-actions[bot]"}})
                comments[-1].update(sent)
            else:
                comments[int(url.path.removeprefix("/repos/o/r/issues/comments/"))].update(sent)
        return self.reply(status, headers, {"message": message})

    def reply(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = do_PATCH = answer


def pull_request(table, head):
    event = {"pull_request": {"number": 7, "head": {"repo": {"full_name": head}}}}
    return table(json.dumps(event), "event.json")


@pytest.fixture
def api(table, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Comments) as server:
        server.comments = [
            {"id": n, "user": {"login": "someone"}, "body": MARKER} for n in range(OTHERS)
        ]
        server.faults, server.pauses, server.summary = [], [], table("", "summary.md")
        server.ours = lambda: [comment["body"] for comment in server.comments[OTHERS:]]
        for name, value in {
            "GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}",
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_TOKEN": "token",
            "GITHUB_EVENT_PATH": pull_request(table, "o/r"),
            "GITHUB_STEP_SUMMARY": server.summary,
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.setattr("gdfit.project.reviewing.github.time.sleep", server.pauses.append)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(("head", "ours"), [("o/r", [f"{MARKER}\ntwo"]), ("fork/r", [])])
def test_summary_always_and_one_comment_except_from_a_fork(table, api, head, ours):
    pull_request(table, head)
    publish("one")
    publish("two")
    assert (api.summary.read_text(), api.ours()) == ("onetwo", ours)
    assert all(comment["body"] == MARKER for comment in api.comments[:OTHERS])


def test_it_waits_as_asked_and_retries_a_server_error_without_a_second_comment(api, capsys):
    api.faults += [(403, {"Retry-After": "17"}, "slow down"), (502, {}, "bad gateway")]
    publish("one")
    assert (api.pauses, api.ours(), capsys.readouterr().err) == ([17, 2], [f"{MARKER}\none"], "")


@pytest.mark.parametrize(
    ("faults", "pauses"),
    [
        ([(403, {}, "The issue is locked")], []),
        ([(429, {"Retry-After": "3600"}, "Rate limit exceeded")], []),
        ([(500, {}, "Something broke")] * 4, [1, 2, 4]),
    ],
)
def test_a_refusal_is_a_warning_in_githubs_words(api, capsys, faults, pauses):
    api.faults += faults
    publish("one")
    status, _, message = faults[0]
    assert capsys.readouterr().err.endswith(f"GitHub answered {status}: {message}\n")
    assert (api.pauses, api.ours(), api.summary.read_text()) == (pauses, [], "one")
