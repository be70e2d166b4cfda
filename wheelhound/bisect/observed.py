"""The runs that a search has seen, and which of them it may still believe."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from wheelhound._core.model import Isolation, Run
from wheelhound._core.run_results import RunResults
from wheelhound.bisect.run_log import Answer
from wheelhound.bisect.search.decision import SKIP, Probe, Settled
from wheelhound.bisect.search.labels import Sighting

_FAULT_TRIES = 2


@dataclass(frozen=True)
class _Entry:
    position: int
    results: RunResults
    tests: Collection[str] | None  # those that the search asked about; the run may hold more
    reused: bool


class Observed:
    """`floor` is the least isolation that a run needs to be believed."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self.runs: list[Run] = []  # with those that are believed no more
        self.floor = Isolation.NONE

    def add(self, position: int, answer: Answer, tests: list[str] | None) -> None:
        self._entries.append(_Entry(position, answer.results, tests and set(tests), answer.reused))
        self.runs.append(answer.results.run)

    @property
    def positions(self) -> set[int]:
        return {entry.position for entry in self._entries}

    def at(self, position: int) -> list[RunResults]:
        return [entry.results for entry in self._entries if entry.position == position]

    def sightings(self, test: str, missing: Collection[int]) -> list[Sighting]:
        """Return the test's outcomes. A machine fault counts, as untestable, only when it comes a second time."""
        seen, faults = [], Counter[int]()
        for entry in self._entries:
            if entry.position in missing or not (entry.tests is None or test in entry.tests):
                continue
            outcome = entry.results.outcome(test)
            if outcome.status == "fault" and not entry.reused:
                faults[entry.position] += 1
            if outcome.status != "fault" or faults[entry.position] >= _FAULT_TRIES:
                seen.append(Sighting(entry.position, entry.results.run, outcome, reused=entry.reused))
        return seen

    def raise_floor(self, floor: Isolation) -> None:
        """Forget the runs that were less isolated than this."""
        self.floor = floor
        self._entries = [entry for entry in self._entries if entry.results.run.isolation >= floor]

    def clear(self) -> None:
        self._entries = []


def _disputed(seen: list[Sighting]) -> set[int]:
    """Return the positions whose runs disagree."""
    kinds = Counter(position for position, _ in {(s.position, s.label) for s in seen if s.label != SKIP})
    return {position for position, count in kinds.items() if count > 1}


def blames_leftovers(seen: list[Sighting], step: Probe | Settled, floor: Isolation) -> bool:
    """Tell whether runs disagree, or could not be made, for want of more isolation than `floor`."""
    if not any((s.run.hidden or s.run.own_temp) and s.run.isolation > floor for s in seen):
        return False
    loose = [s for s in seen if s.run.isolation <= floor]
    if floor is not Isolation.NONE and _disputed(loose):
        return False  # it is flaky in any case
    changes = step.changes if isinstance(step, Settled) else ()
    in_a_range = (s for s in loose for change in changes if change.near < s.position < change.far)
    return bool(_disputed(seen)) or any(s.outcome.failure for s in in_a_range)


def is_out_of_date(seen: list[Sighting], by_metric: bool) -> bool:
    """Tell whether a confirming run has contradicted a steady history that may have aged.

    Reused runs age, as a service or data elsewhere changes. So does the scale of a metric, with the machine's load.
    """
    earlier, disputed = [s for s in seen if not s.run.confirms], _disputed(seen)
    return not _disputed(earlier) and any(s.position in disputed and (s.reused or by_metric) for s in earlier)
