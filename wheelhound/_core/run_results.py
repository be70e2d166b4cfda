"""Look up a run's outcomes by test."""

import re
from collections.abc import Iterable

from wheelhound._core.model import SETUP, WHOLE_RUN, Outcome, Run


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
        # What a test that never started has to go by.
        self._whole = self._outcomes.get(WHOLE_RUN)
        if len(run.outcomes) == 1 and (only := run.outcomes[0]).status != "pass":
            self._whole = only if only.holds_tests or only.test == SETUP else self._whole

    def covers(self, tests: Iterable[str] | None) -> bool:
        """Tell whether the run was asked about all of these tests. None is the whole suite."""
        return self._asked is None or (tests is not None and self._asked.issuperset(tests))

    @property
    def broke_down(self) -> bool:
        """Whether the suite failed for a reason that is none of its tests'."""
        return self._whole is not None

    def started(self, test: str) -> bool:
        """Tell whether the test has an outcome of its own."""
        return test in self._outcomes and test not in (WHOLE_RUN, SETUP)

    def _found(self, test: str) -> Outcome | None:
        if test == SETUP:
            return self._outcomes.get(SETUP)
        return next(filter(None, map(self._outcomes.get, (test, *holders_of(test)))), self._whole)

    def lacks(self, test: str) -> bool:
        """Tell whether the suite has no such test on this build."""
        return test not in (WHOLE_RUN, SETUP) and not self._found(test)

    def outcome(self, test: str) -> Outcome:
        """Return the test's outcome. One that never started shares the fate of what holds it, or of the whole run."""
        if found := self._found(test):
            return found if found.test == test else found.but(test=test)
        if test in (WHOLE_RUN, SETUP):
            return Outcome(test=test, status="pass")
        return Outcome(test=test, status="untestable", text="the test does not exist on this build")


def tests_in(runs: list[Run]) -> list[str]:
    """Return the tests of these runs. What holds tests counts only where none of them stands for its failure."""
    names = dict.fromkeys(outcome.test for run in runs for outcome in run.outcomes)
    command = next((o.test for run in runs for o in run.outcomes if o.holds_tests), None)
    files = {holder for name in names if "::" in name and name != command for holder in holders_of(name)}
    died_last = any(len(run.outcomes) > 1 and run.outcomes[-1].test == WHOLE_RUN for run in runs)
    left_out = files | ({WHOLE_RUN} if not died_last and len(names) > 1 else set())
    if command and names.keys() - {command, SETUP}:
        left_out |= _not_telling(command, runs)
    return [name for name in names if name not in left_out]


def _not_telling(command: str, runs: list[Run]) -> set[str]:
    """Return which of a script's two outcomes say nothing: that by its exit code, and its own failure."""
    results = list(map(RunResults, runs))
    failing = [
        (each, outcome.test)
        for each in results
        for outcome in each.run.outcomes
        if outcome.failure and outcome.test not in (command, WHOLE_RUN, SETUP)
    ]
    # It may expect a test to fail, or give its tests new names in each run.
    forgives = any(each.outcome(command).status == "pass" for each, _ in failing)
    renames = any("::" in test and other.lacks(test) for _, test in failing for other in results)
    fails_itself = any(outcome.test == WHOLE_RUN for run in runs for outcome in run.outcomes)
    if fails_itself and all(
        each.outcome(command).status == each.outcome(WHOLE_RUN).status for each in results
    ):
        return {WHOLE_RUN}  # the two are one
    return set() if forgives or renames else {command}
