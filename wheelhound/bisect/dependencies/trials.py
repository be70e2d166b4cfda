"""Run one build on sets of dependencies: in a search, or to check one set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from wheelhound._core.errors import NoBuild
from wheelhound._core.model import Build
from wheelhound._core.results import Finding
from wheelhound._core.text import digest
from wheelhound.bisect import findings
from wheelhound.bisect.bisector import Bisection, Bisector
from wheelhound.bisect.dependencies.sets import PinSet
from wheelhound.bisect.question import Question
from wheelhound.bisect.run_log import Answer, Request, RunLog
from wheelhound.bisect.search.decision import PASS
from wheelhound.builds.timeline import Point, Timeline
from wheelhound.runners.runner import Runner
from wheelhound.runners.workspace import Workspace

_MOST_NAMED = 2
_LEAST_REPEATS = 2


@dataclass(frozen=True)
class End:
    """A set, and what the user calls it."""

    name: str
    pins: PinSet


@dataclass(frozen=True)
class Edge:
    """Where a search saw some tests change. `between` are the sets in between, which gave no verdict."""

    finding: Finding
    passing: PinSet
    failing: PinSet
    between: Sequence[PinSet]


class Trials:
    """`build` is installed with every set, and so are the `fixed` pins. `key` and `fresh` are as for `bisect_suite`."""

    def __init__(
        self,
        workspace: Workspace,
        runner: Runner,
        build: Build,
        fixed: Sequence[str],
        question: Question,
        key: object,
        fresh: bool,
    ) -> None:
        self.workspace, self.runner, self.build, self.fixed = workspace, runner, build, fixed
        self.question, self._key, self._fresh = question, (key, build.ref), fresh
        self.ends: list[End] = []
        self.bisections: list[Bisection] = []  # the first is between the two ends
        self._logs: dict[object, RunLog] = {}
        self._checked: dict[tuple[str, ...], Literal["pass", "fail", "other"]] = {}

    def point(self, pins: PinSet) -> Point:
        lines = (*self.fixed, *sorted(pins.pins.values()))
        ref = f"set-{digest(lines)[:12]}"
        return Point(self.build.but(ref=ref, title=self._title(pins, ref)), pins=(*pins.options, *lines))

    def _title(self, pins: PinSet, ref: str) -> str:
        near = min(self.ends, key=lambda end: len(end.pins.differing(pins)))
        names = near.pins.differing(pins)
        if len(names) > _MOST_NAMED:
            return f"{near.name} with {len(names)} changes ({ref[-4:]})"
        said = (f"{name} {pins.version(name)}" if name in pins.pins else f"no {name}" for name in names)
        return f"{near.name} with {', '.join(said)}" if names else near.name

    def log(self, *question: object) -> RunLog:
        if question not in self._logs:
            self._logs[question] = RunLog(self.workspace, self.runner, (self._key, *question), self._fresh)
        return self._logs[question]

    def forget(self) -> None:
        for log in self._logs.values():
            log.forget()

    def search(
        self, sets: Sequence[PinSet], tests: list[str] | None, known: Mapping[str, Answer] = {}
    ) -> list[Edge]:
        """Return where the tests change on the way from the first set, which should pass, to the last."""
        points, question = tuple(map(self.point, sets)), replace(self.question, tests=tests, scan=False)
        runner = self.runner.against(points[0])
        log = RunLog(
            self.workspace, runner, (self._key, points[0].build.ref, points[-1].build.ref), self._fresh
        )
        self._logs[len(self._logs)] = log
        bisection = Bisector(self.workspace, runner, log, Timeline(points=points), question, known).bisect()
        self.bisections.append(bisection)
        edges = []
        for placed in findings.findings(bisection, runner.name, runner.suite.name):
            near, far = points.index(placed.before), points.index(placed.after)
            edges.append(Edge(placed.finding, sets[near], sets[far], sets[near + 1 : far]))
        return edges

    def check(self, pins: PinSet, tests: list[str]) -> Literal["pass", "fail", "other"]:
        """Tell whether all the tests pass on a set, or one fails as it did in the first search, or neither."""
        point = self.point(pins)
        key = point.build.ref, *tests
        if key not in self._checked:
            self._checked[key] = "pass"
            verdicts, confidence = self.bisections[0].verdicts, self.workspace.config.confidence
            for _ in range(
                max(_LEAST_REPEATS, *(verdicts[test].passes_needed(confidence) for test in tests))
            ):
                self._checked[key] = self._once(point, tests)
                if self._checked[key] != "pass":
                    break
        return self._checked[key]

    def _once(self, point: Point, tests: list[str]) -> Literal["pass", "fail", "other"]:
        try:
            results = self.log("checks").answer(Request(point, tests)).results
        except NoBuild:
            return "other"
        labelled = [self.bisections[0].verdicts[test].with_another(results, test) for test in tests]
        if all(seen and seen[-1].label == PASS for seen in labelled):
            return "pass"
        is_known = (seen and seen[-1].label in {s.label for s in seen[:-1]} - {PASS} for seen in labelled)
        return "fail" if any(is_known) else "other"
