"""Builds in order: what a search moves along."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from wheelhound._core.model import Build
from wheelhound._core.notes import Note
from wheelhound.builds.git import Entry, Repository


@dataclass(frozen=True)
class Point:
    """A build, and how its dependencies are chosen."""

    build: Build
    as_of: str | None = None  # an ISO time; None is today
    preferred: tuple[str, ...] = ()  # pins that are kept wherever the build's own requirements allow
    pins: tuple[str, ...] | None = None  # exactly these, whatever it requires

    @classmethod
    def of(cls, build: Build) -> "Point":
        """Return the build with the dependencies that it had when it was released."""
        return cls(build, build.released)


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """Releases or nightlies, oldest first."""

    points: tuple[Point, ...]
    fix: bool = False  # the good end is the newer one
    notes: tuple[Note, ...] = ()

    @property
    def good_first(self) -> tuple[Point, ...]:
        return self.points[::-1] if self.fix else self.points

    def part(self, start: int, stop: int) -> Self:
        return replace(self, points=self.points[start:stop])

    def noting(self, note: Note) -> Self:
        return replace(self, notes=(*self.notes, note))

    def resolved(self, as_of: str | None = None, preferred: tuple[str, ...] = ()) -> Self:
        """Return the timeline with every point's dependencies chosen in this way."""
        return replace(self, points=tuple(Point(point.build, as_of, preferred) for point in self.points))


@dataclass(frozen=True, kw_only=True)
class CommitTimeline(Timeline):
    """A line of first parents, with an entry for each point."""

    entries: tuple[Entry, ...]
    repository: Repository
    releases: Mapping[str, Build] = field(default_factory=dict)  # by hash, those that stand in for a commit

    @property
    def is_built_here(self) -> bool:
        """Whether its inner commits are built from the repository's own sources."""
        checkout = self.points[1].build.checkout if len(self.points) > 2 else None
        return bool(checkout and not checkout.submodule)

    def with_builds(self, builds: Mapping[int, Build]) -> Self:
        """Return the timeline with other builds at these positions."""
        points = (replace(point, build=builds.get(at, point.build)) for at, point in enumerate(self.points))
        return replace(self, points=tuple(points))

    def part(self, start: int, stop: int) -> Self:
        return replace(self, points=self.points[start:stop], entries=self.entries[start:stop])
