"""Which of the packages that differ matter to some tests."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from wheelhound._core.errors import NoBuild
from wheelhound.bisect.dependencies.sets import Mixer, PinSet
from wheelhound.bisect.dependencies.trials import Edge, Trials

Unit = tuple[str, ...]  # packages that move together
_MOST_ROUNDS = 6
_MOST_PARTNERS = 3


def units(edges: Iterable[Edge]) -> list[Unit]:
    """Return what changes in each step of these edges."""
    steps = (pair for edge in edges for pair in pairwise([edge.passing, *edge.between, edge.failing]))
    return list(dict.fromkeys(tuple(one.differing(other)) for one, other in steps))


@dataclass(frozen=True)
class Cause:
    """The tests pass on one set and fail on the other, for the sake of these packages."""

    unit: Unit
    passing: PinSet
    failing: PinSet


@dataclass(frozen=True)
class Packages:
    """For some tests that pass on `good` and fail on `bad`."""

    trials: Trials
    mixer: Mixer
    good: PinSet
    bad: PinSet
    tests: list[str]

    def _holding(self, held: Iterable[Unit]) -> PinSet:
        """Return the bad set with these put back."""
        changes = self.good.of_these(name for unit in held for name in unit)
        return self.mixer.moved(self.bad, changes, self.good) if changes else self.bad

    def _mends(self, held: Sequence[Unit]) -> bool:
        with suppress(NoBuild):
            return bool(held) and self.trials.check(self._holding(held), self.tests) == "pass"
        return False

    def causes(self, suspected: list[Unit]) -> list[Cause]:
        """Return the fewest packages that mend the bad set by going back, or nothing if none are found.

        A set between the two may fail for a reason that neither has, so a search only gives suspects.
        """
        held = list(suspected)
        for _ in range(_MOST_ROUNDS):
            if self._mends(held):
                break
            with suppress(NoBuild):
                edges = self.trials.search(self.mixer.chain(self.good, self._holding(held)), self.tests)
                if more := [unit for unit in units(edges) if unit not in held]:
                    held += more
                    continue
            return []
        else:
            return []
        while spare := next((u for u in held if self._mends([each for each in held if each != u])), None):
            held.remove(spare)
        found = []
        for unit in held:
            with suppress(NoBuild):
                failing = self._holding(each for each in held if each != unit)
                found.append(Cause(unit, self._holding(held), failing))
        return found

    def partners(self, cause: Cause) -> Iterator[Cause]:
        """Yield the other changes without which this one does no harm."""
        names = list(cause.unit)
        for _ in range(_MOST_PARTNERS):
            try:
                alone = self.mixer.moved(self.good, cause.failing.of_these(names), cause.failing)
            except NoBuild:
                return
            if alone == cause.failing or self.trials.check(alone, self.tests) != "pass":
                return
            edges = self.trials.search(self.mixer.chain(alone, cause.failing), self.tests)
            if len(found := units(edges)) != 1:
                return
            yield Cause(found[0], edges[0].passing, edges[0].failing)
            names += found[0]
