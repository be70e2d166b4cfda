"""Reruns take only the tests that matter, unless a test turns out to depend on the ones before it."""

from collections.abc import Callable

from wheelhound._core.model import Outcome, Run
from wheelhound._core.signatures import same

_REMEMBERED_BUILDS = 4


def agree(a: Outcome, b: Outcome) -> bool:
    return same(a.failure, b.failure) if a.failure and b.failure else a.status == b.status


class Selection:
    """For one pytest suite in one environment."""

    def __init__(self) -> None:
        self._whole: dict[str, dict[str, Outcome]] = {}  # by build
        self._examined: set[str] = set()
        self._needs_all = False

    def remember(self, run: Run) -> None:
        if run.asked is None and run.build.ref not in self._whole:
            self._whole[run.build.ref] = {outcome.test: outcome for outcome in run.outcomes}
            self._whole = dict(list(self._whole.items())[-_REMEMBERED_BUILDS:])

    def _contradicted(self, run: Run) -> set[str]:
        whole = self._whole.get(run.build.ref, {})
        return {o.test for o in run.outcomes if o.test in whole and not agree(o, whole[o.test])}

    def run(self, start: Callable[[list[str] | None], Run], tests: list[str] | None) -> Run:
        first = start(None if self._needs_all else tests)
        self.remember(first)
        doubted = self._contradicted(first) - self._examined if first.asked else set()
        self._examined |= doubted
        # Whole, alone, whole: a flake keeps to that pattern at most one time in eight.
        for alone in (False, True, False):
            if not doubted:
                return first
            latest = start(tests if alone else None)
            doubted = doubted & self._contradicted(latest) if alone else doubted - self._contradicted(latest)
        self._needs_all |= bool(doubted)
        return latest if doubted else first
