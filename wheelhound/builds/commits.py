"""A repository's commits, as builds."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from wheelhound._core import notes
from wheelhound._core.config import Environment
from wheelhound._core.errors import NoBuild, UsageError
from wheelhound._core.model import Build, Checkout
from wheelhound.builds import index
from wheelhound.builds.git import Entry, Repository
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.origins import Origins, on_the_branch
from wheelhound.builds.releases import Releases
from wheelhound.builds.tags import as_version
from wheelhound.builds.timeline import CommitTimeline, Point
from wheelhound.builds.wheel import Wheels

_MOST_STEPS_TO_A_WHEEL = 300
_STEPS_TO_A_BUILD = (0, 1, 4, 16, 64)  # each is a try to build, so they are few


class Commits:
    """One repository's, in one environment."""

    def __init__(
        self,
        repository: Repository,
        source: Environment,
        python: Interpreter,
        releases: Releases,
        wheels: Wheels,
    ) -> None:
        self.repository, self._source, self._releases, self._wheels = repository, source, releases, wheels
        self._template = index.Template(source.wheel_url, python) if source.wheel_url else None
        self.origins = Origins(repository, wheels, will_be_tested=bool(source.build or source.wheel_url))

    def of_release(self, release: Build) -> str | None:
        """Return the commit of a build: its own, or the one that a release's files show."""
        if release.commit == release.ref:
            return release.commit
        if self._releases.has(release.ref):
            origin = self.origins.of(self._releases.build(release.ref))
            return origin.latest if origin else None
        return on_the_branch(self.repository, release.commit)

    def _build(self, sha: str, tools_of: str | None = None) -> Build:
        checkout = Checkout(repo=str(self.repository.path), commit=sha, tools_of=tools_of)
        wheel = self._template.fill(sha) if self._template else None
        return Build(ref=sha, commit=sha, wheel=wheel, checkout=checkout if self._source.build else None)

    def _resolve(self, ref: str | None) -> str:
        # A bare version means the release, whatever a tag of that name says.
        is_named_in_git = ref and not ref[0].isdigit() and self.repository.find(ref, self._source.package)
        if ref and not is_named_in_git and self._releases.has(ref):
            ref = self.of_release(self._releases.build(ref)) or ref
        return self.repository.resolve(ref, self._source.package)

    def build(self, ref: str | None) -> Build:
        """Return the build of a revision, a release's version or a date. No ref means the newest that exists."""
        if ref is None:
            return self.with_newest_wheel(self.timeline(None, None)).points[-1].build
        return self._build(self._resolve(ref))

    def timeline(self, good: str | None, bad: str | None) -> CommitTimeline:
        """Return the commits from one end to the other. Without `good`, all that came before `bad`."""
        good_sha, bad_sha = good and self._resolve(good), self._resolve(bad)
        if good_sha == bad_sha:
            raise UsageError(
                f"--good and --bad are the same commit, {bad_sha[:10]}. Give two different ones."
            )
        if good and good_sha and self._is_newer(good, good_sha, bad, bad_sha):
            return self.between(bad_sha, good_sha, fix=True)
        return self.between(good_sha, bad_sha)

    def _is_newer(self, good: str, good_sha: str, bad: str | None, bad_sha: str) -> bool:
        is_ancestor = self.repository.is_ancestor
        if (base := self.repository.merge_base(good_sha, bad_sha)) in (good_sha, bad_sha):
            return base == bad_sha
        # On two branches. Dates mislead here, because release branches get backports for months.
        versions = [as_version(ref) for ref in (good, bad) if ref and "." in ref]
        if len(versions) == 2 and versions[0] and versions[1]:
            return versions[0] > versions[1]
        trunk = self._source.branch and self.repository.resolve(None)
        return bool(trunk and is_ancestor(good_sha, trunk) and not is_ancestor(bad_sha, trunk))

    def between(
        self, older: str | None, newer: str, fix: bool = False, tools_of: str | None = None
    ) -> CommitTimeline:
        """Return the first parents up to `newer`, from where its history and that of `older` part.

        Where they are built from source, it is with the build tools of the time `tools_of`.
        """
        entries = tuple(self.repository.chain(older, newer))
        points = tuple(Point(self._build(entry.sha, tools_of)) for entry in entries)
        timeline = CommitTimeline(points=points, fix=fix, entries=entries, repository=self.repository)
        if older and entries[0].sha != older:
            return timeline.noting(notes.merge_base(older[:10], entries[0].sha[:10]))
        return timeline

    def in_submodule(
        self, commit: str, path: str, module: Repository, entries: list[Entry], fix: bool
    ) -> CommitTimeline:
        """Return builds of one commit, with the submodule at `path` moved through these entries."""

        def point(sha: str) -> Point:
            checkout = Checkout(repo=str(self.repository.path), commit=commit, submodule=(path, sha))
            return Point(Build(ref=sha, commit=sha, checkout=checkout))

        points = tuple(point(entry.sha) for entry in entries)
        return CommitTimeline(points=points, fix=fix, entries=tuple(entries), repository=module)

    def can_have(self, build: Build) -> bool:
        """Tell whether a build's wheel exists, or can be made. That makes it."""
        try:
            self._wheels.outline(build)
        except NoBuild:
            return False
        return True

    def require_alike(self, one: Build, other: Build) -> bool:
        """Tell whether two builds state the same requirements."""
        return sorted(self._wheels.outline(one).requires) == sorted(self._wheels.outline(other).requires)

    def stand_in(self, own: Build, near: Build) -> Build | None:
        """Return what can take the place of a commit's own build without building, from the wheel of one `near` it."""
        if own.wheel:
            with suppress(NoBuild):
                self._wheels.recorded_commit(own)
                return None  # a server has it
        base = near.over or near
        is_its_release = base.commit == own.commit and not base.checkout
        build = base.but(ref=own.ref) if is_its_release else own.but(wheel=None, over=base)
        return build if self.can_have(build) else None

    def with_newest_wheel(
        self, timeline: CommitTimeline, stand_ins: Mapping[str, Build] = {}
    ) -> CommitTimeline:
        """Move the newer end back to the nearest build that exists. A release may stand in for its commit."""
        timeline, stop = self._first_wheel(timeline, range(len(timeline.points) - 1, -1, -1), stand_ins)
        return timeline.part(0, stop + 1)

    def with_wheels_at_ends(
        self, timeline: CommitTimeline, stand_ins: Mapping[str, Build] = {}
    ) -> CommitTimeline:
        """Move both ends inward in that way."""
        timeline = self.with_newest_wheel(timeline, stand_ins)
        timeline, start = self._first_wheel(timeline, range(len(timeline.points) - 1), stand_ins)
        return timeline.part(start, len(timeline.points))

    def _first_wheel(
        self, timeline: CommitTimeline, positions: range, stand_ins: Mapping[str, Build]
    ) -> tuple[CommitTimeline, int]:
        reasons, points = [], list(timeline.points)
        for position in self._tries(positions):
            build = points[position].build
            for candidate in filter(None, (build, stand_ins.get(build.ref))):
                try:
                    self._wheels.outline(candidate)
                except NoBuild as error:
                    reasons.append(f"{build.name}: {error}")
                    continue
                if position != positions[0]:
                    timeline = timeline.noting(notes.end_moved(reasons[0], build.name))
                points[position] = replace(points[position], build=candidate)
                return replace(timeline, points=tuple(points)), position
        why = reasons[0] if reasons else "it holds one build"
        flags = "--builder, --subdirectory, --env" if self._source.build else "--wheel-url"
        raise NoBuild(f"The range has no two builds to compare. Check the REFs, {flags} and --python.\n{why}")

    def _tries(self, positions: range) -> Sequence[int]:
        if not self._source.build:
            return positions[:_MOST_STEPS_TO_A_WHEEL]
        return [positions[step] for step in _STEPS_TO_A_BUILD if step < len(positions)]
