"""Search one timeline: ask the search about every test, make the run that most of them want, and repeat."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

from wheelhound._core.errors import MachineError, NoBuild
from wheelhound._core.model import Isolation, Outcome, Run
from wheelhound._core.run_results import RunResults, tests_in
from wheelhound.bisect.leads import Leads
from wheelhound.bisect.observed import Observed, blames_leftovers, is_out_of_date
from wheelhound.bisect.question import Question
from wheelhound.bisect.run_log import Answer, Request, RunLog
from wheelhound.bisect.schedule import Wish, schedule
from wheelhound.bisect.search.decision import (
    HUNT_RUNS,
    PASS,
    SKIP,
    Conditions,
    Observation,
    Probe,
    Settled,
    decide,
)
from wheelhound.bisect.search.labels import Labeller, Sighting
from wheelhound.builds.timeline import Point, Timeline
from wheelhound.runners.runner import Runner
from wheelhound.runners.workspace import Workspace

_FAULTS_IN_A_ROW = 8  # then it is the machine, and not a few builds that are too big for it
_HUNT_SECONDS = 900
_PREFETCHED = 2
_MOST_REPEATS = 40
_FUTILE_BUILDS = 4  # if so many from source fail and none works, the rest would fail too


@dataclass(frozen=True)
class Fork:
    """A point at which a search needs a new build. Any position inside the window would do."""

    position: int  # its own choice
    window: tuple[int, int]
    tests: list[str]
    is_flaky: bool
    tried: frozenset[int]
    known: Mapping[str, Answer]  # runs at the window's ends, by ref


@dataclass(frozen=True)
class Verdict:
    """How the search ended for one test, and what that rests on."""

    settled: Settled
    sightings: list[Sighting]
    unlabelled: list[Sighting]
    labeller: Labeller

    def with_another(self, results: RunResults, test: str) -> list[Sighting] | None:
        """Return its sightings, and last that in a run from outside the timeline; or None if that says nothing."""
        seen = self.labeller.label([*self.unlabelled, Sighting(-1, results.run, results.outcome(test))])
        return seen if isinstance(seen, list) and seen[-1].label != SKIP else None

    def passes_needed(self, confidence: float) -> int:
        """Return how many passes show that a build is free of the failure, given how often that shows."""
        seen = [s for s in self.sightings if s.label != SKIP]
        failing = {s.position for s in seen if s.label != PASS}
        labels = [s.label for s in seen if s.position in failing]
        if PASS not in labels:
            return 1
        luck = (labels.count(PASS) + 1) / (len(labels) + 1)
        return min(math.ceil(math.log((1 - confidence) / 10, luck)), _MOST_REPEATS)


@dataclass(frozen=True)
class Bisection:
    """A finished search of one timeline. Positions count from its good end."""

    timeline: Timeline
    verdicts: dict[str, Verdict]
    missing: dict[int, str]  # positions without a build, and why
    runs: list[Run]

    @property
    def points(self) -> tuple[Point, ...]:
        return self.timeline.good_first

    @property
    def last(self) -> int:
        return len(self.timeline.points) - 1


class Bisector:
    """Used once. `known` holds runs of the whole suite that were made before the timeline was chosen, by ref.

    `steer` may choose the next new build in the search's place. That changes the cost, and nothing that is concluded.
    """

    def __init__(
        self,
        workspace: Workspace,
        runner: Runner,
        log: RunLog,
        timeline: Timeline,
        question: Question,
        known: Mapping[str, Answer],
        steer: Callable[[Fork], int] | None = None,
    ) -> None:
        self._config, self._progress, self._runner, self._log = (
            workspace.config,
            workspace.progress,
            runner,
            log,
        )
        self._timeline, self._points, self._question = timeline, timeline.good_first, question
        self._last, self._leads = len(self._points) - 1, Leads(runner, timeline)
        # Nothing may share the machine with a run whose number might be a timing.
        self._jobs = 1 if runner.suite.metric else workspace.jobs
        self._observed, self._missing, self._started_over = Observed(), dict[int, str](), False
        self._labellers: dict[str, Labeller] = {}
        self._verdicts: dict[str, Verdict] = {}
        self._steer, self._judged = steer, set[int]()
        self._waits: list[float] = []  # for each new build, beyond its test's time
        for position, point in enumerate(self._points if known else ()):
            if point.build.ref in known:
                self._observed.add(position, known[point.build.ref], None)

    def bisect(self) -> Bisection:
        """Search until every test is settled. Raise MachineError if the machine keeps that from happening."""
        tests = self._run_ends()
        self._settle(tests, hunting=False)
        if self._nothing_differs() and any(run.borrowed for run in self._observed.runs):
            self._observed.raise_floor(Isolation.ALL)  # what looked like a download may be a build's own work
            self._settle(tests, hunting=False)
        # Tests that pass at both ends are rerun for a rare failure only if nothing else differs.
        quiet = [test for test in tests if self._verdicts[test].settled.reason == "passes"]
        suite = self._runner.suite
        # A built-in suite is seeded, so another run would do just the same.
        if (
            quiet
            and self._nothing_differs()
            and not (suite.metric or suite.is_built_in or self._question.rough)
        ):
            runs = self._conditions(quiet).hunt_runs
            self._progress.say(
                f"nothing differs so far; running the bad end {runs} times in all, in case the failure is rare"
            )
            self._settle(quiet, hunting=True)
        self._runner.prefetch([])
        self._check_machine()
        return Bisection(
            self._timeline, {t: self._verdicts[t] for t in tests}, self._missing, self._observed.runs
        )

    def _nothing_differs(self) -> bool:
        return all(v.settled.reason in ("passes", "fails", "untestable") for v in self._verdicts.values())

    def _run_ends(self) -> list[str]:
        """Run both ends, the bad one first, and return the tests to search for."""
        wanted = self._question.tests
        ends = [end for end in (self._last, 0) if not self._observed.at(end)]
        for number, end in enumerate(ends):
            self._runner.prefetch([self._points[each] for each in ends[number:]])
            self._run(Wish(end, wanted), [Wish(later, wanted) for later in ends[number + 1 :]])
            if end in self._missing:
                raise NoBuild(f"{self._points[end].build.name} cannot be tested: {self._missing[end]}")
        runs = [results.run for end in (0, self._last) for results in self._observed.at(end)]
        # A script is also a test where only it can show a change: in what it prints, or by a match of that.
        scripts = [outcome for run in runs for outcome in run.outcomes if outcome.holds_tests]
        is_telling = self._runner.suite.match or all(script.status == "pass" for script in scripts)
        return wanted or list(dict.fromkeys([*tests_in(runs), *(s.test for s in scripts if is_telling)]))

    def _settle(self, tests: list[str], hunting: bool) -> None:
        while tests:
            conditions = self._conditions(tests)
            if not hunting:
                conditions = replace(conditions, hunt_runs=1)
            decided: dict[tuple[Observation, ...], Probe | Settled] = {}  # tests often share a history
            probes: dict[str, Probe] = {}
            for test in tests:
                step = self._step(test, conditions, decided)
                if step is None:
                    break  # some runs are believed no more, so every test is asked again
                if isinstance(step, Probe):
                    probes[test] = step
                elif step.changes:
                    hunting = False
            else:
                tests = list(probes)
                if probes:
                    self._probe(probes, decided, conditions)

    def _step(
        self, test: str, conditions: Conditions, decided: dict[tuple[Observation, ...], Probe | Settled]
    ) -> Probe | Settled | None:
        """Return what the search says of one test, or None if that made it drop runs."""
        unlabelled, labeller = self._observed.sightings(test, self._missing), self._labeller(test)
        seen, step = unlabelled, labeller.label(unlabelled)
        if isinstance(step, list):
            seen, history = step, tuple(Observation(s.position, s.label, s.run.confirms) for s in step)
            self._judged |= {s.position for s in seen if s.label != SKIP}
            step = decided[history] = decided.get(history) or decide(history, conditions)
            if not conditions.out_of_runs and self._drop_runs_in_doubt(seen, step):
                return None
        if isinstance(step, Probe) and conditions.out_of_runs:
            step = Settled("budget")
        if isinstance(step, Settled):
            self._verdicts[test] = Verdict(step, seen, unlabelled, labeller)
        return step

    def _drop_runs_in_doubt(self, seen: list[Sighting], step: Probe | Settled) -> bool:
        floor = self._observed.floor
        if blames_leftovers(seen, step, floor):
            self._progress.say("files that runs leave behind may decide the test; keeping each build's apart")
            self._observed.raise_floor(Isolation(floor + 1))
            return True
        if not self._started_over and is_out_of_date(seen, bool(self._runner.suite.metric)):
            self._progress.say("a build no longer does what it did; starting over")
            self._started_over = True
            self._observed.clear()
            self._log.forget()
            return True
        return False

    def _labeller(self, test: str) -> Labeller:
        if test not in self._labellers:
            self._labellers[test] = self._question.labeller(test, self._runner.suite, self._last)
        return self._labellers[test]

    def _usual_seconds(self) -> float:
        return max(median(run.seconds for run in self._observed.runs), 0.01)

    def _conditions(self, tests: list[str]) -> Conditions:
        at_bad_end = [] if self._question.scan else self._observed.at(self._last)[:1]
        return Conditions(
            size=len(self._points),
            missing=self._out_of_reach(),
            unbuildable=frozenset(at for at in self._missing if self._points[at].build.takes_a_build),
            rough=self._question.rough,
            confidence=self._config.confidence,
            scan=self._question.scan,
            alone=len(tests) <= 1,
            hunt_runs=max(2, min(HUNT_RUNS, int(_HUNT_SECONDS / self._usual_seconds()))),
            out_of_runs=len(self._observed.runs) >= self._config.max_runs,
            leads=self._leads.suspicion(map(at_bad_end[0].outcome, tests)) if at_bad_end else None,
        )

    def _tried(self) -> frozenset[int]:
        return frozenset(self._observed.positions | self._missing.keys())

    def _out_of_reach(self) -> frozenset[int]:
        """Return the positions without a build. Once building has proved futile, those are all the untried ones."""
        built = {at for at in self._tried() if self._points[at].build.takes_a_build}
        if len(built) < _FUTILE_BUILDS or built & self._judged:
            return frozenset(self._missing)
        return frozenset(range(self._last)) - self._observed.positions

    def _steered(self, wish: Wish, probes: Mapping[str, Probe]) -> Wish:
        """Return the wish that `steer` puts in the place of one for a new build."""
        if not self._steer or wish.confirms or self._observed.at(wish.position):
            return wish
        asking = {test: probe for test, probe in probes.items() if not probe.confirms}
        own = next(probe.window for probe in asking.values() if probe.position == wish.position)
        is_flaky = own == (0, 0)
        window = (0, self._last) if is_flaky else own
        tests = [test for test, probe in asking.items() if probe.window == own]
        known = {
            self._points[end].build.ref: Answer(results)
            for end in window
            for results in self._observed.at(end)
            if results.covers(tests) and not is_flaky
        }
        position = self._steer(Fork(wish.position, window, tests, is_flaky, self._tried(), known))
        inside = [test for test, probe in asking.items() if probe.window[0] < position < probe.window[1]]
        return wish if position == wish.position else Wish(position, list(dict.fromkeys(tests + inside)))

    def _probe(
        self,
        probes: dict[str, Probe],
        decided: Mapping[tuple[Observation, ...], Probe | Settled],
        conditions: Conditions,
    ) -> None:
        now, *later = schedule(probes, decided, conditions, 2 * self._jobs + _PREFETCHED)
        if (steered := self._steered(now, probes)) != now:
            now, later = steered, []
        self._estimate(probes)
        new = dict.fromkeys(
            w.position for w in later if w.position != now.position and not self._observed.at(w.position)
        )
        likely = [self._points[position] for position in new][:_PREFETCHED]
        self._runner.prefetch([self._points[now.position]], likely if self._jobs == 1 else [])
        is_new, started = not self._observed.at(now.position), time.monotonic()
        self._run(now, later[: self._config.max_runs - len(self._observed.runs) - 1])
        if is_new and now.position not in self._missing:
            self._waits.append(max(time.monotonic() - started - self._observed.runs[-1].seconds, 0))
        self._check_progress()

    def _request(self, wish: Wish) -> Request:
        isolation = self._observed.floor
        if wish.confirms:
            isolation = Isolation.ALL
        elif self._question.scan or wish.position in (0, self._last):
            # "No change" rests on these runs, and nothing else would check them.
            isolation = max(isolation, Isolation.CACHES)
        return Request(self._points[wish.position], wish.tests, isolation, wish.confirms)

    def _run(self, wish: Wish, later: Sequence[Wish]) -> None:
        # A guess is not worth a build from source that the guide may save.
        ahead = list(map(self._request, later)) if self._jobs > 1 and not self._steer else []
        try:
            answer = self._log.answer(self._request(wish), ahead, self._jobs)
        except NoBuild as error:
            self._missing[wish.position] = str(error)
            name = self._points[wish.position].build.name
            self._progress.say(f"{name}: stepped over, {str(error).splitlines()[0]}")
        else:
            self._observed.add(wish.position, answer, wish.tests)

    def _estimate(self, probes: dict[str, Probe]) -> None:
        windows = {probe.window for probe in probes.values()}
        builds = sum(math.ceil(math.log2(high - low)) for low, high in windows if high - low > 1)
        # Confirming takes about four more runs.
        self._progress.remaining(
            builds, (builds + 4) * self._usual_seconds() + builds * median(self._waits or [0])
        )

    def _check_progress(self) -> None:
        for end in self._missing.keys() & {0, self._last}:
            name = self._points[end].build.name
            raise MachineError(f"{name} is no longer there: {self._missing[end]}. Try again later.")
        latest = self._observed.runs[-_FAULTS_IN_A_ROW:]
        if len(latest) == _FAULTS_IN_A_ROW and all(run.is_all_faults for run in latest):
            raise _machine_failed(latest[-1], latest[-1].outcomes[-1])

    def _check_machine(self) -> None:
        """If the machine kept every test from running at an end, nothing can be said."""
        fault = None
        for verdict in self._verdicts.values():
            at_ends = (s for s in verdict.unlabelled if s.position in (0, self._last))
            fault = next((s for s in at_ends if s.outcome.status == "fault"), None)
            if fault is None or verdict.settled.reason != "untestable":
                return
        if fault:
            raise _machine_failed(fault.run, fault.outcome)


def _machine_failed(run: Run, outcome: Outcome) -> MachineError:
    return MachineError(
        f"The machine failed ({outcome.details['fault'].replace('_', ' ')}) on {run.build.name}, which says "
        f"nothing about the build. Mend it and run the same command again.\n{outcome.text}"
    )
