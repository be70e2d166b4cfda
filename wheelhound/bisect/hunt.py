"""The orchestrator: ask the search about every test, run the builds that they want, and repeat."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from statistics import median

from wheelhound._core.errors import MachineError, UsageError
from wheelhound._core.model import Build, Failure, Outcome, Run
from wheelhound.bisect.bench import Bench, tests_in
from wheelhound.bisect.judge import Judge, Sighting
from wheelhound.bisect.leads import Leads
from wheelhound.bisect.lookahead import Decided, Lookahead
from wheelhound.bisect.search import (
    HUNT_RUNS,
    Field,
    Observation,
    Probe,
    Settled,
    decide,
)
from wheelhound.runners.lab import LocalLab
from wheelhound.runners.prefetch import Prefetcher

_FAULT_TRIES = 2
_FAULTS_IN_A_ROW = 8  # then it is the machine, and not a few builds that are too big for it
_HUNT_SECONDS = 900
_MOST_CACHE_LOOKUPS = 4096


@dataclass
class Question:
    tests: list[str] | None = None  # None: all
    scan: bool = False
    verdicts_only: bool = False  # a change in printed output is no finding
    normal: dict[str, Failure] = field(default_factory=dict)


def _machine_failed(run: Run, outcome: Outcome) -> MachineError:
    return MachineError(
        f"The machine failed ({outcome.details['fault'].replace('_', ' ')}) on {run.build.name}, which says "
        f"nothing about the build. Mend it and run the same command again.\n{outcome.text}"
    )


class Hunt:
    def __init__(self, bench: Bench, builds: list[Build], question: Question, leads: Leads) -> None:
        """`builds` runs from the good end to the bad end."""
        self.bench, self.builds, self._question, self._leads = bench, builds, question, leads
        self._workspace, self._plan = bench.runner.workspace, bench.runner.plan
        self._position = {build.ref: position for position, build in enumerate(builds)}
        self.last = len(builds) - 1
        # Nothing may share the machine with a run whose number might be a timing.
        self._width = 1 if self._plan.metric else self._workspace.jobs
        lab, self._ahead = bench.runner.lab, None
        if isinstance(lab, LocalLab) and self._width == 1 and not self._plan.metric:
            self._ahead = Lookahead(bench, builds, Prefetcher(lab))
        few = len(builds) <= _MOST_CACHE_LOOKUPS
        self._cached = frozenset(i for i, build in enumerate(builds) if few and bench.is_cached(build))
        self._judges: dict[str, Judge] = {}
        self._waits: list[float] = []  # for each new build, beyond its test's time
        self.settled: dict[str, Settled] = {}

    def judge(self, test: str) -> Judge:
        if test not in self._judges:
            self._judges[test] = Judge(
                self._plan,
                self.last,
                self._question.scan,
                self._question.normal.get(test),
                self._question.verdicts_only,
            )
        return self._judges[test]

    def raw_sightings(self, test: str) -> list[Sighting]:
        """A machine fault is no verdict: the run is tried again, and then the build is stepped around."""
        seen, faults = [], Counter[int]()
        for sheet in self.bench.sheets:
            position = self._position.get(sheet.run.build.ref)
            if (
                position is not None
                and sheet.run.build.ref not in self.bench.gaps
                and (outcome := sheet.outcome(test))
            ):
                faults[position] += outcome.status == "fault" and not sheet.replayed
                if outcome.status != "fault" or faults[position] >= _FAULT_TRIES:
                    seen.append(Sighting(position, sheet.run, outcome))
        return seen

    def sightings(self, test: str) -> list[Sighting]:
        raw = self.raw_sightings(test)
        labelled = self.judge(test).label(raw)
        return labelled if isinstance(labelled, list) else raw

    def _suspicion(self, tests: list[str]) -> dict[int, float]:
        sheets = [sheet for sheet in self.bench.sheets if sheet.run.build.ref == self.builds[-1].ref]
        if self._question.scan or not sheets:
            return {}
        return self._leads.suspicion(filter(None, map(sheets[0].outcome, tests)))

    def _field(self, open_tests: list[str]) -> Field:
        runs = [sheet.run for sheet in self.bench.sheets if sheet.run.build.ref in self._position]
        seconds = max(median(run.seconds for run in runs), 0.01)
        return Field(
            size=len(self.builds),
            missing=frozenset(self._position[ref] for ref in self.bench.gaps if ref in self._position),
            ready=self._cached,
            # A new build also costs bytes and disk, even when a prefetch hides its time.
            build_cost=max(median(self._waits or [0]) / seconds, 3.0),
            confidence=self._workspace.config.confidence,
            scan=self._question.scan,
            width=self._width,
            alone=len(open_tests) <= 1,
            hunt_runs=max(2, min(HUNT_RUNS, int(_HUNT_SECONDS / seconds))),
            out_of_runs=len(runs) >= self._workspace.config.max_runs,
            leads=self._suspicion(open_tests),
        )

    def run(self) -> None:
        try:
            tests = self._run_ends()
            # Tests that pass at both ends are rerun for a rare failure only if nothing else differs.
            self._settle(tests, hunting=False)
            if all(step.reason in ("passes", "fails", "untestable") for step in self.settled.values()):
                quiet = [test for test in tests if self.settled[test].reason == "passes"]
                if quiet and not self._plan.metric:
                    runs = self._field(quiet).hunt_runs
                    self._workspace.progress.say(
                        f"nothing differs so far; running the bad end {runs} times in all, in case the failure is rare"
                    )
                self._settle(quiet, hunting=True)
        finally:
            if self._ahead:
                self._ahead.close()

    def _run_ends(self) -> list[str]:
        ends, wanted = [self.builds[0], self.builds[-1]], self._question.tests

        def covered(build: Build) -> bool:
            sheets = [sheet for sheet in self.bench.sheets if sheet.run.build.ref == build.ref]
            return any(all(map(s.outcome, wanted)) if wanted else s.whole for s in sheets)

        if self._ahead and not any(map(covered, ends)):
            self._ahead.start(wanted, self._field)
        self.bench.run(
            [(end, wanted) for end in ends if not (covered(end) or end.ref in self.bench.gaps)], self._width
        )
        for end in ends:
            if end.ref in self.bench.gaps:
                raise UsageError(f"{end.name} cannot be tested: {self.bench.gaps[end.ref]}")
        refs = {end.ref for end in ends}
        return wanted or tests_in([sheet.run for sheet in self.bench.sheets if sheet.run.build.ref in refs])

    def _settle(self, tests: list[str], hunting: bool) -> None:
        while tests:
            known = self._field(tests)
            known = known if hunting else replace(known, hunt_runs=1)
            decided: dict[tuple[Observation, ...], Probe | Settled] = {}  # tests often share a history
            probes: dict[str, Probe] = {}
            for test in tests:
                step = self.judge(test).label(self.raw_sightings(test))
                if isinstance(step, list):
                    history = tuple((s.position, s.label) for s in step)
                    step = decided[history] = decided.get(history) or decide(history, known)
                if isinstance(step, Probe) and not known.out_of_runs:
                    probes[test] = step
                else:
                    self.settled[test] = step if isinstance(step, Settled) else Settled("budget")
            if hunting and any(step.changes for step in self.settled.values()):
                hunting = False
            tests = list(probes)
            if probes:
                self._probe(probes, decided, known)
        self._check_machine()

    def _probe(self, probes: dict[str, Probe], decided: Decided, known: Field) -> None:
        votes = Counter(position for probe in probes.values() for position in probe.positions)
        chosen = [position for position, _ in votes.most_common(self._width)]
        jobs: list[tuple[Build, list[str] | None]] = [
            (
                self.builds[at],
                [t for t, p in probes.items() if at in p.positions or p.window[0] < at < p.window[1]],
            )
            for at in chosen
        ]
        self._estimate(probes)
        if self._ahead:
            jobs = [(self.builds[self._ahead.before(chosen[0], decided, known)], jobs[0][1])]
        tested = {sheet.run.build.ref for sheet in self.bench.sheets}
        started, count = time.monotonic(), len(self.bench.sheets)
        self.bench.run(jobs, self._width)
        self._check_progress()
        for sheet in self.bench.sheets[count:]:
            if sheet.run.build.ref not in tested:
                self._waits.append(time.monotonic() - started - sheet.run.seconds)

    def _estimate(self, probes: dict[str, Probe]) -> None:
        windows = {probe.window for probe in probes.values()}
        builds = sum(math.ceil(math.log2(high - low)) for low, high in windows if high - low > 1)
        seconds = median(sheet.run.seconds for sheet in self.bench.sheets)
        # Confirming takes about four more runs.
        self._workspace.progress.remaining(
            builds, (builds + 4) * seconds + builds * median(self._waits or [0])
        )

    def _check_progress(self) -> None:
        for end in (self.builds[0], self.builds[-1]):
            if end.ref in self.bench.gaps:
                raise MachineError(
                    f"{end.name} is no longer there: {self.bench.gaps[end.ref]}. Try again later."
                )
        latest = [sheet.run for sheet in self.bench.sheets[-_FAULTS_IN_A_ROW:]]
        if len(latest) == _FAULTS_IN_A_ROW and {o.status for run in latest for o in run.outcomes} == {
            "fault"
        }:
            raise _machine_failed(latest[-1], latest[-1].outcomes[-1])

    def _check_machine(self) -> None:
        """If the machine kept every test from running at an end, nothing can be said."""
        fault = None
        for test, step in self.settled.items():
            ends = (s for s in self.raw_sightings(test) if s.position in (0, self.last))
            fault = next((s for s in ends if s.outcome.status == "fault"), None)
            if fault is None or step.reason != "untestable":
                return
        if fault:
            raise _machine_failed(fault.run, fault.outcome)
