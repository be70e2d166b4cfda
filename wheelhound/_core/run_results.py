"""Look up a run's outcomes by test."""

import re
from collections.abc import Iterable

from wheelhound._core.model import WHOLE_RUN, Outcome, Run


def holders_of(test: str) -> list[str]:
    """Return the classes, the file and the folders that pytest collects a test from, the innermost first."""
    file, colons, inner = test.partition("::")
    path = file + colons + inner.partition("[")[0]
    return [path[: found.start()] for found in re.finditer("::|/", path)][::-1]


class RunResults:
    """A run, with an answer for each test that it was asked about."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._outcomes = {outcome.test: outcome for outcome in run.outcomes}
        self._asked = None if run.asked is None or WHOLE_RUN in run.asked else set(run.asked)

    def covers(self, tests: Iterable[str] | None) -> bool:
        """Tell whether the run was asked about all of these tests. None is the whole suite."""
        return self._asked is None or (tests is not None and self._asked.issuperset(tests))

    def started(self, test: str) -> bool:
        """Tell whether the test has an outcome of its own."""
        return test in self._outcomes and test != WHOLE_RUN

    def lacks(self, test: str) -> bool:
        """Tell whether the suite has no such test on this build."""
        return test != WHOLE_RUN and self._outcomes.keys().isdisjoint((test, *holders_of(test), WHOLE_RUN))

    def outcome(self, test: str) -> Outcome:
        """Return the test's outcome. One that never started shares the fate of what holds it, or of the whole run."""
        for name in (test, *holders_of(test), WHOLE_RUN):
            if found := self._outcomes.get(name):
                return found if name == test else found.but(test=test)
        if test == WHOLE_RUN:
            return Outcome(test=test, status="pass")
        return Outcome(test=test, status="untestable", text="the test does not exist on this build")


def tests_in(runs: list[Run]) -> list[str]:
    """Return the tests of these runs. What holds tests counts only where none of them stands for its failure."""
    names = dict.fromkeys(outcome.test for run in runs for outcome in run.outcomes)
    files = {holder for name in names if "::" in name for holder in holders_of(name)}
    died_last = any(len(run.outcomes) > 1 and run.outcomes[-1].test == WHOLE_RUN for run in runs)
    return [
        name for name in names if name not in files and (name != WHOLE_RUN or died_last or len(names) == 1)
    ]
