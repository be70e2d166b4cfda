"""GitHub (Enterprise too) and Gitea or Forgejo. A write is never retried blindly: it may have arrived."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import requests

from wheelhound import __version__
from wheelhound._core import secrets
from wheelhound._core.config import TrackerSettings
from wheelhound._core.errors import MachineError, UsageError, WheelhoundError
from wheelhound._core.retry import Transient, retried
from wheelhound._core.text import read_text
from wheelhound.trackers.base import Comment, Issue

_MOST_PEOPLE = 4
_REMEDIES = {
    301: "The repository or the issue has moved. Check the tracker's `repo`.",
    401: "Check the token.",
    403: "The token needs permission to write issues.",
    404: "Check the tracker's `url` and `repo`, and that the token may see the repository.",
    410: "Enable issues in the repository.",
}


class _Missing(UsageError):
    pass


def _refusing(problem: str) -> MachineError:
    return MachineError(f"The tracker is not taking requests ({problem}). Nothing is lost; try again later.")


def _wait_asked(reply: requests.Response) -> float | None:
    """Return how long a rate limit asks us to wait, if the reply is one."""
    header = reply.headers.get
    if reply.status_code not in (403, 429):
        return None
    if header("retry-after", "").isdigit():
        return float(header("retry-after", ""))
    if header("x-ratelimit-remaining") == "0" and header("x-ratelimit-reset", "").isdigit():
        return max(float(header("x-ratelimit-reset", "")) - time.time(), 0) + 1
    return 60 if reply.status_code == 429 or "rate limit" in reply.text.lower() else None


class _Rest(ABC):
    _headers: ClassVar[dict[str, str]] = {}
    _page_size: ClassVar[dict[str, int]]
    _issues_only: ClassVar[dict[str, str]] = {}

    def __init__(self, settings: TrackerSettings, api: str, variables: tuple[str, ...]) -> None:
        self._settings, self.name = settings, f"{api}/repos/{settings.repo}"
        self._api, self.labels = api, settings.labels
        self._variables = (settings.token_env,) if settings.token_env else variables
        self._token = next(filter(None, map(os.environ.get, self._variables)), "").strip()
        if settings.token_file:
            self._token = read_text(Path(settings.token_file), "the token file").strip()
        secrets.register({"TOKEN": self._token})
        self._session = requests.Session()
        self._session.headers.update({"User-Agent": f"wheelhound/{__version__}", **self._headers})

    def forget_token(self) -> None:
        self._token = ""

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _request(self, method: str, path: str, body: object = None, **query: Any) -> requests.Response:
        """`path` starts at the repository, unless it starts with the API's own address."""
        url = path if path.startswith(self._api) else self.name + path
        if method != "GET" and not self._token:
            raise UsageError(
                f"Posting needs a token. Set {self._variables[0]}, or the tracker's `token-file`."
            )
        try:
            reply = retried(lambda: self._send(method, url, body, query))
        except Transient as error:
            raise _refusing(str(error)) from None
        status = reply.status_code
        if status >= 300:
            kind = _Missing if status in (404, 410, 422) else UsageError
            remedy = _REMEDIES.get(status, "Check the tracker's settings.")
            raise kind(f"{method} {url} gave HTTP {status}: {reply.text[:200].strip()} {remedy}")
        return reply

    def _send(self, method: str, url: str, body: object, query: dict[str, Any]) -> requests.Response:
        try:
            reply = self._session.request(
                method,
                url,
                params=query,
                json=body,
                auth=self._sign,
                timeout=60,
                allow_redirects=method == "GET",  # a redirected POST would become a GET, and seem to work
            )
        except requests.RequestException as error:
            raise MachineError(
                f"Cannot reach the tracker: {error}. Nothing is lost; try again later."
            ) from None
        if (wait := _wait_asked(reply)) is not None:
            raise Transient("its rate limit is used up", wait)
        if reply.status_code >= 500:
            problem = f"HTTP {reply.status_code}"
            raise Transient(problem) if method == "GET" else _refusing(problem)
        return reply

    @staticmethod
    def _read(reply: requests.Response) -> Any:
        try:
            return reply.json()
        except ValueError:
            raise UsageError(
                f"{reply.url} is not a tracker's API. Check the tracker's `kind` and `url`."
            ) from None

    def _pages(self, path: str, **query: Any) -> Iterator[Any]:
        """By page number, so that the token never follows a link to another host."""
        count = 0
        for page in range(1, 1000):
            reply = self._request("GET", path, page=page, **self._page_size, **query)
            items = self._read(reply)
            yield from items
            count += len(items)
            # Gitea gives some lists only their length, and no link.
            total = reply.headers.get("X-Total-Count", "")
            if "next" not in reply.links and not (items and total.isdigit() and count < int(total)):
                return

    @staticmethod
    def _issue(data: Any) -> Issue:
        labels = [label if isinstance(label, str) else label["name"] for label in data.get("labels") or ()]
        closed = data["state"] == "closed"
        body = data.get("body") or ""
        return Issue(
            data["number"],
            data["title"],
            body,
            closed,
            labels,
            data["html_url"],
            created=data.get("created_at") or "",
        )

    def issue(self, number: int) -> Issue | None:
        try:
            reply = self._request("GET", f"/issues/{number}")
        except _Missing:
            self._request("GET", "")  # a deleted issue, and not a repository that we may no longer see
            return None
        issue = self._issue(self._read(reply))
        if not reply.history:
            return issue
        # A renamed repository redirects too, and its issues are still ours.
        page = str(self._read(self._request("GET", ""))["html_url"])
        return replace(issue, moved=issue.url.lower() != f"{page}/issues/{number}".lower())

    def issues(self, since: str | None = None, label: str | None = None) -> list[Issue]:
        listed = self._pages(
            "/issues", state="open" if label else "all", since=since, labels=label, **self._issues_only
        )
        found = [self._issue(data) for data in listed if not data.get("pull_request")]
        # Gitea ignores a label that it does not know, and lists everything.
        return [issue for issue in found if label is None or label in issue.labels]

    def _labels(self) -> list[Any]:
        return self._settings.labels

    def create(self, title: str, body: str) -> Issue:
        return self._issue(
            self._read(
                self._request("POST", "/issues", {"title": title, "body": body, "labels": self._labels()})
            )
        )

    def edit(self, number: int, title: str, body: str) -> None:
        self._request("PATCH", f"/issues/{number}", {"title": title, "body": body})

    def set_closed(self, number: int, closed: bool) -> None:
        self._request("PATCH", f"/issues/{number}", {"state": "closed" if closed else "open"})

    def comments(self, number: int) -> list[Comment]:
        return [
            Comment(data["id"], data.get("body") or "", (data.get("user") or {}).get("login", ""))
            for data in self._pages(f"/issues/{number}/comments")
        ]

    @cached_property
    def _login(self) -> str | None:
        """Our account's name, if the token may ask for it."""
        try:
            return str(self._read(self._request("GET", f"{self._api}/user"))["login"])
        except UsageError:
            return None

    def comment(self, number: int, body: str, replacing: int | None = None) -> None:
        if replacing:
            self._request("PATCH", f"/issues/comments/{replacing}", {"body": body})
        else:
            self._request("POST", f"/issues/{number}/comments", {"body": body})

    @abstractmethod
    def _pulls(self, commit: str) -> list[Any]:
        """The PRs that hold a commit."""

    def people(self, commit: str) -> list[str]:
        # By commit and not by number: the tracker's repository may not be the code's.
        try:
            pulls = [pull for pull in self._pulls(commit) if pull.get("merged_at")][:1]
            reviews = [review for pull in pulls for review in self._pages(f"/pulls/{pull['number']}/reviews")]
        except WheelhoundError:  # a token for issues alone may not ask, and the issue matters more
            return []
        approvals = [review for review in reviews if review["state"] == "APPROVED"]
        logins = [item["user"]["login"] for item in pulls + approvals if item.get("user")]
        return [login for login in dict.fromkeys(logins) if not login.endswith("[bot]")][:_MOST_PEOPLE]


class GitHub(_Rest):
    _headers: ClassVar = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    _page_size: ClassVar = {"per_page": 100}

    def __init__(self, settings: TrackerSettings) -> None:
        url = (settings.url or "https://github.com").rstrip("/")
        if url in ("https://github.com", "https://api.github.com"):
            super().__init__(settings, "https://api.github.com", ("GH_TOKEN", "GITHUB_TOKEN"))
        else:
            variables = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
            super().__init__(settings, url.removesuffix("/api/v3") + "/api/v3", variables)

    def is_own(self, comment: Comment) -> bool:
        # The token of an app, such as that of Actions, may not ask who it is. No person's name ends like this.
        return comment.author == self._login if self._login else comment.author.endswith("[bot]")

    def _pulls(self, commit: str) -> list[Any]:
        return list(self._pages(f"/commits/{commit}/pulls"))


class Gitea(_Rest):
    _page_size: ClassVar = {"limit": 50}
    _issues_only: ClassVar = {"type": "issues"}

    def __init__(self, settings: TrackerSettings) -> None:
        api = (settings.url or "").rstrip("/").removesuffix("/api/v1") + "/api/v1"
        super().__init__(settings, api, ("GITEA_TOKEN", "FORGEJO_TOKEN"))

    def _labels(self) -> list[Any]:
        if not self.labels:
            return []
        found = list(self._pages("/labels"))
        if not set(self.labels) <= {label["name"] for label in found}:
            with suppress(UsageError):  # the owner is a person, or the token may not see the organisation
                owner = (self._settings.repo or "").partition("/")[0]
                found = [*self._pages(f"{self._api}/orgs/{owner}/labels"), *found]
        return list({label["name"]: label["id"] for label in found if label["name"] in self.labels}.values())

    def is_own(self, comment: Comment) -> bool:
        if self._login:
            return comment.author == self._login
        # A token for issues alone may not ask who it is, but it may ask what it has filed.
        query = {"created": "true", "state": "all", "limit": 1}
        filed = self._read(self._request("GET", f"{self._api}/repos/issues/search", **query))
        return any(issue["user"]["login"] == comment.author for issue in filed)

    def _pulls(self, commit: str) -> list[Any]:
        return [self._read(self._request("GET", f"/commits/{commit}/pull"))]
