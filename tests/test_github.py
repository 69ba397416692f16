"""The workflow's logic, against a stand-in for GitHub's API on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from gdfit.project.github import MARKER


class Comments(BaseHTTPRequestHandler):
    def answer(self):
        comments, url = self.server.comments, urlsplit(self.path)
        assert self.headers["Authorization"] == "Bearer token"
        if self.command == "PATCH":
            reply = comments[int(url.path.removeprefix("/repos/o/r/issues/comments/"))]
        else:
            assert url.path == "/repos/o/r/issues/7/comments"
        if self.command == "GET":
            page = int(parse_qs(url.query)["page"][0])
            reply = comments[100 * page - 100 : 100 * page]
        elif self.command == "POST":
            comments.append(
                reply := {"id": len(comments), "user": {"login": "github-actions[bot]"}}
            )
        if self.command != "GET":
            reply.update(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = answer


@pytest.fixture
def api():
    with HTTPServer(("127.0.0.1", 0), Comments) as server:
        server.comments = [
            {"id": n, "user": {"login": "someone"}, "body": MARKER} for n in range(120)
        ]
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("head", ["o/r", "fork/r"])
def test_summary_always_and_one_comment_except_from_a_fork(project, table, api, head):
    event = {"pull_request": {"number": 7, "head": {"repo": {"full_name": head}}}}
    summary = table("", "summary.md")
    env = {
        "GITHUB_API_URL": f"http://127.0.0.1:{api.server_port}",
        "GITHUB_REPOSITORY": "o/r",
        "GITHUB_TOKEN": "token",
        "GITHUB_EVENT_PATH": str(table(json.dumps(event), "event.json")),
        "GITHUB_STEP_SUMMARY": str(summary),
        "no_proxy": "127.0.0.1",
    }
    first = project.gdfit("report", "--github", env=env).stdout
    project.edit("params.yaml", "alpha: 0.02 ", "alpha: 0.01 ")
    second = project.gdfit(
        "report", "--github", "--fail-if-worse", "1%", env=env, fails=True
    ).stdout
    assert summary.read_text(encoding="utf-8") == first + second
    ours = [f"{MARKER}\n{second}"] * (head == "o/r")
    assert [comment["body"] for comment in api.comments] == [MARKER] * 120 + ours
