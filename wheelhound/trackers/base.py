"""What Wheelhound needs of a tracker."""

import re
from dataclasses import dataclass
from typing import Protocol

# GitHub refuses a title over 256 characters (Gitea, 255), and a body over 65,536. A marker needs room too.
MAX_TITLE, MAX_BODY = 255, 65_000


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    closed: bool
    labels: list[str]
    url: str
    moved: bool = False  # it was transferred, so its number is another repository's
    created: str = ""  # ISO time


@dataclass(frozen=True)
class Comment:
    id: int
    body: str
    author: str = ""


class Tracker(Protocol):
    name: str
    labels: list[str]  # those that a new issue should get

    def issue(self, number: int) -> Issue | None: ...

    def issues(self, since: str | None = None, label: str | None = None) -> list[Issue]:
        """Open and closed issues changed since then, or the open ones that have the label. Never PRs."""

    def create(self, title: str, body: str) -> Issue: ...

    def edit(self, number: int, title: str, body: str) -> None: ...

    def set_closed(self, number: int, closed: bool) -> None: ...

    def comments(self, number: int) -> list[Comment]: ...

    def is_own(self, comment: Comment) -> bool:
        """Whether our account wrote it."""

    def comment(self, number: int, body: str, replacing: int | None = None) -> None: ...

    def people(self, commit: str) -> list[str]:
        """The author and reviewers of the PR that merged a commit, if this tracker knows the commit."""


def marker(name: str) -> str:
    """An invisible first line, by which we know our own issue or comment again."""
    return f"<!-- wheelhound:{name} -->\n"


def name_in(body: str) -> str | None:
    """Return the name in the marker that a text starts with."""
    found = re.match(r"<!-- wheelhound:(\S+) -->", body)
    return found[1] if found else None


def comment_once(tracker: Tracker, number: int, name: str, body: str) -> None:
    """Post a comment, or update our own that already has this name."""
    body = marker(name) + body[:MAX_BODY]
    marked = (c for c in tracker.comments(number) if c.body.startswith(marker(name).strip()))
    earlier = next(filter(tracker.is_own, marked), None)
    if earlier is None or earlier.body.strip() != body.strip():
        tracker.comment(number, body, earlier.id if earlier else None)
