"""Trackers for the tests: a real Gitea, and a stand-in for GitHub held to GitHub's OpenAPI description."""

import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
from openapi_schema_validator import OAS30Validator
from world import ROOT, free_port, listening, need, wait_for

OPENAPI = ROOT / ".tools/github-openapi.json"


class Gitea:
    def __init__(self, url, tokens):
        """`tokens` has ours by scope, and a `stranger`'s."""
        self.url, self.tokens, self.token, self.repo = url, tokens, tokens["all"], None

    def api(self, method, path, token=None, **body):
        path = path if path.startswith(("/user", "/org")) else f"/repos/{self.repo}{path}"
        reply = requests.request(
            method,
            f"{self.url}/api/v1{path}",
            json=body,
            headers={"Authorization": f"token {token or self.token}"},
        )
        reply.raise_for_status()
        return reply.json()

    def issues(self):
        return sorted(self.api("GET", "/issues?state=all&type=issues"), key=lambda issue: issue["number"])

    def comments(self, number):
        return [comment["body"] for comment in self.api("GET", f"/issues/{number}/comments")]

    @property
    def settings(self):
        return f'\n[tracker]\nkind = "gitea"\nurl = "{self.url}"\nrepo = "{self.repo}"\n'


@contextmanager
def running_gitea(folder):
    port = free_port()
    (folder / "app.ini").write_text(
        f"I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\nWORK_PATH = {folder}\n[database]\nDB_TYPE = sqlite3\n"
        f"[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n"
        "DISABLE_SSH = true\nOFFLINE_MODE = true\n[security]\nINSTALL_LOCK = true\n[log]\nLEVEL = Error\n"
        "[cron.update_checker]\nENABLED = false\n[api]\nMAX_RESPONSE_ITEMS = 20\n"
    )
    gitea = [need("gitea"), "--config", folder / "app.ini"]
    env = os.environ | {"HOME": str(folder), "GITEA_I_AM_BEING_UNSAFE_RUNNING_AS_ROOT": "true"}

    def admin(*arguments):
        return subprocess.check_output([*gitea, "admin", "user", *arguments], env=env, text=True).split()[-1]

    subprocess.check_output([*gitea, "migrate"], env=env)
    for name in ("hound", "stranger"):
        account = ["--username", name, "--email", f"{name}@example.com"]
        admin("create", *account, "--random-password", "--must-change-password=false")
    wanted = {
        "all": ("hound", "all"),
        "write:issue": ("hound", "write:issue"),
        "stranger": ("stranger", "all"),
    }
    tokens = {
        key: admin(
            "generate-access-token", "--username", name, "--token-name", key, "--scopes", scope, "--raw"
        )
        for key, (name, scope) in wanted.items()
    }
    with subprocess.Popen([*gitea, "web"], env=env) as process:
        try:
            wait_for(lambda: listening(port))
            yield Gitea(f"http://127.0.0.1:{port}", tokens)
        finally:
            process.kill()


@cache
def _description():
    if not OPENAPI.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "GitHub's description is missing; .ci/run gets it"
        )
    return json.loads(OPENAPI.read_text())


def _resolve(node):
    while "$ref" in node:
        keys, node = node["$ref"].split("/")[1:], _description()
        for key in keys:
            node = node[key]
    return node


def _validate(value, schema):
    OAS30Validator({**schema, "components": _description()["components"]}).validate(value)


def _minimal(schema):
    """The least value that a schema accepts."""
    schema = _resolve(schema)
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return _minimal(options[0])
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: _minimal(schema["properties"][name]) for name in schema.get("required", [])}
    return {"string": "x", "integer": 1, "number": 1, "boolean": False, "array": []}[schema["type"]]


def _model(name, **fields):
    return _minimal({"$ref": f"#/components/schemas/{name}"}) | fields


class GitHub:
    """`interfere(method, path, done)` is called before and after each request is carried out.

    It may return "cut", or a status with headers.
    """

    def __init__(self):
        self.issues, self.comments, self.violations, self.log = [], [], [], []
        self.login = "hound"  # None: an app's token
        self.interfere = lambda method, path, done: None
        _description()
        self._http = ThreadingHTTPServer(
            ("127.0.0.1", 0), type("Handler", (_GitHubHandler,), {"owner": self})
        )
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.settings = f'\n[tracker]\nkind = "github"\nurl = "{self.url}"\nrepo = "o/r"\nlabels = ["bug"]\n'
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def add(self, title, body="", **fields):
        number = len(self.issues) + 1
        page = f"{self.url}/o/r/issues/{number}"
        self.issues.append(
            _model("issue", number=number, title=title, body=body, state="open", html_url=page) | fields
        )
        return self.issues[-1]

    def add_comment(self, number, body, login):
        fields = {"id": len(self.comments) + 1, "user": _model("simple-user", login=login), "body": body}
        self.comments.append(_model("issue-comment", issue_url=str(number), **fields))
        return self.comments[-1]

    def carry_out(self, method, route, names, query, body):
        user = lambda login: _model("simple-user", login=login)  # noqa: E731
        number = int(names.get("issue_number", 0))
        match method, route:
            case "GET", "/user":
                if not self.login:
                    return 403, {"message": "Resource not accessible by integration"}
                return 200, _model("private-user", login=self.login, user_view_type="private")
            case "GET", "":
                return 200, _model("full-repository", html_url=f"{self.url}/o/r")
            case "GET", "/issues":
                labelled = [i for i in self.issues if "labels" not in query or query["labels"] in i["labels"]]
                return 200, [issue for issue in labelled if query["state"] in ("all", issue["state"])]
            case "POST", "/issues":
                return 201, self.add(**body)
            case "GET", "/issues/{issue_number}" if names["repo"] != "r":
                page = f"{self.url}/o/{names['repo']}/issues/{number}"
                return 200, _model("issue", number=number, state="open", html_url=page)
            case _, "/issues/{issue_number}" if number <= len(self.issues):
                self.issues[number - 1] |= body or {}
                return 200, self.issues[number - 1]
            case "GET", "/issues/{issue_number}/comments":
                return 200, [comment for comment in self.comments if comment["issue_url"] == str(number)]
            case "POST", "/issues/{issue_number}/comments":
                return 201, self.add_comment(number, body["body"], self.login or "github-actions[bot]")
            case "PATCH", "/issues/comments/{comment_id}":
                self.comments[int(names["comment_id"]) - 1] |= body
                return 200, self.comments[int(names["comment_id"]) - 1]
            case "GET", "/commits/{commit_sha}/pulls":
                return 200, [_model("pull-request-simple", user=user("the-author"))]
            case "GET", "/pulls/{pull_number}/reviews":
                states = {"the-approver": "APPROVED", "passer-by": "COMMENTED"}
                return 200, [_model("pull-request-review", user=user(k), state=v) for k, v in states.items()]
        return 404, {"message": "Not Found"}


class _GitHubHandler(BaseHTTPRequestHandler):
    def _operation(self, path):
        prefix = "/repos/{owner}/{repo}"
        routes = [route for route in _description()["paths"] if route.startswith(prefix) or route == "/user"]
        for route in sorted(routes, key=lambda route: route.count("{")):
            if found := re.fullmatch(
                re.sub(r"\{([\w-]+)\}", lambda m: f"(?P<{m[1].replace('-', '_')}>[^/]+)", route), path
            ):
                return (
                    route.removeprefix(prefix),
                    found.groupdict(),
                    _description()["paths"][route][self.command.lower()],
                )
        raise AssertionError(f"GitHub has no {path}")

    def _checked(self, url, body):
        route, names, operation = self._operation(url.path.removeprefix("/api/v3"))
        query = dict(parse_qsl(url.query))
        known = {
            p["name"]: p["schema"]
            for p in map(_resolve, operation.get("parameters", []))
            if p["in"] == "query"
        }
        for name, value in query.items():
            _validate(int(value) if value.isdigit() else value, known[name])
        assert self.headers["X-GitHub-Api-Version"] == "2022-11-28"
        if self.command != "GET":
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            _validate(body, schema)
            assert body.keys() <= schema["properties"].keys()
            assert len(body.get("title", "")) <= 256 and len(body.get("body", "")) <= 65536
            assert self.headers["Authorization"].startswith("Bearer ")
        status, reply = self.owner.carry_out(self.command, route, names, query, body)
        _validate(
            reply, _resolve(operation["responses"][str(status)])["content"]["application/json"]["schema"]
        )
        if not isinstance(reply, list):
            return status, {}, reply
        end = 2 * int(query["page"])  # two to a page, so that every listing has several
        return (
            status,
            {"Link": '<http://127.0.0.1:1/>; rel="next"'} if reply[end:] else {},
            reply[end - 2 : end],
        )

    def do_GET(self):
        url, size = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
        body = json.loads(self.rfile.read(size)) if size else None
        self.owner.log.append((self.command, url.path, self.headers.get("Authorization")))
        answer = self.owner.interfere(self.command, url.path, False)
        if answer is None:
            try:
                answer = self._checked(url, body)
            except Exception as error:
                self.owner.violations.append(f"{self.command} {self.path}: {error!r}"[:500])
                answer = 500, {}, {}
            answer = self.owner.interfere(self.command, url.path, True) or answer
        if answer != "cut":
            data = json.dumps(answer[2] if answer[2:] else {}).encode()
            self.send_response(answer[0])
            for name, value in (answer[1] | {"Content-Length": len(data)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_PATCH = do_GET

    def log_message(self, *arguments):
        pass
