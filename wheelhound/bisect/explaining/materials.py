"""What can be mixed: the files of a finding's two wheels, or those of its two commits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from wheelhound._core.model import Build, Checkout, Mix, Parts
from wheelhound._core.text import digest
from wheelhound.bisect.explaining.subject import Subject
from wheelhound.builds.git import Repository
from wheelhound.builds.placement import Placement, python_files
from wheelhound.builds.wheel import differing_files


class Material(Protocol):
    def paths(self) -> list[str]:
        """Return the files that differ."""

    def texts(self, build: Build, paths: Sequence[str]) -> dict[str, str]:
        """Return the text of those of these files that a build has."""

    def mixed(self, base: Build, parts: Parts) -> Build:
        """Return a build with these parts of the sound one."""

    def name(self, path: str) -> str:
        """Return what the repository calls a file, if that is known."""

    def generated(self, paths: Sequence[str]) -> list[str]:
        """Return those of these files that a known repository does not have as the builds do."""


def _texts(repository: Repository, commit: str, paths: Sequence[str]) -> dict[str, str]:
    return {path: data.decode(errors="replace") for path, data in repository.contents(commit, paths).items()}


def _named(base: Build, parts: Parts, **how: object) -> Build:
    count = sum(max(len(spans), 1) for spans in parts.values())
    title = f"{base.name} with {count} of the other side's changes"
    return Build(ref=f"mix-{digest(base.ref, parts)[:12]}", title=title).but(**how)


@dataclass(frozen=True)
class Wheels:
    """A mix of these costs only the files that it changes."""

    subject: Subject
    repository: Repository | None

    def paths(self) -> list[str]:
        subject = self.subject
        return differing_files(
            *(subject.runner.outline(side.build) for side in (subject.sound, subject.broken))
        )

    def texts(self, build: Build, paths: Sequence[str]) -> dict[str, str]:
        return self.subject.runner.sources(build, paths)

    def mixed(self, base: Build, parts: Parts) -> Build:
        return _named(base, parts, mix=Mix(base=base, donor=self.subject.sound.build, parts=parts))

    def name(self, path: str) -> str:
        return (self._placement and self._placement.in_tree(path)) or path

    def generated(self, paths: Sequence[str]) -> list[str]:
        subject, found = self.subject, set[str]()
        sides = (subject.placed.before, subject.finding.before), (subject.placed.after, subject.finding.after)
        for point, build in sides:
            if self.repository and (commit := self.repository.commit_of(build.commit or "")):
                built, kept = (
                    self.texts(point.build, paths),
                    _texts(self.repository, commit, [*map(self.name, paths)]),
                )
                found |= {path for path in paths if built.get(path) != kept.get(self.name(path))}
        return sorted(found)

    @cached_property
    def _placement(self) -> Placement | None:
        commit = self.repository and self.repository.commit_of(self.subject.finding.after.commit or "")
        if not (self.repository and commit):
            return None
        wheel = self.subject.runner.outline(self.subject.placed.after.build)
        return Placement(python_files(wheel), self.repository.tree(commit))


@dataclass(frozen=True)
class Sources:
    """A mix of these takes a build."""

    repository: Repository
    sound: str  # commits
    broken: str

    def paths(self) -> list[str]:
        one, other = self.repository.tree(self.sound), self.repository.tree(self.broken)
        return sorted(path for path in one.keys() | other.keys() if one.get(path) != other.get(path))

    def texts(self, build: Build, paths: Sequence[str]) -> dict[str, str]:
        return _texts(self.repository, build.commit, paths) if build.commit else {}

    def mixed(self, base: Build, parts: Parts) -> Build:
        checkout = base.checkout or Checkout(repo=str(self.repository.path), commit=base.commit)
        return _named(base, parts, checkout=checkout.but(taken=(self.sound, parts)))

    def name(self, path: str) -> str:
        return path

    def generated(self, paths: Sequence[str]) -> list[str]:
        return []
