"""Guess which runs the search will ask for next, so that they can be fetched or made ahead."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count

from wheelhound.bisect.search.decision import PASS, SKIP, Conditions, Observation, Probe, decide

_SOME_FAILURE = "failure"


def forecast(
    history: Sequence[Observation], conditions: Conditions, probe: Probe
) -> Iterator[tuple[Probe, int]]:
    """Yield the probes that may follow `probe`, the likeliest first.

    Each comes with the number of runs at its position that precede it from now on, that of `probe` included.
    """
    failure = next((each.label for each in history if each.label not in (PASS, SKIP)), _SOME_FAILURE)
    queue: list[tuple[float, int, list[Observation]]] = []
    order = count()

    def branch(chance: float, imagined: list[Observation], step: Probe) -> None:
        fails = _chance_of_failing([*history, *imagined], conditions, step)
        for label, share in ((failure, fails), (PASS, 1 - fails)):
            if share:
                seen = [*imagined, Observation(step.position, label, step.confirms)]
                heapq.heappush(queue, (-chance * share, next(order), seen))

    branch(1.0, [], probe)
    while queue:
        unlikeliness, _, imagined = heapq.heappop(queue)
        step = decide([*history, *imagined], conditions)
        if isinstance(step, Probe) and not step.confirms:
            yield step, sum(each.position == step.position for each in imagined)
            branch(-unlikeliness, imagined, step)


def _chance_of_failing(history: Sequence[Observation], conditions: Conditions, probe: Probe) -> float:
    failed = [
        each.label != PASS for each in history if each.position == probe.position and each.label != SKIP
    ]
    if failed:
        return sum(failed) / len(failed)
    if probe.position in (0, conditions.size - 1):
        return float(probe.position > 0)
    low, high = probe.window
    return conditions.chance_of_failing(probe.position, probe.window) if low < high else 0.5
