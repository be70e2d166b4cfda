"""From what each test wants to one run now, and a guess at those that follow."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from wheelhound.bisect.search.decision import Conditions, Observation, Probe, Settled
from wheelhound.bisect.search.forecast import forecast


@dataclass(frozen=True)
class Wish:
    """A run of these tests, or of all, at a position."""

    position: int
    tests: list[str] | None
    confirms: bool = False


def schedule(
    probes: Mapping[str, Probe],
    decided: Mapping[tuple[Observation, ...], Probe | Settled],
    conditions: Conditions,
    guesses: int,
) -> list[Wish]:
    """Return the run that most tests want, and then up to so many `guesses`, which do not change the first.

    `decided` has the step for each history that a test has. Confirming comes last, so that tests share its runs.
    """
    narrowing = {test: probe for test, probe in probes.items() if not probe.confirms}
    votes = Counter(probe.position for probe in (narrowing or probes).values())
    first, *others = (position for position, _ in votes.most_common())
    if not narrowing:
        return [
            Wish(first, [test for test, probe in probes.items() if probe.position == first], confirms=True)
        ]

    def wish(position: int, after: int) -> Wish:
        wanting = (
            t for t, p in narrowing.items() if p.position == after or p.window[0] < position < p.window[1]
        )
        return Wish(position, list(wanting))

    # By position, and by how many runs there come before it.
    wishes = {(position, 0): wish(position, position) for position in (first, *others)}
    for history, step in decided.items():
        if isinstance(step, Probe) and step.position == first and not step.confirms:
            for probe, earlier in islice(forecast(history, conditions, step), guesses):
                wishes.setdefault((probe.position, earlier), wish(probe.position, first))
            break
    return list(wishes.values())[: 1 + guesses]
