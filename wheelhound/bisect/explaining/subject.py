"""The finding that is being explained, and the runs that every part needs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from wheelhound._core.errors import NoBuild
from wheelhound._core.explanations import LeftOut
from wheelhound._core.model import Failure, Isolation, Outcome
from wheelhound._core.results import Finding
from wheelhound._core.run_results import RunResults
from wheelhound._core.signatures import reads_alike, same
from wheelhound.bisect.findings import Placed
from wheelhound.bisect.run_log import Request, RunLog
from wheelhound.bisect.search.decision import PASS
from wheelhound.builds.timeline import Point
from wheelhound.runners.runner import Runner
from wheelhound.runners.suites.scratch import ScratchSuite
from wheelhound.runners.suites.selection import Selection
from wheelhound.runners.workspace import Workspace

Likeness = Literal["sound", "broken", "healed", "other"]  # healed: it passes, although both sides fail
_LEAST_PATIENCE, _TIMES_USUAL = 30, 10
_CONFIRMATIONS = 3
_NEAR = 0.2  # of the step between a metric's two values


def is_alike(one: Failure | None, other: Failure) -> bool:
    """Tell whether another script fails in the same way. The message stands in for the place."""
    return bool(one and same(one.but(site=""), other) and reads_alike(one.message, other.message))


@dataclass(frozen=True)
class Subject:
    """Of a finding's two builds, the `broken` one has the failure, and the `sound` one is free of it.

    `key` and `fresh` are as for `bisect_suite`.
    """

    workspace: Workspace
    runner: Runner
    placed: Placed
    key: object
    fresh: bool

    @property
    def finding(self) -> Finding:
        return self.placed.finding

    @property
    def is_fix(self) -> bool:
        return self.finding.kind == "fix"

    @property
    def sound(self) -> Point:
        return self.placed.after if self.is_fix else self.placed.before

    @property
    def broken(self) -> Point:
        return self.placed.before if self.is_fix else self.placed.after

    @property
    def failing(self) -> Outcome:
        """What its first test did on the broken build."""
        case = self.finding.cases[0]
        return case.before if self.is_fix else case.after

    @property
    def both_fail(self) -> bool:
        """Whether one failure took the place of another, so that the sound build is free only of the later one."""
        return any(case.before.failure and case.after.failure for case in self.finding.cases)

    def require_a_plain_failure(self) -> None:
        """Raise LeftOut unless the test fails on one side, by more than a measurement, and passes on the other."""
        if self.runner.suite.metric:
            raise LeftOut("a_number")
        if self.both_fail:
            raise LeftOut("no_normal")

    @cached_property
    def patience(self) -> float:
        """How long a run may take. Mixed or mutated code may well loop for ever."""
        has_hang = self.failing.failure and self.failing.failure.kind == "hang"
        usual = max((t.seconds for t in self.finding.trials if not (has_hang and t.failed)), default=0)
        limit = self.runner.suite.timeout or self.runner.environment.timeout
        # A power of two, so that the next command, which measures other seconds, can reuse the runs.
        return min(limit, float(1 << int(max(_LEAST_PATIENCE, _TIMES_USUAL * usual)).bit_length()))

    @cached_property
    def _log(self) -> RunLog:
        suite = self.runner.suite
        runner = self.runner.of(suite if suite.is_built_in else suite.but(timeout=self.patience))
        question = self.key, "explain", self.sound.build.ref, self.broken.build.ref
        return RunLog(self.workspace, runner.against(self.sound), question, self.fresh)

    def likeness(self, point: Point, confirms: bool = False) -> Likeness:
        """Tell whether all the tests act as on the sound build, or one as on the broken build, or neither.

        Runs that `confirm` are new, see no leftovers, and are made even if the time is up.
        """
        told, confidence = self.placed.told, self.workspace.config.confidence
        needed = max(told[test].verdict.passes_needed(confidence) for test in self.finding.tests)
        isolation = Isolation.ALL if confirms else Isolation.CACHES
        for _ in range(max(needed, _CONFIRMATIONS) if confirms else needed):
            try:
                results = self._log.answer(Request(point, self.finding.tests, isolation, confirms)).results
            except NoBuild:
                return "other"
            seen = {self._likeness(test, results) for test in self.finding.tests}
            if seen != {"sound"}:
                return "broken" if "broken" in seen else "healed" if seen == {"healed"} else "other"
        return "sound"

    def _likeness(self, test: str, results: RunResults) -> Likeness:
        told = self.placed.told[test]
        sound, broken = (told.after, told.before) if self.is_fix else (told.before, told.after)
        seen = told.verdict.with_another(results, test)
        label = seen[-1].label if seen else None
        if label == sound:
            return "sound" if self._is_near(test, results.outcome(test)) else "other"
        return "broken" if label == broken else "healed" if label == PASS else "other"

    def _is_near(self, test: str, outcome: Outcome) -> bool:
        """To the search, a number on the sound side of the middle is sound. To be mended, it must be near or beyond."""
        case = next(case for case in self.finding.cases if case.test == test)
        sound, broken = (case.after, case.before) if self.is_fix else (case.before, case.after)
        if outcome.metric is None or sound.metric is None or broken.metric is None:
            return True
        step = broken.metric - sound.metric
        return (outcome.metric - sound.metric) * step <= _NEAR * step**2

    def run(self, suite: ScratchSuite, point: Point, title: str, sandbox: int | None = None) -> Outcome:
        """Run a command of ours on a build. The progress line calls the run by `title`."""
        runner = replace(
            self.runner, suite=suite, selection=Selection(), good=None, sandbox=self.runner.sandbox or sandbox
        )
        named = replace(point, build=point.build.but(title=f"{point.build.name}, {title}"))
        return runner.run(replace(named, pins=self.runner.dependencies(point).pins)).outcomes[0]
