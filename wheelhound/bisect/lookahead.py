"""Keep the test from waiting for a download: fetch what the search will want, and fill the waits that remain."""

from collections.abc import Callable, Mapping

from wheelhound._core.model import Build
from wheelhound.bisect.bench import Bench
from wheelhound.bisect.search import PASS, SKIP, Field, Observation, Probe, Settled, decide, spare_run
from wheelhound.runners.prefetch import Prefetcher

Decided = Mapping[tuple[Observation, ...], Probe | Settled]  # the next step, for each history that a test has
_SOME_FAILURE = "failure"
_WORTH_FILLING_SECONDS = 0.3


class Lookahead:
    def __init__(self, bench: Bench, builds: list[Build], prefetcher: Prefetcher) -> None:
        self._bench, self._builds, self._prefetcher = bench, builds, prefetcher
        self._head_starts = bench.runner.head_starts

    def close(self) -> None:
        if self._head_starts:
            self._head_starts.close()
        self._prefetcher.close()

    def _wanted(self, history: list[Observation], known: Field) -> list[Build]:
        step = decide(history, known)
        tested = {position for position, _ in history}
        return (
            [self._builds[at] for at in step.positions if at not in tested] if isinstance(step, Probe) else []
        )

    def start(self, tests: list[str] | None, known: Callable[[list[str]], Field]) -> None:
        """Run the bad end first: the search repeats its failures anyway, which fills the wait for the good end."""
        good, bad, last = self._builds[0], self._builds[-1], len(self._builds) - 1
        expected = [(0, PASS), (last, _SOME_FAILURE), (last, _SOME_FAILURE)]
        self._prefetcher.expect([good], [])
        count = len(self._bench.sheets)
        self._bench.run([(bad, tests)])
        for sheet in self._bench.sheets[count:]:
            failing = [outcome.test for outcome in sheet.run.outcomes if outcome.failure]
            self._prefetcher.expect([good], self._wanted(expected, known(failing)))
            if failing and self._prefetcher.is_fetching(good):
                self._bench.run([(bad, failing)])

    def before(self, position: int, decided: Decided, known: Field) -> int:
        """The search wants this position. Return it, or another to run while its build arrives."""
        probes = [(history, step) for history, step in decided.items() if isinstance(step, Probe)]
        asking = [(history, step) for history, step in probes if position in step.positions]
        if not asking:  # a judge wants it, to learn what an end prints
            return position
        history, probe = asking[0]
        failure = next((label for _, label in history if label not in (PASS, SKIP)), _SOME_FAILURE)
        guesses = [failure, PASS] if known.likely_fails(position, probe.window) else [PASS, failure]
        labels = [label for at, label in history if at == position][:1] or guesses
        branches = [self._wanted([*history, (position, label)], known) for label in labels]
        likely = [build for branch in branches for build in branch]
        if position in known.ready and not all(branches):  # an earlier search may have needed no more
            likely = [build for build in likely if self._bench.is_cached(build)]
        self._prefetcher.expect([self._builds[position]], likely)
        if self._head_starts and len(labels) == 1:
            following = decide([*history, (position, labels[0])], known)
            if isinstance(following, Probe):
                self._head_starts.expect(self._builds[following.positions[0]])
        late = self._prefetcher.seconds_until(self._builds[position]) > _WORTH_FILLING_SECONDS
        spare = spare_run(history, known, probe) if late and len(probes) == 1 else None
        if spare is not None:
            return spare
        self._prefetcher.hurry(self._builds[position])
        return position
