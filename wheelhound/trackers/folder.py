"""A tracker that needs no account: `7.md` is an issue, and `7.comment-1.md` a comment on it."""

import re
from pathlib import Path

from wheelhound._core.home import mark_as_output, write_whole
from wheelhound._core.text import read_text
from wheelhound.trackers.base import Comment, Issue

_HEADER = re.compile(r"\A\s*---\n(.*?)\n---\n+", re.DOTALL)


class Folder:
    def __init__(self, path: Path) -> None:
        self._path, self.name = path, str(path)
        self.labels: list[str] = []

    def _numbers(self, pattern: str) -> list[int]:
        names = (re.fullmatch(pattern, file.name) for file in self._path.glob("*.md"))
        return sorted(int(name[1]) for name in names if name)

    def issue(self, number: int) -> Issue | None:
        path = self._path / f"{number}.md"
        if not path.exists():
            return None
        text = read_text(path, "the issue")
        header = _HEADER.match(text)
        fields = dict(re.findall(r"(?m)^(\w+) *[:：] *(.*)$", header[1] if header else ""))
        closed, labels = (
            fields.get("state", "").strip().lower() == "closed",
            re.findall(r"[^,\s]+", fields.get("labels", "")),
        )
        return Issue(
            number, fields.get("title", ""), text[header.end() if header else 0 :], closed, labels, str(path)
        )

    def issues(self, since: str | None = None, label: str | None = None) -> list[Issue]:
        found = filter(None, map(self.issue, self._numbers(r"(\d+)\.md")))
        return [issue for issue in found if label is None or (label in issue.labels and not issue.closed)]

    def _write(self, number: int, title: str, body: str, closed: bool, labels: list[str]) -> None:
        mark_as_output(self._path)
        state = "closed" if closed else "open"
        header = f"title: {' '.join(title.split())}\nstate: {state}\nlabels: {', '.join(labels)}"
        write_whole(self._path / f"{number}.md", f"---\n{header}\n---\n\n{body}")

    def create(self, title: str, body: str) -> Issue:
        number = max(self._numbers(r"(\d+)\..*"), default=0) + 1
        self._write(number, title, body, False, [])
        return Issue(number, title, body, False, [], str(self._path / f"{number}.md"))

    def edit(self, number: int, title: str, body: str) -> None:
        if issue := self.issue(number):
            self._write(number, title, body, issue.closed, issue.labels)

    def set_closed(self, number: int, closed: bool) -> None:
        if issue := self.issue(number):
            self._write(number, issue.title, issue.body, closed, issue.labels)

    def comments(self, number: int) -> list[Comment]:
        ids = self._numbers(rf"{number}\.comment-(\d+)\.md")
        return [Comment(i, read_text(self._path / f"{number}.comment-{i}.md", "the comment")) for i in ids]

    def is_own(self, comment: Comment) -> bool:
        return True

    def comment(self, number: int, body: str, replacing: int | None = None) -> None:
        mark_as_output(self._path)
        place = replacing or max((comment.id for comment in self.comments(number)), default=0) + 1
        write_whole(self._path / f"{number}.comment-{place}.md", body)

    def people(self, commit: str) -> list[str]:
        return []
