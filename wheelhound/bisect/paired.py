"""Measure a suite's metric on two builds in turn, and let a search run on such measurements."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields

from wheelhound._core.model import Failure, Isolation, Outcome, Run
from wheelhound._core.run_results import RunResults
from wheelhound._core.symptoms import Symptom
from wheelhound.bisect.search import ratios
from wheelhound.bisect.search.ratios import Ratio
from wheelhound.builds.timeline import Point
from wheelhound.runners.runner import Runner
from wheelhound.runners.suites.outcomes import WALL_TIME

SLOWDOWN = Symptom(failure=Failure(kind="metric"))
_MOST_FRUITLESS = 3
_SHORTEST_TIME = 0.01  # seconds; below it, a ratio says more about caches than about the build


@dataclass(frozen=True)
class Scale:
    """How a suite's metric is read."""

    higher_is_better: bool
    is_wall_time: bool

    @classmethod
    def of(cls, runner: Runner, higher_is_better: bool) -> "Scale":
        return cls(higher_is_better, runner.suite.metric == WALL_TIME)

    def sample(self, first: Outcome, second: Outcome) -> float | None:
        if first.metric is None or second.metric is None or {first.status, second.status} != {"pass"}:
            return None
        numbers = [max(x, _SHORTEST_TIME) if self.is_wall_time else x for x in (first.metric, second.metric)]
        return ratios.sample(*(numbers[::-1] if self.higher_is_better else numbers))


def in_pairs(
    run: Callable[[Point, list[str]], RunResults],
    points: tuple[Point, Point],
    tests: list[str],
    scale: Scale,
    decide: Callable[[str, Sequence[float]], object],
) -> dict[str, list[float]]:
    """Return each test's samples, taken until `decide` gives something other than None, or the metric is lacking."""
    samples: dict[str, list[float]] = {test: [] for test in tests}
    for point in points:
        run(point, tests)  # a build's first run compiles bytecode, and fills caches
    for number in range(ratios.MOST_PAIRS + _MOST_FRUITLESS):
        # Each goes first by turns, so that a steady drift favours neither.
        made = {side: run(points[side], tests) for side in ((1, 0) if number % 2 == 0 else (0, 1))}
        for test in tests:
            if (found := scale.sample(made[0].outcome(test), made[1].outcome(test))) is not None:
                samples[test].append(found)
        tests = [
            test
            for test in tests
            if decide(test, samples[test]) is None and number + 1 - len(samples[test]) < _MOST_FRUITLESS
        ]
        if not tests:
            break
    return samples


@dataclass(frozen=True, kw_only=True)
class PairedRunner(Runner):
    """A test fails, with `SLOWDOWN`, on a build that is worse than the `fast` one by about its step."""

    fast: Point
    steps: Mapping[str, Ratio]
    scale: Scale

    @classmethod
    def over(cls, runner: Runner, fast: Point, steps: Mapping[str, Ratio], scale: Scale) -> "PairedRunner":
        parts = {field.name: getattr(runner, field.name) for field in fields(runner)}
        return cls(**parts, fast=fast, steps=steps, scale=scale)

    def run(
        self, point: Point, tests: list[str] | None = None, isolation: Isolation = Isolation.CACHES
    ) -> Run:
        wanted, latest = list(tests or self.steps), dict[str, Run]()

        def once(at: Point, some: list[str]) -> RunResults:
            made = Runner.run(self, at, some, isolation)
            if at == point:
                latest.update(dict.fromkeys(some, made))
            return RunResults(made)

        def decide(test: str, samples: Sequence[float]) -> bool | None:
            return ratios.has_step(samples, self.steps[test])

        if point.build.ref == self.fast.build.ref:
            return once(point, wanted).run
        samples = in_pairs(once, (self.fast, point), wanted, self.scale, decide)
        outcomes = [_judged(RunResults(latest[t]).outcome(t), decide(t, samples[t])) for t in wanted]
        return latest[wanted[0]].but(outcomes=outcomes, asked=wanted)


def slow_failure(outcome: Outcome) -> Failure:
    """Return the failure that stands for an outcome's metric being too bad."""
    return SLOWDOWN.failure.but(message=f"metric {outcome.metric or 0:.6g}")


def _judged(outcome: Outcome, is_slow: bool | None) -> Outcome:
    if is_slow is None or outcome.metric is None:
        return outcome.but(status="untestable", failure=None)
    failure = slow_failure(outcome) if is_slow else None
    return outcome.but(status="fail" if is_slow else "pass", failure=failure, matched=None)
