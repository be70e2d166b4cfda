"""Where a folder on this machine was cloned from."""

import re
import shutil
from pathlib import Path

from wheelhound._core.config import is_url
from wheelhound._core.results import Source
from wheelhound._core.secrets import without_login

_CODE = ("*.py", "*.sh", "Makefile")


def _public(remote: str) -> str | None:
    """Return a remote's address for someone who has neither our login nor our SSH key."""
    if by_ssh := re.fullmatch(r"(?:ssh://)?\w+@([^:/]+)(?::\d+/|[:/])(.+)", remote):
        return f"https://{by_ssh[1]}/{by_ssh[2]}"
    return without_login(remote) if is_url(remote) and not remote.startswith("file:") else None


def _ask(folder: str, *arguments: str) -> str:
    if not (shutil.which("git") and Path(folder).is_dir()):
        return ""
    from git import Git

    git = Git(folder)
    git.update_environment(GIT_OPTIONAL_LOCKS="0")
    return str(git.execute(["git", *arguments], with_exceptions=False))


def clone_url(repo: str) -> str | None:
    """Return where anyone can clone a repository from, given its URL or a folder of a checkout."""
    if is_url(repo):
        return _public(repo)
    remotes = _ask(repo, "config", "--get-regexp", r"^remote\..*\.url$").splitlines()
    urls = dict(line.partition(" ")[::2] for line in remotes)
    return _public(urls.get("remote.origin.url") or next(iter(urls.values()), ""))


def source_of(folder: str) -> Source | None:
    """Return the checkout that holds a suite's folder, if one does."""
    root = next((top for top in (Path(folder), *Path(folder).parents) if (top / ".git").exists()), None)
    if not root or not (commit := _ask(folder, "rev-parse", "--verify", "--quiet", "HEAD")):
        return None
    is_pushed = _ask(folder, "for-each-ref", "--count=1", "--contains", commit, "refs/remotes", "refs/tags")
    is_published = bool(is_pushed) and not _ask(folder, "status", "--porcelain", "--", *_CODE)
    return Source(url=clone_url(folder), commit=commit, root=str(root), is_published=is_published)
