"""Ask a build that is known to be good what a run alone cannot tell."""

from collections.abc import Callable

from wheelhound._core.errors import NoBuild
from wheelhound._core.model import Isolation, Outcome, Run
from wheelhound._core.run_results import RunResults
from wheelhound._core.signatures import read_failure
from wheelhound.builds.timeline import Point

Start = Callable[[Point, list[str] | None, Isolation], Run]
_REPEATS = 2  # so that a flake is not taken for the lack of a file


class Control:
    """`start` makes a run, and `libraries` lists those that a build brings."""

    def __init__(self, good: Point, start: Start, libraries: Callable[[Point], set[str]]) -> None:
        self._good, self._start, self._libraries = good, start, libraries
        self._examined: set[tuple[str, Isolation]] = set()
        self._needed: dict[Isolation, list[str]] = {}  # leftovers without which the good build fails

    def run(self, point: Point, tests: list[str] | None, isolation: Isolation) -> Run:
        """Make a run, and correct what the good build shows to be wrong with it."""
        run = self._isolated(point, tests, isolation)
        if point.build == self._good.build or not any(o.details.get("library") for o in run.outcomes):
            return run
        try:
            brought = self._libraries(self._good)
        except NoBuild:
            return run
        return run.but(
            outcomes=[_lost(o) if o.details.get("library") in brought else o for o in run.outcomes]
        )

    def _isolated(self, point: Point, tests: list[str] | None, isolation: Isolation) -> Run:
        """A suite may need a file that its runs also write. Then it gets the real folders, and the run says so."""
        if isolation not in self._needed:
            run = self._start(point, tests, isolation)
            if not (run.hidden and self._breaks_the_good_build(point, run, isolation)):
                return run
            self._needed |= {level: run.hidden for level in Isolation if level >= isolation}
        return self._start(point, tests, Isolation.NONE).but(borrowed=self._needed[isolation])

    def _breaks_the_good_build(self, point: Point, run: Run, isolation: Isolation) -> bool:
        new = [o.test for o in run.outcomes if (o.test, isolation) not in self._examined]
        self._examined |= {(test, isolation) for test in new}

        def failing(tests: list[str], level: Isolation) -> list[str]:
            try:
                return tests and _not_passing(self._start(self._good, tests, level), tests)
            except NoBuild:  # the store has expired it
                return []

        broken = _not_passing(run, new)
        if point != self._good:
            broken = failing(broken, isolation)
        anyway = failing(broken, Isolation.NONE)
        broken = [test for test in broken if test not in anyway]
        for _ in range(_REPEATS):
            broken = failing(broken, isolation)
        return bool(broken)


def _not_passing(run: Run, tests: list[str]) -> list[str]:
    results = RunResults(run)
    return [test for test in tests if not results.lacks(test) and results.outcome(test).status != "pass"]


def _lost(outcome: Outcome) -> Outcome:
    """A library that the good build brings is not the machine's to have."""
    return outcome.but(status="fail", failure=read_failure(outcome.text), details={})
