"""The search for one test: from its observations, the next build to run or the conclusion.

Position 0 is the good end and the last position the bad end, whichever is older. A label is PASS, SKIP
(untestable there), or the name of one kind of failure. Nothing here knows of caches, clocks or other runs in progress.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from typing import Literal, NamedTuple

import numpy as np

from wheelhound.bisect.search.posterior import Posterior

PASS, SKIP = "pass", "skip"
Reason = Literal["confident", "budget", "passes", "fails", "reversed", "untestable", "flaky", "restless"]

# A failure that shows 3 times in 10 hides from 13 runs once in 100 searches.
HUNT_RUNS = 13
SCAN_BUILDS = 64
_END_REPEATS = 3
# A failure proves more than a pass, which may be a flake's luck. Splitting 4:3 toward the bad end costs
# a tenth of a build per search, and saves more than that in confirming runs.
_LEAN = 0.57
_MOST_BROKEN_BUILDS = 16
_MOST_FAILED_BUILDS = 6
_BUILD_COST = 10.0  # of a new build, in runs
# A test that is seen to flake stops at a twentieth of the allowed doubt: real runs are less independent
# than the model's, and the stated confidence must hold for each rate, not only on average.
_FLAKY_MARGIN = 20


class Observation(NamedTuple):
    position: int
    label: str
    confirms: bool = False  # the run answered a Probe that confirms


@dataclass(frozen=True)
class Conditions:
    """What is known of the range, apart from this test's observations."""

    size: int
    missing: frozenset[int] = frozenset()  # no build exists
    unbuildable: frozenset[int] = frozenset()  # the same, but each took a build from source to learn
    rough: bool = False  # the answer is only a guide, so no run is repeated
    confidence: float = 0.99
    scan: bool = False
    alone: bool = True  # no other test shares the builds
    hunt_runs: int = HUNT_RUNS
    out_of_runs: bool = False
    leads: Mapping[int, float] | None = None  # likely first bad positions, in shares that add up to 1

    @cached_property
    def _led(self) -> list[float]:
        return list(accumulate((self.leads or {}).get(position, 0.0) for position in range(self.size)))

    def chance_of_failing(self, position: int, window: tuple[int, int]) -> float:
        """Return the share of the window's weight that lies up to this position."""
        low, high = map(self.weight, window)
        return (self.weight(position) - low) / (high - low)

    def weight(self, position: int) -> float:
        """Return the weight of all positions up to this one. Leads get half, so wrong ones cost about one build."""
        return position + (self.size - 1) * self._led[position] if self.leads else position


@dataclass(frozen=True)
class Probe:
    """Run the test at `position`. A run strictly inside `window` would help too.

    A run that `confirms` must be made now, alone, and from a clean state.
    """

    position: int
    window: tuple[int, int] = (0, 0)
    confirms: bool = False


@dataclass(frozen=True)
class Change:
    """The outcome changes between two tested positions; `near` is the one on the good end's side."""

    near: int
    far: int
    near_label: str
    far_label: str
    confidence: float


@dataclass(frozen=True)
class Settled:
    """The search is over."""

    reason: Reason
    changes: tuple[Change, ...] = ()


def decide(observations: Sequence[Observation], conditions: Conditions) -> Probe | Settled:
    """Return the next run, or the conclusion."""
    step = _Search(observations, conditions).decide()
    return Settled("budget") if conditions.out_of_runs and isinstance(step, Probe) else step


def _merge_twins(observations: Sequence[Observation]) -> list[Observation]:
    """Failures that take turns on one build (heap corruption aborts or segfaults) are one failure."""
    alias: dict[str, str] = {}
    first_at: dict[int, str] = {}

    def root(label: str) -> str:
        while label in alias:
            label = alias[label]
        return label

    for position, label, _ in observations:
        if label not in (PASS, SKIP):
            first, this = root(first_at.setdefault(position, label)), root(label)
            if first != this:
                alias[this] = first
    return [each._replace(label=root(each.label)) for each in observations]


class _Search:
    def __init__(self, observations: Sequence[Observation], conditions: Conditions) -> None:
        self.conditions, self.last = conditions, conditions.size - 1
        judged = [each for each in _merge_twins(observations) if each.label != SKIP]
        self.seen = [(each.position, each.label) for each in judged]
        self.confirming = [(each.position, each.label) for each in judged if each.confirms]
        self.runs = Counter(position for position, _ in self.seen)
        self.label = dict(self.seen)
        self.broken = ({each.position for each in observations} | conditions.unbuildable) - self.runs.keys()

    def decide(self) -> Probe | Settled:
        if {0, self.last} & (self.broken | self.conditions.missing):
            return Settled("untestable")
        if probe := self._repeat((self.last, 0), 1):
            return probe
        if not {0, self.last} <= self.runs.keys():
            return Settled("budget")
        if any(label != self.label[position] for position, label in self.seen):
            return self._flaky()
        if self.conditions.scan:
            return self._scan() or self._steady()
        return self._check_ends() or self._steady()

    def _check_ends(self) -> Probe | Settled | None:
        good_passes, bad_passes = self.label[0] == PASS, self.label[self.last] == PASS
        if not good_passes:
            doubted = (0, self.last) if bad_passes else (0,)
            return self._repeat(doubted, _END_REPEATS) or Settled("reversed" if bad_passes else "fails")
        if bad_passes:
            return self._repeat((self.last,), self.conditions.hunt_runs) or Settled("passes")
        # One early repeat exposes half the flaky tests before they send the search the wrong way.
        return self._repeat((self.last,), 2)

    def _repeat(self, positions: Sequence[int], times: int, confirms: bool = False) -> Probe | None:
        fewest = min(positions, key=self.runs.__getitem__)
        if self.runs[fewest] >= (1 if self.conditions.rough else times) or self.conditions.out_of_runs:
            return None
        return Probe(fewest, confirms=confirms)

    def _confirm(self, passing: tuple[int, str], failing: tuple[int, str]) -> Probe | None:
        """Ask for what is lacking of this: the one side passes, then the other fails, then the first passes again.

        The failing side has failed before, so no one change in the machine or in a service can explain it all.
        """
        wanted = [passing, failing, passing]
        for observation in self.confirming:
            if wanted and observation == wanted[0]:
                del wanted[0]
        return Probe(wanted[0][0], confirms=True) if wanted else None

    def _scan(self) -> Probe | None:
        """Halve the widest untested stretch, until the range or the allowance is used up."""
        if len(self.runs) + len(self.broken) >= SCAN_BUILDS or self.conditions.out_of_runs:
            return None
        for near, far in sorted(pairwise(sorted(self.runs)), key=lambda pair: pair[0] - pair[1]):
            if pick := self._split(near, far):
                return Probe(pick, (0, self.last))
        return None

    def _steady(self) -> Probe | Settled:
        """No build has both passed and failed: find the edges of each stretch of one outcome."""
        stretches = self._stretches()
        edges = list(pairwise(stretches))
        if not edges:
            return Settled("passes" if self.label[0] == PASS else "fails")
        if not self.conditions.scan:
            # What broke and was mended before the last pass has nothing to do with the bad end.
            edges = edges[max(i for i, (near, _) in enumerate(edges) if self.label[near[0]] == PASS) :]
        # An outcome that comes back may be a flake that has not yet been caught on one build.
        recurs = len({self.label[stretch[0]] for stretch in stretches}) < len(stretches)
        changes = []
        for near, far in reversed(edges):
            step = self._edge(near, far, repeats=3 if recurs else 2)
            if isinstance(step, Probe):
                return step
            if step:
                changes.append(step)
        return Settled("budget" if self.conditions.out_of_runs else "confident", tuple(reversed(changes)))

    def _stretches(self) -> list[list[int]]:
        stretches: list[list[int]] = []
        for label, group in groupby(sorted(self.runs), key=self.label.__getitem__):
            since_pass = []
            for stretch in reversed(stretches):
                if self.label[stretch[0]] == PASS:
                    break
                since_pass.append(self.label[stretch[0]])
            if label in since_pass:
                # Another failure came and went while this one lay hidden behind it.
                del stretches[len(stretches) - since_pass.index(label) :]
                stretches[-1].extend(group)
            else:
                stretches.append(list(group))
        return stretches

    def _edge(self, near: list[int], far: list[int], repeats: int) -> Probe | Change | None:
        low, high = near[-1], far[0]
        if not self.conditions.out_of_runs and (pick := self._split(low, high)):
            return Probe(pick, (low, high))
        if self.conditions.rough:
            return Change(low, high, self.label[low], self.label[high], 0.0)
        start, stop = (far[-1], near[0]) if self.label[high] == PASS else (near[0], far[-1])
        failure = self.label[stop]
        inside = {*near, *far}
        seen = [(abs(p - start), label == failure) for p, label in self.seen if p in inside]

        def confidence(*more: int) -> float:
            hoped = [(abs(p - start), self.label[p] == failure) for p in more]
            edge = sorted((abs(low - start), abs(high - start)))
            return Posterior(abs(stop - start) + 1, seen + hoped).between(*edge)

        passing, failing = (high, low) if start > stop else (low, high)
        lacking = self._confirm((passing, self.label[passing]), (failing, failure))
        lacking = lacking or self._repeat((low, high), repeats, confirms=True)
        if lacking and not self.conditions.out_of_runs:
            return lacking
        if not lacking and (reached := confidence()) >= self.conditions.confidence:
            return Change(low, high, self.label[low], self.label[high], reached)
        if self.conditions.out_of_runs:
            # A range blames nobody, so it may be given with the confidence that it has.
            if high - low == 1:  # the pass is what is in doubt, so fall back on the one beyond it
                low, high = (low, far[:2][-1]) if start > stop else (near[-2:][0], high)
            wide = high - low > 1
            return Change(low, high, self.label[low], self.label[high], confidence()) if wide else None
        return Probe(max((low, high), key=confidence), confirms=True)

    def _split(self, low: int, high: int) -> int | None:
        """Return the untested position that best divides the stretch between two tested ones."""
        broken = sorted(p for p in self.broken if low < p < high)
        closed = self.conditions.missing | self.broken | self.runs.keys()
        spans = [(low, high)]
        if broken:
            # Breakages come in runs of commits: look on either side of them first.
            spans = sorted([(low, broken[0]), (broken[-1], high)], key=lambda s: s[0] - s[1])
            failed = self.conditions.unbuildable.intersection(broken)
            if len(broken) < _MOST_BROKEN_BUILDS and len(failed) < _MOST_FAILED_BUILDS:
                spans += sorted(pairwise(broken), key=lambda s: s[0] - s[1])
        for start, stop in spans:
            if options := [p for p in range(start + 1, stop) if p not in closed]:
                share, weight = (
                    _LEAN if self.conditions.alone and not self.conditions.scan else 0.5,
                    self.conditions.weight,
                )
                aim = weight(start) + (weight(stop) - weight(start)) * share
                index = bisect_left(options, aim, key=weight)
                return min(options[max(index - 1, 0) : index + 1], key=lambda p: abs(weight(p) - aim))
        return None

    def _flaky(self) -> Probe | Settled:
        failures = [(position, label) for position, label in self.seen if label != PASS]
        at_bad = [failure for failure in failures if failure[0] == self.last]
        peak, failure = (at_bad or failures)[0]
        questions = [(0, self.last)]
        if self.conditions.scan and not at_bad and peak != 0:
            questions = [(0, peak), (self.last, peak)]
        changes = []
        for start, stop in questions:
            step = self._weigh(start, stop, failure)
            if isinstance(step, Probe):
                return step
            if step:
                changes.append(step)
        if self.conditions.out_of_runs:
            return Settled("budget", tuple(changes))
        return Settled("confident" if changes else "flaky", tuple(changes))

    def _weigh(self, start: int, stop: int, failure: str) -> Probe | Change | None:
        """Place one step up in the rate of `failure`, going from `start` to `stop`."""
        conditions, sign = self.conditions, 1 if stop > start else -1
        places = np.arange(start, stop + sign, sign)
        low, high = sorted((start, stop))
        seen = [(p, label) for p, label in self.seen if low <= p <= high and label in (PASS, failure)]
        runs = Counter(position for position, _ in seen)
        belief = Posterior(len(places), [(abs(p - start), label != PASS) for p, label in seen])
        doubt = (1 - conditions.confidence) / _FLAKY_MARGIN
        if belief.no_culprit >= conditions.confidence:
            return None

        def mask(positions: "set[int] | frozenset[int]") -> "np.typing.NDArray[np.bool_]":
            flags = np.zeros(conditions.size, dtype=bool)
            flags[list(positions)] = True
            return flags[places]

        def change(a: int, b: int) -> Change:
            (near, near_label), (far, far_label) = sorted([(int(places[a]), PASS), (int(places[b]), failure)])
            return Change(near, far, near_label, far_label, belief.between(a, b))

        usable = ~mask(conditions.missing | self.broken | (self.runs.keys() - runs.keys()))
        usable[[0, -1]] = True
        posts = np.flatnonzero(usable)
        best = int(np.diff(belief.at_or_before[posts]).argmax())
        a, b = int(posts[best]), int(posts[best + 1])
        edge = int(places[a]), int(places[b])
        if belief.between(a, b) >= 1 - doubt:
            if not (lacking := self._confirm((edge[0], PASS), (edge[1], failure))):
                return change(a, b)
            if not conditions.out_of_runs:
                return lacking
        if conditions.out_of_runs:
            tested = sorted(abs(p - start) for p in runs)
            spans = [(x, y) for x in tested for y in tested if y - x > 1]
            likely = [span for span in spans if belief.between(*span) >= conditions.confidence]
            return change(*min(likely, key=lambda span: span[1] - span[0])) if likely else None
        cost = np.where(mask(set(self.runs)), 1.0, 1.0 + _BUILD_COST)
        pick = int(places[np.where(usable, belief.information() / cost, -1.0).argmax()])
        # The last runs fall on the edge anyway, so let them count toward confirming it.
        return Probe(pick, confirms=pick in edge and belief.between(a, b) >= conditions.confidence)
