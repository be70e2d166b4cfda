"""What Wheelhound needs of a tracker."""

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


@dataclass(frozen=True)
class Comment:
    id: int
    body: str


class Tracker(Protocol):
    name: str

    def issue(self, number: int) -> Issue | None: ...

    def issues(self, since: str | None = None, label: str | None = None) -> list[Issue]:
        """Open and closed issues changed since then, or the open ones that have the label. Never PRs."""

    def create(self, title: str, body: str) -> Issue: ...

    def edit(self, number: int, title: str, body: str) -> None: ...

    def set_closed(self, number: int, closed: bool) -> None: ...

    def comments(self, number: int) -> list[Comment]: ...

    def comment(self, number: int, body: str, replacing: int | None = None) -> None: ...

    def people(self, commit: str) -> list[str]:
        """The author and reviewers of the PR that merged a commit, if this tracker knows the commit."""


def marker(name: str) -> str:
    """An invisible first line, by which we know our own issue or comment again."""
    return f"<!-- wheelhound:{name} -->\n"


def comment_once(tracker: Tracker, number: int, name: str, body: str) -> None:
    """Post a comment, or update the one that already has this name."""
    body = marker(name) + body[:MAX_BODY]
    earlier = next((c for c in tracker.comments(number) if c.body.startswith(marker(name).strip())), None)
    if earlier is None or earlier.body.strip() != body.strip():
        tracker.comment(number, body, earlier.id if earlier else None)
