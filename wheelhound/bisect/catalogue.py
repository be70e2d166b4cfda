"""From REFs to builds: releases in an index, or commits in a repository."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

from packaging.version import InvalidVersion, Version

from wheelhound._core.errors import NoBuild, UsageError
from wheelhound._core.model import Build, Checkout
from wheelhound._core.results import Note, note
from wheelhound.bisect.history import Entry, Repository, parse_date
from wheelhound.runners.workspace import Workspace
from wheelhound.wheels import index

_MOST_STEPS_TO_A_WHEEL = 300


@dataclass
class Timeline:
    builds: list[Build]  # oldest first
    fix: bool = False  # the good end is the newer one
    entries: list[Entry] = field(default_factory=list)  # one per build, for commits
    notes: list[Note] = field(default_factory=list)

    def part(self, start: int, stop: int) -> "Timeline":
        return Timeline(self.builds[start:stop], self.fix, self.entries[start:stop], self.notes)

    @property
    def good_first(self) -> list[Build]:
        return self.builds[::-1] if self.fix else self.builds


def as_version(ref: str) -> Version | None:
    try:
        return Version(ref)
    except InvalidVersion:
        return None


class Catalogue:
    def __init__(self, workspace: Workspace, environment: str) -> None:
        self._workspace, self._lab = workspace, workspace.lab(environment)
        self._source = workspace.config.environments[environment]
        self._python = self._lab.python()
        self.has_commit_builds = bool(self._source.wheel_url or self._source.build)
        if self.has_commit_builds and not self._source.repo:
            raise UsageError("--wheel-url and --build need the history too. Add --repo PATH_OR_URL.")
        self._template = (
            index.Template(self._source.wheel_url, self._python) if self._source.wheel_url else None
        )

    @cached_property
    def repository(self) -> Repository | None:
        source = self._source
        return Repository(source.repo, self._workspace.home, source.branch) if source.repo else None

    @cached_property
    def _index(self) -> list[index.Release]:
        if not self._source.package:
            raise UsageError(
                "No builds are given. Use --package NAME for releases, --repo with --wheel-url or --build "
                "for commits, or --preset."
            )
        return index.releases(self._source.package, self._source.index_url, self._python)

    def releases(self, pre: bool = False) -> list[Build]:
        """Those that a user would get without naming them, oldest first."""
        usable = [r for r in self._index if r.build.wheel and not r.yanked]
        final = [r for r in usable if pre or self._source.pre or not r.version.is_prerelease]
        return [release.build for release in final or usable]

    def release(self, ref: str | None) -> Build:
        """No ref means the newest."""
        listed = self.releases()
        if ref is None and listed:
            return listed[-1]
        if ref and (moment := parse_date(ref)):
            if dated := [b for b in listed if b.released and datetime.fromisoformat(b.released) <= moment]:
                return dated[-1]
        elif ref and (wanted := as_version(ref)):
            exact = [r for r in self._index if r.version == wanted]
            for release in exact or [r for r in self._index if Version(r.version.public) == wanted][-1:]:
                if release.build.wheel:
                    return release.build
                raise UsageError(
                    f"{ref} has no wheel for Python {self._python.short} here. Try another --python."
                )
        raise UsageError(
            f"{self._source.package} has no release {ref} with a wheel. The newest are "
            f"{', '.join(build.ref for build in listed[-12:])}. For commits, add --repo with --wheel-url or --build."
        )

    def are_releases(self, *refs: str | None) -> bool:
        if not self.has_commit_builds:
            return True
        given = [ref for ref in refs if ref]
        # A hash may be all digits, so a version needs a dot.
        if self._source.package and given and all("." in ref and as_version(ref) for ref in given):
            with suppress(UsageError):
                return all(self.release(ref) for ref in given)
        return False

    def commit_of(self, release: Build) -> str | None:
        """The wheel's recorded commit, else the tag's."""
        assert self.repository
        recorded = release.commit and self.repository.find(release.commit)
        return recorded or self.repository.tag(release.ref, self._source.package)

    def commit_build(self, sha: str) -> Build:
        assert self.repository
        checkout = Checkout(repo=str(self.repository.path), commit=sha) if self._source.build else None
        return Build(
            ref=sha, commit=sha, wheel=self._template.fill(sha) if self._template else None, checkout=checkout
        )

    def _commit(self, ref: str | None) -> str:
        assert self.repository
        if ref and not self.repository.find(ref, self._source.package) and self.are_releases(ref):
            ref = self._lab.outline(self.release(ref)).commit or ref
        return self.repository.resolve(ref, self._source.package)

    def build(self, ref: str | None) -> Build:
        """One build. A REF may also be a wheel, or `.` for the working tree."""
        if ref and index.is_wheel_file(ref):
            return Build(ref=ref, wheel=ref if "://" in ref else str(Path(ref).absolute()))
        if ref == ".":
            tree = self.repository or Repository(".", self._workspace.home)
            return Build(ref="working tree", checkout=Checkout(repo=str(tree.path.absolute()), commit=None))
        if ref and ref.endswith(".whl"):
            raise UsageError(f"There is no file {ref}. Check the path.")
        if self.are_releases(ref):
            return self.release(ref)
        if ref is None:
            return self.with_wheels_at_ends(self.timeline(None, None), start=False).builds[-1]
        return self.commit_build(self._commit(ref))

    def timeline(self, good: str | None, bad: str | None) -> Timeline:
        """Without `good`, all that came before `bad`."""
        if self.are_releases(good, bad):
            return self._release_timeline(good, bad)
        assert self.repository
        good_sha, bad_sha = good and self._commit(good), self._commit(bad)
        if good_sha == bad_sha:
            raise UsageError(
                f"--good and --bad are the same commit, {bad_sha[:10]}. Give two different ones."
            )
        if good and good_sha and self._is_newer(good, good_sha, bad, bad_sha):
            return self.commit_timeline(bad_sha, good_sha, fix=True)
        return self.commit_timeline(good_sha, bad_sha)

    def _is_newer(self, good: str, good_sha: str, bad: str | None, bad_sha: str) -> bool:
        assert self.repository
        is_ancestor = self.repository.is_ancestor
        if (base := self.repository.merge_base(good_sha, bad_sha)) in (good_sha, bad_sha):
            return base == bad_sha
        # On two branches. Dates mislead here, because release branches get backports for months.
        versions = [as_version(ref) for ref in (good, bad) if ref and "." in ref]
        if len(versions) == 2 and versions[0] and versions[1]:
            return versions[0] > versions[1]
        trunk = self._source.branch and self.repository.resolve(None)
        return bool(trunk and is_ancestor(good_sha, trunk) and not is_ancestor(bad_sha, trunk))

    def commit_timeline(self, older: str | None, newer: str, fix: bool = False) -> Timeline:
        assert self.repository
        entries = self.repository.chain(older, newer)
        moved = older and entries[0].sha != older
        notes = [note("merge_base", ref=older[:10], base=entries[0].sha[:10])] if older and moved else []
        return Timeline([self.commit_build(entry.sha) for entry in entries], fix, entries, notes)

    def _release_timeline(self, good: str | None, bad: str | None) -> Timeline:
        ends = [self.release(bad), *([self.release(good)] if good else [])]
        if good and ends[0] == ends[1]:
            raise UsageError(
                f"--good and --bad are the same release, {ends[0].ref}. Give two different ones."
            )
        versions = [Version(end.ref) for end in ends]
        between = [
            build
            for build in self.releases(pre=any(version.is_prerelease for version in versions))
            if Version(build.ref) < max(versions) and (not good or Version(build.ref) > min(versions))
        ]
        builds = sorted(between + ends, key=lambda build: Version(build.ref))
        return Timeline(builds, fix=bool(good) and versions[1] > versions[0])

    def with_wheels_at_ends(
        self, timeline: Timeline, stand_ins: dict[str | None, Build] | None = None, start: bool = True
    ) -> Timeline:
        """Move each end inward to the nearest build that exists. A release may stand in for its commit."""

        def first(positions: range) -> int:
            reasons = []
            for position in positions[:_MOST_STEPS_TO_A_WHEEL]:
                build = timeline.builds[position]
                for candidate in filter(None, (build, (stand_ins or {}).get(build.commit))):
                    try:
                        self._lab.outline(candidate)
                    except NoBuild as error:
                        reasons.append(f"{build.name}: {error}")
                        continue
                    if position != positions[0]:
                        timeline.notes.append(note("end_moved", reason=reasons[0], used=build.name))
                    timeline.builds[position] = candidate
                    return position
            why = reasons[0] if reasons else "it holds one build"
            raise NoBuild(
                f"The range has no two builds to compare ({why}). Check the REFs, --wheel-url and --python."
            )

        count = len(timeline.builds)
        stop = first(range(count - 1, -1, -1))
        return timeline.part(first(range(stop)) if start else 0, stop + 1)
