"""Choose which commits are worth a real build, by first testing their Python over wheels that are at hand."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from wheelhound._core.errors import MachineError, NoBuild
from wheelhound._core.model import Build
from wheelhound.bisect.bisector import Bisection, Fork
from wheelhound.bisect.question import Question
from wheelhound.bisect.run_log import Answer
from wheelhound.builds.timeline import CommitTimeline, Point, Timeline
from wheelhound.builds.wheel import Wheels

Search = Callable[[Timeline, Question, Mapping[str, Answer]], Bisection]
_MOST_LOOKUPS = 60
_MOST_COMMITS = 5000
_NOT_BUILT = re.compile(
    r"(?i)(^|/)(\.[^/]+|docs?|tests?|testing|examples?|benchmarks?|changes|changelog[^/]*|requirements)(/|$)"
    r"|\.(md|rst|pyi|png|svg|lock|ipynb)$"
)


@dataclass(frozen=True)
class Edge:
    """Where a test changes among overlays. Positions count from the good end, and both sides share a wheel."""

    near: int
    far: int
    timeline: Timeline  # of its two sides


def _laid_over(point: Point, base: Build) -> Point:
    """Return a commit's point, with its Python laid over another build's wheel."""
    return replace(point, build=point.build.but(wheel=None, over=base))


class Guide:
    """Steers one search of source builds."""

    def __init__(
        self,
        timeline: CommitTimeline,
        question: Question,
        search: Search,
        wheels: Wheels,
    ) -> None:
        self._timeline, self._points, self._question = timeline, timeline.good_first, question
        self._search, self._wheels = search, wheels
        self.edges: dict[str, list[Edge]] = {}  # by test
        self._asked: set[tuple[str, tuple[int, int]]] = set()
        self._answered: set[tuple[str, bool]] = set()  # tests about which overlays have no more to tell
        self._unserved: set[int] = set()

    def position(self, fork: Fork) -> int:
        """Return the position to build next."""
        low, high = fork.window
        untried = [at for at in range(low + 1, high) if at not in fork.tried]
        if (served := self._served(sorted(untried, key=lambda at: abs(at - fork.position)))) is not None:
            return served
        fresh = [
            t
            for t in fork.tests
            if (t, fork.is_flaky) not in self._answered and (t, fork.window) not in self._asked
        ]
        if fresh and len(untried) > 1:
            self._ask(fork, fresh)
        for edge in (edge for test in fork.tests for edge in self.edges.get(test, ())):
            if low <= edge.near and edge.far <= high:
                for at in (edge.far, edge.near):
                    if at in untried:
                        return at
        if fork.is_flaky or any(low < at < high for at in fork.tried):
            return fork.position
        is_not_python = all((t, False) in self._answered and not self.edges[t] for t in fork.tests)
        return (is_not_python and self._among_built_changes(low, high)) or fork.position

    def _line(self, points: tuple[Point, ...]) -> Timeline:
        """Return a timeline of these points, which are given from the good end."""
        return Timeline(points=points[::-1] if self._timeline.fix else points, fix=self._timeline.fix)

    def _served(self, positions: list[int]) -> int | None:
        """Return the first that has a wheel on a server, and so takes no build."""
        for at in positions[:_MOST_LOOKUPS]:
            if self._points[at].build.wheel and at not in self._unserved:
                with suppress(NoBuild):
                    self._wheels.recorded_commit(self._points[at].build)
                    return at
                self._unserved.add(at)
        return None

    def _base(self, position: int) -> Build:
        build = self._points[position].build
        return build.over or (build if build.checkout else self._timeline.releases.get(build.ref, build))

    def _ask(self, fork: Fork, tests: list[str]) -> None:
        """Search the window's commits, each over the nearer of the wheels at its ends."""
        low, high = fork.window
        self._asked |= {(test, fork.window) for test in tests}
        bases = {at: self._base(low if at - low < high - at else high) for at in range(low, high + 1)}
        inner = (_laid_over(self._points[at], bases[at]) for at in range(low + 1, high))
        points = (self._points[low], *inner, self._points[high])
        question = replace(self._question, tests=tests, rough=not fork.is_flaky)
        for test, verdict in self._search(self._line(points), question, fork.known).verdicts.items():
            self.edges[test] = []
            for change in verdict.settled.changes:
                near, far = low + change.near, low + change.far
                sides = points[change.near], points[change.far]
                if far - near == 1:
                    self._answered.add((test, fork.is_flaky))
                if bases[near] == bases[far]:
                    self.edges[test].append(Edge(near, far, self._line(sides)))
                elif far - near == 1 and (crossed := self._on_one_wheel(near, bases[far], sides[1], test)):
                    self.edges[test].append(Edge(near, far, self._line(crossed)))

    def _on_one_wheel(self, near: int, base: Build, far: Point, test: str) -> tuple[Point, Point] | None:
        """The test changes just where the wheel below does. Return two points if the Python is the cause anyway."""
        if not self._points[near].build.checkout:
            return None
        sides = _laid_over(self._points[near], base), far
        with suppress(NoBuild):
            question = replace(self._question, tests=[test], rough=True)
            if self._search(self._line(sides), question, {}).verdicts[test].settled.changes:
                return sides
        return None

    def _among_built_changes(self, low: int, high: int) -> int | None:
        """Return the position that halves the commits that change more than Python, docs and tests."""
        steps = [step for step in self._built_changes if low < step <= high]
        if not steps:
            return None
        before = steps[len(steps) // 2] - 1
        return before if before > low else steps[0] if steps[0] < high else None

    @cached_property
    def _built_changes(self) -> list[int]:
        entries = self._timeline.entries
        if len(entries) > _MOST_COMMITS:
            return []
        try:
            changed = self._timeline.repository.changed_paths(entries[0].sha, entries[-1].sha)
        except MachineError:
            return []

        def is_built(path: str) -> bool:
            return not _NOT_BUILT.search(path) and (not path.endswith(".py") or "/" not in path)

        steps = entries[:0:-1] if self._timeline.fix else entries[1:]
        return [step for step, entry in enumerate(steps, 1) if any(map(is_built, changed.get(entry.sha, ())))]
