"""Whom to mention for a culprit: its author, and the owners of what it changed."""

import re

from pathspec import GitIgnoreSpec

from wheelhound._core.model import Commit
from wheelhound.builds.git import Repository

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_MOST_OWNERS = 5


def _matches(pattern: str, paths: list[str]) -> set[str]:
    # As in .gitignore, except that `docs/*` does not reach into the folders of `docs`.
    lines = [pattern, f"!{pattern}/**"] if pattern.endswith("/*") else [pattern]
    try:
        return set(GitIgnoreSpec.from_lines(lines).match_files(paths))
    except ValueError:  # GitHub skips a line that is not valid
        return set()


def owners(codeowners: str, paths: list[str]) -> list[str]:
    """Return the accounts and teams that own these paths. The last rule that matches a path decides."""
    by_path: dict[str, list[str]] = {path: [] for path in paths}
    for line in codeowners.splitlines():
        if words := line.partition("#")[0].split():
            by_path |= dict.fromkeys(_matches(words[0], paths), words[1:])
    found = dict.fromkeys(name for names in by_path.values() for name in names)
    return [name[1:] for name in found if re.fullmatch(r"@[\w./-]+", name)][:_MOST_OWNERS]


def people(repository: Repository, culprit: Commit, parent: str) -> list[str]:
    """Return the culprit's author, where the address tells the account, and the owners of its paths."""
    author = re.findall(r"^(?:\d+\+)?([\w-]+)@users\.noreply\.github\.com$", culprit.email)
    codeowners = next(filter(None, (repository.read(culprit.commit, place) for place in _PLACES)), None)
    if not codeowners:
        return author
    return author + owners(
        codeowners, repository.changed_paths(parent, culprit.commit).get(culprit.commit, [])
    )
