"""Whom to mention for a culprit: its author, and the owners of what it changed."""

import re

from wheelhound._core.model import Commit
from wheelhound.bisect.history import Repository

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_MOST_OWNERS = 5


def _matches(pattern: str, path: str) -> bool:
    anchored = "/" in pattern.rstrip("/")
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", re.sub(r"\*{3,}", "**", pattern.strip("/")))
    body = "".join(wildcards.get(part) or re.escape(part) for part in parts)
    below = "/.*" if pattern.endswith("/") else "" if pattern.endswith("/*") else "(?:/.*)?"
    return bool(re.fullmatch(("" if anchored else "(?:.*/)?") + body + below, path))


def owners(codeowners: str, paths: list[str]) -> list[str]:
    """The last rule that matches a path decides."""
    rules = [words for line in codeowners.splitlines() if (words := line.partition("#")[0].split())]
    found: list[str] = []
    for path in paths:
        found += next((rule[1:] for rule in reversed(rules) if _matches(rule[0], path)), [])
    return [name[1:] for name in dict.fromkeys(found) if re.fullmatch(r"@[\w./-]+", name)][:_MOST_OWNERS]


def people(repository: Repository, culprit: Commit, parent: str) -> list[str]:
    author = re.findall(r"^(?:\d+\+)?([\w-]+)@users\.noreply\.github\.com$", culprit.email)
    codeowners = next(filter(None, (repository.read(culprit.commit, place) for place in _PLACES)), None)
    if not codeowners:
        return author
    return author + owners(
        codeowners, repository.changed_paths(parent, culprit.commit).get(culprit.commit, [])
    )
