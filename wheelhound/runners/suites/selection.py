"""Reruns take only the tests that matter, unless a test turns out to depend on the ones before it."""

from collections.abc import Callable

from wheelhound._core.model import Outcome, Run
from wheelhound._core.run_results import RunResults
from wheelhound._core.signatures import same

_REMEMBERED_BUILDS = 4


def agree(a: Outcome, b: Outcome) -> bool:
    """Tell whether two outcomes of one test are alike."""
    return same(a.failure, b.failure) if a.failure and b.failure else a.status == b.status


class Selection:
    """For one suite in one environment."""

    def __init__(self) -> None:
        self._whole: dict[str, RunResults] = {}  # by build
        self._examined: set[str] = set()
        self.needs_all = False

    def remember(self, run: Run) -> None:
        """Keep a build's first run of the whole suite, to compare reruns with."""
        if run.asked is None and run.build.ref not in self._whole:
            self._whole = dict([*self._whole.items(), (run.build.ref, RunResults(run))][-_REMEMBERED_BUILDS:])

    def _contradicted(self, run: Run, tests: list[str]) -> set[str]:
        """A test that a rerun fails to select counts too."""
        whole, now = self._whole.get(run.build.ref), RunResults(run)
        return {
            t for t in tests if whole and whole.started(t) and not agree(now.outcome(t), whole.outcome(t))
        }

    def _is_unfamiliar(self, outcome: Outcome) -> bool:
        known = [whole.outcome(outcome.test) for whole in self._whole.values()]
        return bool(known) and outcome.status != "pass" and not any(agree(outcome, each) for each in known)

    def run(self, start: Callable[[list[str] | None], Run], tests: list[str] | None) -> Run:
        """Return a run of these tests, or of the whole suite if they cannot be trusted alone."""
        first = start(None if self.needs_all else tests)
        self.remember(first)
        if first.asked is None:
            return first
        if first.hidden and any(map(self._is_unfamiliar, first.outcomes)):
            # Among the hidden files may be one that an earlier test makes for this one.
            whole = start(None)
            self.needs_all |= not all(agree(o, RunResults(whole).outcome(o.test)) for o in first.outcomes)
            return whole
        if first.borrowed and self._contradicted(first, first.asked):
            # It read another build's file, which an earlier test would have made anew.
            self.needs_all = True
            return start(None)
        doubted = self._contradicted(first, first.asked) - self._examined
        self._examined |= doubted
        # Whole, alone, whole: a flake keeps to that pattern at most one time in eight.
        for alone in (False, True, False):
            if not doubted:
                return first
            latest = start(tests if alone else None)
            contradicted = self._contradicted(latest, first.asked)
            doubted = doubted & contradicted if alone else doubted - contradicted
        self.needs_all |= bool(doubted)
        return latest if doubted else first
