"""Builds in order: what a search moves along."""

from dataclasses import dataclass, replace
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

    def part(self, start: int, stop: int) -> Self:
        return replace(self, points=self.points[start:stop], entries=self.entries[start:stop])
