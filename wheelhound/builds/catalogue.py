"""From REFs to builds: releases in an index, or commits in a repository."""

from datetime import datetime
from functools import cached_property
from pathlib import Path

from wheelhound._core.config import Environment
from wheelhound._core.errors import UsageError
from wheelhound._core.home import Home
from wheelhound._core.model import Build, Checkout
from wheelhound._core.secrets import without_login
from wheelhound.builds import index
from wheelhound.builds.commits import Commits
from wheelhound.builds.git import Repository
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.nightlies import Nightlies
from wheelhound.builds.releases import Releases
from wheelhound.builds.timeline import Timeline
from wheelhound.builds.wheel import Wheels


class Catalogue:
    """All the builds that one environment offers."""

    def __init__(self, source: Environment, python: Interpreter, home: Home, wheels: Wheels) -> None:
        self._source, self._python, self._home, self._wheels = source, python, home, wheels
        self.releases = Releases(source, python)
        self._published = Nightlies(
            self.releases, wheels, lambda: self.commits.repository if self.commits else None
        )
        self.has_commit_builds = bool(source.wheel_url or source.build)
        self.builds_from_source = source.build
        if self.has_commit_builds and not source.repo:
            raise UsageError("--wheel-url and --build need the history too. Add --repo PATH_OR_URL.")
        if source.wheel_url:
            index.Template(source.wheel_url, python)  # a bad one is refused before any run

    @cached_property
    def commits(self) -> Commits | None:
        """The repository's commits, if one is given. A URL is fetched on first use."""
        if not self._source.repo:
            return None
        repository = self.repository_at(self._source.repo, self._source.branch)
        return Commits(repository, self._source, self._python, self.releases, self._wheels)

    def repository_at(self, location: str, branch: str | None = None) -> Repository:
        return Repository(location, self._home, branch)

    def _source_of(self, *refs: str | None) -> Nightlies | Commits:
        given = [ref for ref in refs if ref]
        if not self.has_commit_builds or (given and all(map(self.releases.has, given))):
            return self._published
        return self.commits or self._published

    def build(self, ref: str | None) -> Build:
        """Return one build, or the newest. A REF may also be a wheel, or `.` for the working tree."""
        if ref and index.is_wheel_file(ref):
            return Build(ref=without_login(ref), wheel=ref if "://" in ref else str(Path(ref).absolute()))
        if ref == ".":
            tree = self.commits.repository if self.commits else self.repository_at(".")
            return Build(ref="working tree", checkout=Checkout(repo=str(tree.path.absolute()), commit=None))
        if ref and ref.endswith(".whl"):
            raise UsageError(f"There is no file {ref}. Check the path.")
        return self._source_of(ref).build(ref)

    def time_of(self, ref: str) -> datetime | None:
        """Return when a release was published, for any Python, or when a commit was made."""
        if self._source.package and (published := self.releases.time_of(ref)):
            return published
        commit = self.commits and self.commits.repository.find(ref, self._source.package)
        return self.commits.repository.time(commit) if self.commits and commit else None

    def timeline(self, good: str | None, bad: str | None) -> Timeline:
        """Return the releases between two REFs if both are releases, and else the commits."""
        return self._source_of(good, bad).timeline(good, bad)
