"""A private checkout that moves from commit to commit. The user's own is only read."""

import os
import re
import shutil
import time
from pathlib import Path

from git import Git, GitCommandError

from wheelhound._core.errors import MachineError
from wheelhound._core.home import remove_tree
from wheelhound._core.model import Checkout, Parts
from wheelhound._core.text import tail
from wheelhound.builds.git import Repository
from wheelhound.builds.mixing import spliced


class Worktree:
    """After each `switch` it holds what a new clone would, so nothing that one build made reaches the next."""

    def __init__(self, repository: Repository, path: Path) -> None:
        self.path, self._repository, self._git = path, repository, Git(path)
        self._git.update_environment(GIT_TERMINAL_PROMPT="0")
        self._submodules: list[str] = []
        self._unreachable: dict[tuple[str, str], str] = {}  # by path and commit, the reason

    def switch(self, checkout: Checkout) -> dict[str, str]:
        """Check out a commit, or copy the working tree. Return the parts that could not be had, and why."""
        commit = checkout.commit or self._repository.resolve("HEAD")
        self._repository.fetch_files(commit)  # a blobless clone cannot lend what it lacks
        try:
            if not self.path.exists():
                # A shared clone has the tags that setuptools-scm needs, and leaves no trace in the original.
                Git().clone("--quiet", "--shared", "--no-checkout", "--", checkout.repo, str(self.path))
                # Relative URLs of submodules start here.
                self._git.config("remote.origin.url", self._repository.upstream or checkout.repo)
            for path in self._submodules:
                remove_tree(self.path / path)
            absent = self._leave_out_absent_files(commit)
            self._git.checkout("--quiet", "--force", "--detach", commit)
            self._git.clean("-ffdxq")
            lacking = absent | {f"submodule {p}": why for p, why in self._add_submodules(checkout).items()}
            if checkout.commit is None:
                self._copy_changes(checkout.repo)
            if checkout.taken:
                self._take(*checkout.taken)
            self._even_out_times()
        except GitCommandError as error:
            raise MachineError(f"Cannot check out {commit} to build it: {error.stderr.strip()}") from None
        return lacking

    def files(self) -> list[str]:
        """Return the paths of the sources, less those of submodules."""
        return list(filter(None, self._git.ls_files("-z", "--cached", "--others").split("\0")))

    def _leave_out_absent_files(self, commit: str) -> dict[str, str]:
        absent = self._repository.lacking_files(commit)
        for path in absent:
            if path.endswith(".py"):  # a wheel would build without it, and fail for that reason
                raise MachineError(f"{self._repository.path} lacks {path} of {commit[:10]}. Clone it anew.")
        patterns = ["/*", *("!/" + re.sub(r"([^\w/.-])", r"\\\1", path) for path in absent)]
        (self.path / ".git/info").mkdir(exist_ok=True)
        (self.path / ".git/info/sparse-checkout").write_text("\n".join(patterns) + "\n", encoding="utf-8")
        if absent:
            self._git.config("core.sparseCheckout", "true")
        return {f"file {path}": "the repository lacks its content" for path in absent}

    def _add_submodules(self, checkout: Checkout) -> dict[str, str]:
        git, self._submodules, lacking = self._git, [], {}
        links = (line.partition("\t") for line in git.ls_files("-z", "--stage").split("\0"))
        pinned = {path: stage.split()[1] for stage, _, path in links if stage.startswith("160000")}
        listing = git.config("-z", "-f", ".gitmodules", "--get-regexp", r"\.path$", with_exceptions=False)
        for key, _, path in (entry.partition("\n") for entry in listing.split("\0")):
            if path not in pinned:
                continue
            self._submodules.append(path)
            if reason := self._unreachable.get((path, pinned[path])) or self._update(checkout, key, path):
                lacking[path] = self._unreachable[path, pinned[path]] = reason
                remove_tree(self.path / path)
                (self.path / path).mkdir(parents=True)
        if checkout.submodule:
            path, commit = checkout.submodule
            if path in lacking:
                raise MachineError(f"Cannot get the submodule {path}: {lacking[path]}")
            Git(self.path / path).checkout("--quiet", "--detach", commit)
        return lacking

    def _update(self, checkout: Checkout, key: str, path: str) -> str | None:
        """Check out one submodule, from the user's copy if that has its commit. Return why that failed, if it did."""
        git, local = self._git, Path(checkout.repo, path)
        update = ["submodule", "update", "--quiet", "--init", "--force", "--recursive", "--", path]
        for is_local in (True, False) if (local / ".git").exists() else (False,):
            git.submodule("--quiet", "sync", "--", path, with_exceptions=False)
            url = key.removesuffix(".path") + ".url"
            git.config(*((url, str(local)) if is_local else ("--unset", url)), with_exceptions=False)
            trust = ["-c", "protocol.file.allow=always"] if is_local else []
            status, _, error = git.execute(
                ["git", *trust, *update], with_extended_output=True, with_exceptions=False
            )
            if not status:
                return None
        return tail(error, 1) or "git failed"

    def _copy_changes(self, origin: str) -> None:
        theirs = Git(origin)
        theirs.update_environment(GIT_OPTIONAL_LOCKS="0")
        for name in theirs.diff("-z", "--name-only", "--no-renames", "--diff-filter=D", "HEAD").split("\0"):
            if name:
                (self.path / name).unlink(missing_ok=True)
        for name in theirs.ls_files("-z", "--cached", "--others", "--exclude-standard").split("\0"):
            source, copy = Path(origin, name), self.path / name
            if source.is_file():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.unlink(missing_ok=True)
                shutil.copy2(source, copy, follow_symlinks=False)

    def _take(self, commit: str, parts: Parts) -> None:
        """Put these parts of another commit in the place of the checkout's own."""
        theirs = self._repository.contents(commit, parts)
        for name, spans in parts.items():
            path = self.path / name
            if name in theirs:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(spliced(path.read_bytes(), theirs[name], spans) if spans else theirs[name])
            else:
                path.unlink(missing_ok=True)

    def _even_out_times(self) -> None:
        """Give all files one time, so that what `make` regenerates does not depend on the commit before."""
        moment = int(time.time()) - 2  # compiler caches pass over files that may still be being written
        for name in self.files():
            if os.path.lexists(self.path / name):
                os.utime(self.path / name, (moment, moment), follow_symlinks=False)
        self._git.update_index("-q", "--refresh", with_exceptions=False)
