"""The search for one test: from its observations, the next builds to run or the conclusion. No I/O.

Position 0 is the good end and the last position the bad end, whichever is older. An observation is a
position and a label: PASS, SKIP (untestable there), or the name of one kind of failure.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from typing import Literal

import numpy as np

from wheelhound.bisect.posterior import Posterior

PASS, SKIP = "pass", "skip"
Observation = tuple[int, str]
Reason = Literal["confident", "budget", "passes", "fails", "reversed", "untestable", "flaky", "restless"]

# A failure that shows 3 times in 10 hides from 13 runs once in 100 searches.
HUNT_RUNS = 13
SCAN_BUILDS = 64
_END_REPEATS = 3
# A failure proves more than a pass, which may be a flake's luck. Splitting 4:3 toward the bad end costs
# a tenth of a build per search, and saves more than that in confirming runs.
_LEAN = 0.57
_MOST_BROKEN_BUILDS = 16
_MOST_IMAGINED_RUNS = 40
# A test that is seen to flake stops at a twentieth of the allowed doubt: real runs are less independent
# than the model's, and the stated confidence must hold for each rate, not only on average.
_FLAKY_MARGIN = 20


@dataclass(frozen=True)
class Field:
    """What is known of the range, apart from this test's observations."""

    size: int
    missing: frozenset[int] = frozenset()  # no build exists
    ready: frozenset[int] = frozenset()  # nothing to download
    build_cost: float = 10.0  # of a new build, in runs
    confidence: float = 0.99
    scan: bool = False
    width: int = 1  # how many builds can run at once
    alone: bool = True  # no other test shares the builds
    hunt_runs: int = HUNT_RUNS
    out_of_runs: bool = False
    leads: Mapping[int, float] | None = None  # likely first bad positions, in shares that add up to 1

    @cached_property
    def _led(self) -> list[float]:
        return list(accumulate((self.leads or {}).get(position, 0.0) for position in range(self.size)))

    def likely_fails(self, position: int, window: tuple[int, int]) -> bool:
        return 2 * self.weight(position) > sum(map(self.weight, window))

    def weight(self, position: int) -> float:
        """Of all positions up to this one. Leads get half, so wrong ones cost about one build."""
        return position + (self.size - 1) * self._led[position] if self.leads else position


@dataclass(frozen=True)
class Probe:
    """Run the test at `positions`. A run strictly inside `window` would help too."""

    positions: tuple[int, ...]
    window: tuple[int, int] = (0, 0)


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
    reason: Reason
    changes: tuple[Change, ...] = ()


def decide(observations: Sequence[Observation], field: Field) -> Probe | Settled:
    step = _Search(observations, field).decide()
    return Settled("budget") if field.out_of_runs and isinstance(step, Probe) else step


def spare_run(observations: Sequence[Observation], field: Field, probe: Probe) -> int | None:
    """A tested position to run while the probe's build downloads, if that would save a run later.

    Confirming a culprit takes runs that show the failure to be steady, and any failing build can give some.
    """
    (low, high), label = probe.window, dict(observations)
    if field.scan or label.get(low) != PASS or label.get(high, PASS) in (PASS, SKIP):
        return None

    def runs_left(seen: list[Observation]) -> int:
        """If the culprit is in the middle."""
        for count in range(_MOST_IMAGINED_RUNS):
            if not isinstance(step := decide(seen, field), Probe):
                return count
            at = step.positions[0]
            seen = [*seen, (at, label.get(at, label[high] if field.likely_fails(at, probe.window) else PASS))]
        return _MOST_IMAGINED_RUNS

    return high if runs_left([*observations, (high, label[high])]) < runs_left([*observations]) else None


def _merge_twins(observations: Sequence[Observation]) -> list[Observation]:
    """Failures that take turns on one build (heap corruption aborts or segfaults) are one failure."""
    alias: dict[str, str] = {}
    first_at: dict[int, str] = {}

    def root(label: str) -> str:
        while label in alias:
            label = alias[label]
        return label

    for position, label in observations:
        if label not in (PASS, SKIP):
            first, this = root(first_at.setdefault(position, label)), root(label)
            if first != this:
                alias[this] = first
    return [(position, root(label)) for position, label in observations]


class _Search:
    def __init__(self, observations: Sequence[Observation], field: Field) -> None:
        self.field, self.last = field, field.size - 1
        self.seen = [(p, label) for p, label in _merge_twins(observations) if label != SKIP]
        self.runs = Counter(position for position, _ in self.seen)
        self.label = dict(self.seen)
        self.broken = {position for position, _ in observations} - self.runs.keys()

    def decide(self) -> Probe | Settled:
        if {0, self.last} & (self.broken | self.field.missing):
            return Settled("untestable")
        if untested := tuple(end for end in (0, self.last) if end not in self.runs):
            return Probe(untested)
        if any(label != self.label[position] for position, label in self.seen):
            return self._flaky()
        if self.field.scan:
            return self._scan() or self._steady()
        return self._check_ends() or self._steady()

    def _check_ends(self) -> Probe | Settled | None:
        good_passes, bad_passes = self.label[0] == PASS, self.label[self.last] == PASS
        if not good_passes:
            doubted = (0, self.last) if bad_passes else (0,)
            return self._repeat(doubted, _END_REPEATS) or Settled("reversed" if bad_passes else "fails")
        if bad_passes:
            return self._repeat((self.last,), self.field.hunt_runs) or Settled("passes")
        # One early repeat exposes half the flaky tests before they send the search the wrong way.
        return self._repeat((self.last,), 2)

    def _repeat(self, positions: Sequence[int], times: int) -> Probe | None:
        short = sorted((p for p in positions if self.runs[p] < times), key=lambda p: self.runs[p])
        return Probe(tuple(short[: self.field.width])) if short and not self.field.out_of_runs else None

    def _scan(self) -> Probe | None:
        """Halve the widest untested stretch, until the range or the allowance is used up."""
        if len(self.runs) + len(self.broken) >= SCAN_BUILDS or self.field.out_of_runs:
            return None
        for near, far in sorted(pairwise(sorted(self.runs)), key=lambda pair: pair[0] - pair[1]):
            if picks := self._split(near, far):
                return Probe(picks, (0, self.last))
        return None

    def _steady(self) -> Probe | Settled:
        """No build has both passed and failed: find the edges of each stretch of one outcome."""
        stretches = self._stretches()
        edges = list(pairwise(stretches))
        if not edges:
            return Settled("passes" if self.label[0] == PASS else "fails")
        if not self.field.scan:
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
        return Settled("budget" if self.field.out_of_runs else "confident", tuple(reversed(changes)))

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
        if not self.field.out_of_runs and (picks := self._split(low, high)):
            return Probe(picks, (low, high))
        start, stop = (far[-1], near[0]) if self.label[high] == PASS else (near[0], far[-1])
        failure = self.label[stop]
        inside = {*near, *far}
        seen = [(abs(p - start), label == failure) for p, label in self.seen if p in inside]

        def confidence(*more: int) -> float:
            hoped = [(abs(p - start), self.label[p] == failure) for p in more]
            edge = sorted((abs(low - start), abs(high - start)))
            return Posterior(abs(stop - start) + 1, seen + hoped).between(*edge)

        if probe := self._repeat((low, high), repeats):
            return probe
        # Early repeats, such as spare runs, must not crowd out the passes that tell "always" from "usually".
        if self._had_early_repeats() and (probe := self._repeat((high if start > stop else low,), 3)):
            return probe
        reached = confidence()
        if reached >= self.field.confidence:
            return Change(low, high, self.label[low], self.label[high], reached)
        if self.field.out_of_runs:
            # A range blames nobody, so it may be given with the confidence that it has.
            if high - low == 1:  # the pass is what is in doubt, so fall back on the one beyond it
                low, high = (low, far[:2][-1]) if start > stop else (near[-2:][0], high)
            wide = high - low > 1
            return Change(low, high, self.label[low], self.label[high], confidence()) if wide else None
        return Probe(tuple(sorted((low, high), key=confidence, reverse=True)[: self.field.width]))

    def _had_early_repeats(self) -> bool:
        """Whether anything but the bad end's one early repeat was run again before the last new build."""
        order = [position for position, _ in self.seen]
        return order.index(list(self.runs)[-1]) + 1 - len(self.runs) > 1

    def _split(self, low: int, high: int) -> tuple[int, ...]:
        """The untested builds that best divide the stretch between two tested ones."""
        broken = sorted(p for p in self.broken if low < p < high)
        closed = self.field.missing | self.broken | self.runs.keys()
        spans = [(low, high)]
        if broken:
            # Breakages come in runs of commits: look on either side of them first.
            spans = sorted([(low, broken[0]), (broken[-1], high)], key=lambda s: s[0] - s[1])
            if len(broken) < _MOST_BROKEN_BUILDS:
                spans += sorted(pairwise(broken), key=lambda s: s[0] - s[1])
        for start, stop in spans:
            if options := [p for p in range(start + 1, stop) if p not in closed]:
                parts = self.field.width + 1
                shares = [k / parts for k in range(1, parts)]
                if parts == 2 and self.field.alone and not self.field.scan:
                    shares = [_LEAN]
                before = self.field.weight(start)
                inside = self.field.weight(stop) - before
                aims, slack = [before + inside * share for share in shares], inside / parts / 5
                return tuple(dict.fromkeys(self._nearest(options, aim, slack) for aim in aims))
        return ()

    def _nearest(self, options: list[int], aim: float, slack: float) -> int:
        """A cached build that splits 3:7 still yields 0.88 bits, and saves a download."""
        weight = self.field.weight
        first, last = (bisect_left(options, edge, key=weight) for edge in (aim - slack, aim + slack))
        cached = [p for p in options[first:last] if p in self.field.ready]
        return min(cached or options[max(first - 1, 0) : last + 1], key=lambda p: abs(weight(p) - aim))

    def _flaky(self) -> Probe | Settled:
        failures = [(position, label) for position, label in self.seen if label != PASS]
        at_bad = [failure for failure in failures if failure[0] == self.last]
        peak, failure = (at_bad or failures)[0]
        questions = [(0, self.last)]
        if self.field.scan and not at_bad and peak != 0:
            questions = [(0, peak), (self.last, peak)]
        changes = []
        for start, stop in questions:
            step = self._weigh(start, stop, failure)
            if isinstance(step, Probe):
                return step
            if step:
                changes.append(step)
        if self.field.out_of_runs:
            return Settled("budget", tuple(changes))
        return Settled("confident" if changes else "flaky", tuple(changes))

    def _weigh(self, start: int, stop: int, failure: str) -> Probe | Change | None:
        """Place one step up in the rate of `failure`, going from `start` to `stop`."""
        field, sign = self.field, 1 if stop > start else -1
        places = np.arange(start, stop + sign, sign)
        low, high = sorted((start, stop))
        seen = [(p, label) for p, label in self.seen if low <= p <= high and label in (PASS, failure)]
        runs = Counter(position for position, _ in seen)
        belief = Posterior(len(places), [(abs(p - start), label != PASS) for p, label in seen])
        doubt = (1 - field.confidence) / _FLAKY_MARGIN
        if belief.no_culprit >= field.confidence:
            return None

        def mask(positions: "set[int] | frozenset[int]") -> "np.typing.NDArray[np.bool_]":
            flags = np.zeros(field.size, dtype=bool)
            flags[list(positions)] = True
            return flags[places]

        def change(a: int, b: int) -> Change:
            (near, near_label), (far, far_label) = sorted([(int(places[a]), PASS), (int(places[b]), failure)])
            return Change(near, far, near_label, far_label, belief.between(a, b))

        usable = ~mask(field.missing | self.broken | (self.runs.keys() - runs.keys()))
        usable[[0, -1]] = True
        posts = np.flatnonzero(usable)
        best = int(np.diff(belief.at_or_before[posts]).argmax())
        a, b = int(posts[best]), int(posts[best + 1])
        if belief.between(a, b) >= 1 - doubt:
            if probe := self._repeat((int(places[a]), int(places[b])), 2):
                return probe
            if runs[int(places[a])] and runs[int(places[b])]:
                return change(a, b)
        if field.out_of_runs:
            tested = sorted(abs(p - start) for p in runs)
            spans = [(x, y) for x in tested for y in tested if y - x > 1]
            likely = [span for span in spans if belief.between(*span) >= field.confidence]
            return change(*min(likely, key=lambda span: span[1] - span[0])) if likely else None
        cost = np.where(mask(field.ready | self.runs.keys()), 1.0, 1.0 + field.build_cost)
        worth = np.where(usable, belief.information() / cost, -1.0)
        picks = np.argsort(-worth, kind="stable")[: min(field.width, len(posts))]
        return Probe(tuple(int(places[i]) for i in picks))
