"""The runs and searches with which a tick questions one suite in one environment."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from wheelhound._core.errors import (
    CorruptWheel,
    MachineError,
    NoBuild,
    OutOfTime,
    UsageError,
    WheelhoundError,
)
from wheelhound._core.model import Build, Failure, Outcome
from wheelhound._core.results import Case, Finding, Result
from wheelhound._core.run_results import RunResults
from wheelhound._core.symptoms import Symptom, is_one, presence, skip_as_failure
from wheelhound._core.watching import TestState, suite_key
from wheelhound.bisect.dependencies.held import Held
from wheelhound.bisect.orchestrator import bisect_suite, on_releases
from wheelhound.bisect.question import ALL_PARTS, Question
from wheelhound.bisect.run_log import Request, RunLog
from wheelhound.bisect.search.values import against
from wheelhound.builds.catalogue import Catalogue
from wheelhound.builds.timeline import Point
from wheelhound.runners.runner import Runner
from wheelhound.runners.workspace import Workspace

T = TypeVar("T")
Symptoms = Mapping[str, Sequence[Symptom]]  # by test
# A test that fails half the time fails five runs in a row 3 times in 100. One known to flake gets more.
_STEADY_RUNS, _STEADY_RUNS_IF_FLAKY = 5, 15
_MOST_RUNS = 40


def past_corrupt_wheels(action: Callable[[], T]) -> T:
    """Return what `action` gives. A corrupt wheel is asked for again at once, and is a gap if it stays so."""
    while True:
        with suppress(CorruptWheel):
            return action()


class Probe:
    """`tick` keeps these runs apart from those of other ticks. `errors` gathers what went wrong."""

    def __init__(
        self,
        workspace: Workspace,
        runner: Runner,
        catalogue: Catalogue,
        tick: object,
        tests: Mapping[str, TestState],
    ) -> None:
        self.runner, self.catalogue, self.tests = runner, catalogue, tests
        self.key, self.errors = suite_key(runner.name, runner.suite.name), list[WheelhoundError]()
        self._workspace, self._tick = workspace, tick
        self._logs: dict[str, RunLog] = {}
        self._lineage: dict[tuple[str, str], bool] = {}

    def key_of(self, test: str) -> str:
        """Return the name of a test's case in filings."""
        return f"{self.key} / {test}"

    def tests_of(self, keys: Iterable[str]) -> list[str]:
        """Return this suite's tests among these cases."""
        prefix = self.key_of("")
        return [key[len(prefix) :] for key in keys if key.startswith(prefix)]

    def case(self, test: str, before: Outcome, after: Outcome) -> Case:
        return Case(
            test=test,
            before=before,
            after=after.brief,
            environment=self.runner.name,
            suite=self.runner.suite.name,
        )

    @contextmanager
    def alone(self, tests: Iterable[str]) -> Iterator[None]:
        """An error in the block holds up only these tests, until the next tick."""
        try:
            yield
        except OutOfTime:
            raise
        except WheelhoundError as error:
            self.errors.append(error)
            for test in tests:
                self.tests[test].unfiled = "error"

    def build(self, ref: str | None) -> Build | None:
        """Return a build, unless a force-push took its commit or the index its release."""
        with suppress(UsageError):
            return self.catalogue.build(ref) if ref else None
        return None

    def leads_to(self, ref: str, build: Build) -> bool:
        """Tell whether `ref` is this build, or in its history."""
        if (ref, build.ref) not in self._lineage:
            is_behind = ref == build.ref
            with suppress(UsageError):
                timeline = None if is_behind else self.catalogue.timeline(ref, build.ref)
                is_behind = not timeline or not (
                    timeline.fix or any(n.code == "merge_base" for n in timeline.notes)
                )
            self._lineage[ref, build.ref] = is_behind
        return self._lineage[ref, build.ref]

    def judged(self, results: RunResults, test: str) -> Outcome:
        """Return a test's outcome, held against its last good values."""
        known = self.tests.get(test)
        return skip_as_failure(against(results.outcome(test), known.reference if known else None))

    def run(self, point: Point, tests: list[str], purpose: str = "rerun") -> RunResults:
        """Make one more run today, or raise NoBuild."""
        if purpose not in self._logs:
            self._logs[purpose] = RunLog(self._workspace, self.runner, (purpose, self._tick))
        return past_corrupt_wheels(lambda: self._logs[purpose].answer(Request(point, tests)).results)

    def today(self, build: Build | None, tests: list[str]) -> dict[str, Outcome]:
        """Return what the tests do on a build today, or nothing if it cannot be had."""
        if not (build and tests):
            return {}
        try:
            results = self.run(Point.of(build), tests)
        except NoBuild:
            return {}
        outcomes = {test: self.judged(results, test) for test in tests}
        if all(outcome.status == "fault" for outcome in outcomes.values()):
            raise MachineError(f"The machine failed on {build.name}: {outcomes[tests[0]].summary}")
        return outcomes

    def _is_stray(self, test: str, outcome: Outcome) -> bool:
        """Tell whether an outcome is a failure that the test is not known to have steadily."""
        failure = outcome.failure if outcome.status == "fail" else None
        return bool(
            failure and not any(is_one(failure, known.failure) for known in self.tests[test].failures)
        )

    def seen_today(self, build: Build | None, symptoms: Symptoms) -> dict[str, Outcome]:
        """Return the same, but run a test again while it has a stray failure, which may be a flake, in their place."""
        outcomes, asked = dict[str, Outcome](), list(symptoms)
        for _ in range(_STEADY_RUNS):
            found = self.today(build, asked)
            outcomes |= found
            asked = [t for t, o in found.items() if self._is_stray(t, o) and not presence(symptoms[t], o)]
        return outcomes

    def may_be_flake(self, test: str, failure: Failure | None) -> bool:
        known = self.tests[test]
        return bool(failure and known.flaky and (not known.flake or is_one(known.flake, failure)))

    def steady(self, build: Build | None, symptoms: Symptoms, present: bool) -> list[str]:
        """Return the tests whose symptoms are `present`, or absent, as in one run so far, too often for chance.

        A run that shows the opposite rules a test out. One that a stray failure leaves open counts against it.
        """
        needed = {
            test: _STEADY_RUNS_IF_FLAKY
            if any(self.may_be_flake(test, s.failure) for s in each)
            else _STEADY_RUNS
            for test, each in symptoms.items()
        }
        score = dict.fromkeys(symptoms, 1)
        for _ in range(_MOST_RUNS):
            asked = [test for test in score if -_STEADY_RUNS < score[test] < needed[test]]
            outcomes = self.today(build, asked)
            for test in asked:
                outcome = outcomes.get(test)
                shows = presence(symptoms[test], outcome) if outcome else None
                if shows is present:
                    score[test] += 1
                elif not outcome or shows or not self._is_stray(test, outcome):
                    del score[test]
                elif not self.may_be_flake(test, outcome.failure):
                    score[test] -= 1
        return [test for test in score if score[test] >= needed[test]]

    def search(
        self, good: str | None, bad: str, sought: Mapping[str, Symptom], to_file: bool = False
    ) -> Result:
        """Find where each test's symptom begins or ends. Raise UsageError if there are no builds to search."""
        parts = ALL_PARTS if to_file and self._workspace.config.explain else frozenset()
        return self.bisect(self._without_metric, (good, bad), replace(self._question(sought), explains=parts))

    def releases(self, build: Build, pins: list[str], sought: Mapping[str, Symptom]) -> list[Finding]:
        """Find the releases that brought these symptoms to a build since it had these pins."""
        runner, key = self._without_metric, self._tick
        held = Held(self._workspace, runner, on_releases(self._workspace, key), key)
        return held.findings(build, pins, runner.dependencies(Point.of(build)).pins, self._question(sought))

    @property
    def _without_metric(self) -> Runner:
        return self.runner.of(self.runner.suite.but(metric=None))

    def _question(self, sought: Mapping[str, Symptom]) -> Question:
        references = {test: values for test in sought if (values := self.tests[test].reference)}
        return Question(list(sought), verdicts_only=True, sought=sought, references=references)

    def bisect(
        self, runner: Runner, ends: tuple[str | None, str], question: Question, attempt: int = 0
    ) -> Result:
        key = self._tick, attempt, question.rough
        result = past_corrupt_wheels(
            lambda: bisect_suite(self._workspace, runner, self.catalogue, ends, question, key=key)
        )
        if result.incomplete:
            self.errors.append(MachineError(result.incomplete))
        return result


def grouped(tests: Iterable[str], key: Callable[[str], T]) -> dict[T, list[str]]:
    """Return the tests by their keys."""
    groups: dict[T, list[str]] = {}
    for test in tests:
        groups.setdefault(key(test), []).append(test)
    return groups
