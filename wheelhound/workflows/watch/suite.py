"""One suite in one environment during a tick: what newly fails and why, and what passes again."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from wheelhound._core import environ, notes
from wheelhound._core.errors import MachineError, NoBuild, UsageError
from wheelhound._core.model import WHOLE_RUN, Build, Outcome
from wheelhound._core.notes import Note
from wheelhound._core.results import Case, Finding, Result
from wheelhound._core.run_results import RunResults, holders_of, tests_in
from wheelhound._core.signatures import measured
from wheelhound._core.watching import Snapshot, SuiteState, TestState, TickLog, suite_key
from wheelhound.bisect.bisector import Question
from wheelhound.bisect.orchestrator import bisect_suite
from wheelhound.bisect.run_log import Request, RunLog
from wheelhound.bisect.search.values import against
from wheelhound.builds.catalogue import Catalogue
from wheelhound.builds.timeline import Point
from wheelhound.reports.issues import blame
from wheelhound.runners.runner import Runner
from wheelhound.runners.venvs.dependencies import pin_changes
from wheelhound.runners.workspace import Workspace
from wheelhound.workflows.watch import healing
from wheelhound.workflows.watch.filings import Filings

# A test that fails half the time fails five runs in a row 3 times in 100.
_DRIFT_RUNS = 5
# A test known to be flaky is bisected only after this many failing ticks in a row.
_FLAKY_STREAK = 3


@dataclass(frozen=True)
class Seen:
    """What one tick learnt of one suite."""

    state: SuiteState
    snapshot: Snapshot
    findings: list[tuple[Finding, Result]]
    notes: list[Note]


class SuiteWatch:
    """Used once. `tick` is the watch's identity and the tick's number."""

    def __init__(
        self,
        workspace: Workspace,
        runner: Runner,
        catalogue: Catalogue,
        head: Build,
        tick: tuple[str, int],
        filings: Filings,
    ) -> None:
        self._workspace, self._runner, self._catalogue = workspace, runner, catalogue
        self._head, self._tick, self._filings = head, tick, filings
        self._key, self._state = suite_key(runner.name, runner.suite.name), SuiteState()
        self._findings: list[tuple[Finding, Result]] = []

    def run(self, before: SuiteState, muted: list[str], ticks: Callable[[], list[TickLog]]) -> Seen:
        """Test the head and explain what changed. The state is not stored here, so a cut tick can start again."""
        head = self._head
        runner = self._runner = self._runner.against(Point.of(self._last_good(before)))
        log = RunLog(self._workspace, runner, ("watch", self._tick, head.ref))
        try:
            results = log.answer(Request(Point.of(head))).results
        except NoBuild as error:
            raise NoBuild(f"{head.name} cannot be tested: {error}") from None
        tests = tests_in([results.run])
        names = {f"{self._key} / {test}": (runner.name, runner.suite.name, test) for test in tests}
        healing.heal_filings(self._filings, names)
        state = self._state = healing.healed_state(before, self._key, tests, self._filings, ticks).model_copy(
            deep=True
        )
        outcomes = self._outcomes(results)
        if {outcome.status for outcome in outcomes.values()} == {"fault"}:
            raise MachineError(f"The machine failed on {head.name}: {results.run.outcomes[-1].summary}")
        now = SuiteState(
            pins=results.run.pins,
            facts=runner.setting(head).facts | environ.tuning(),
            files={path: mark for path, mark in log.inputs.marks.items() if path.endswith(".py")},
        )
        suspects = self._update(outcomes, muted)
        last_good = {test: state.tests[test].good or "" for test in suspects}
        for good in dict.fromkeys(last_good.values()):
            self._explain(good, [test for test in suspects if last_good[test] == good], now)
        self._follow_through(outcomes)
        numbers = {test: measured(outcome) for test, outcome in outcomes.items()}
        snapshot = Snapshot(
            build=Build(ref=head.ref, commit=results.run.build.commit),
            others={test: outcome.status for test, outcome in outcomes.items() if outcome.status != "pass"},
            errors={test: (error, limit) for test, (error, limit) in numbers.items() if error is not None},
        )
        remarks = [notes.leftovers(results.run.borrowed)] if results.run.borrowed else []
        return Seen(now.but(tests=state.tests), snapshot, self._findings, remarks)

    def _last_good(self, state: SuiteState) -> Build:
        """Return a build from before the open issues, else the one on which most tests last passed, else the head."""
        filed = [
            finding.before.ref
            for filing in self._filings.all.values()
            if filing.is_open and any(key.startswith(f"{self._key} / ") for key in filing.failing)
            for finding in filing.result.findings
        ]
        passed = Counter(test.good for test in state.tests.values() if test.good)
        for ref in [*filed[:1], *(ref for ref, _ in passed.most_common(1))]:
            with suppress(UsageError):  # a force-push took it
                return self._catalogue.build(ref)
        return self._head

    def _outcomes(self, results: RunResults) -> dict[str, Outcome]:
        ran = tests_in([results.run])
        # A known test may be absent because its file, or the whole suite, now fails to start.
        names = dict.fromkeys([*self._state.tests, *ran])
        files = {holder for name in names if "::" in name for holder in holders_of(name)}
        judged = {test: self._judged(results, test) for test in names if test not in files}
        if len(judged) > 1 and ran == [WHOLE_RUN]:
            del judged[WHOLE_RUN]
        return {test: outcome for test, outcome in judged.items() if not results.lacks(test)}

    def _judged(self, results: RunResults, test: str) -> Outcome:
        known = self._state.tests.get(test)
        return against(results.outcome(test), known.reference if known else None)

    def _update(self, outcomes: dict[str, Outcome], muted: list[str]) -> list[str]:
        """Return the failing tests that need explaining."""
        tests, suspects = self._state.tests, []
        for test in tests.keys() - outcomes.keys():
            del tests[test]
        for test, outcome in outcomes.items():
            known = tests.setdefault(test, TestState(since=self._tick[1]))
            if outcome.status == "pass":
                known.status, known.good, known.streak = "pass", self._head.ref, 0
                known.reference = outcome.but(text="") if outcome.values else None
            elif outcome.status == "fail":
                known.status, known.streak = "fail", known.streak + 1
                is_muted = any(test == pattern or fnmatchcase(test, pattern) for pattern in muted)
                if known.good and not is_muted and (not known.flaky or known.streak % _FLAKY_STREAK == 0):
                    suspects.append(test)
        return suspects

    def _keeping_to(self, status: str, build: Build, tests: list[str], times: int) -> dict[str, Outcome]:
        """Return those of the tests that have this status in every one of so many runs today."""
        log, kept = RunLog(self._workspace, self._runner, ("rerun", self._tick, build.ref, status, tests)), {}
        for _ in range(times):
            if tests:
                results = log.answer(Request(Point.of(build), tests)).results
                kept = {test: o for test in tests if (o := self._judged(results, test)).status == status}
                tests = list(kept)
        return kept

    def _explain(self, good: str, tests: list[str], now: SuiteState) -> None:
        known, runner = self._state.tests, self._runner
        if runner.suite.has_own_tests:  # shows whether these tests can run without the rest
            self._keeping_to("fail", self._head, tests, 1)
        try:
            old = self._catalogue.build(good)
            drifted = self._keeping_to("fail", old, tests, _DRIFT_RUNS)
        except UsageError:  # a force-push took the commit, or the store has expired its wheel
            old, drifted = None, {}
        if old and drifted:
            wheel = runner.outline(old).url
            cases = [
                Case(
                    test=test,
                    before=Outcome(test=test, status="pass"),
                    after=outcome.brief,
                    environment=runner.name,
                    suite=runner.suite.name,
                    after_wheel=wheel,
                )
                for test, outcome in drifted.items()
            ]
            self._filings.add_drift(cases, _differences(self._state, now), self._head.ref)
        for test in drifted:
            known[test].good = None
        tests = [test for test in tests if test not in drifted]
        if not tests:
            return
        if good == self._head.ref:
            for test in tests:
                known[test].flaky = True
            return
        result = self._bisect(good if old else None, self._head.ref, tests)
        self._findings += [(finding, result) for finding in result.findings if finding.kind == "regression"]
        undecided = {aside.test: aside.reason for aside in result.set_aside}
        blamed = {test for finding in result.findings for test in finding.tests}
        for test in tests:
            if test in blamed:
                known[test].good = None
            elif undecided.get(test) != "untestable":  # which the next tick tries again
                known[test].flaky = True

    def _bisect(self, good: str | None, bad: str, tests: list[str]) -> Result:
        runner, question = (
            self._runner.of(self._runner.suite.but(metric=None)),
            Question(tests, verdicts_only=True),
        )
        result = bisect_suite(self._workspace, runner, self._catalogue, (good, bad), question, key=self._tick)
        if result.incomplete:
            raise MachineError(result.incomplete)
        return result

    def _follow_through(self, outcomes: dict[str, Outcome]) -> None:
        prefix, head = f"{self._key} / ", self._head.ref
        for filing in [filing for filing in self._filings.all.values() if filing.is_open]:
            mine = {key[len(prefix) :]: ref for key, ref in filing.failing.items() if key.startswith(prefix)}
            status = {test: outcomes[test].status if test in outcomes else "gone" for test in mine}
            if gone := [prefix + test for test in mine if status[test] == "gone"]:
                self._filings.mend(filing, gone, notes.TEST_REMOVED)
            passing = [test for test in mine if status[test] == "pass"]
            for bad in dict.fromkeys(mine[test] for test in passing):
                for why, tests in self._why_passing(filing.kind, bad, [t for t in passing if mine[t] == bad]):
                    self._filings.mend(filing, [prefix + test for test in tests], why)
            if still := {
                prefix + test: head for test in mine if status[test] == "fail" and mine[test] != head
            }:
                filing.failing |= still
                self._filings.save(filing)

    def _why_passing(self, kind: str, bad: str, tests: list[str]) -> list[tuple[Note, list[str]]]:
        """Return the reasons, each with its tests. A lucky pass of a flaky failure has none, and closes nothing."""
        head = self._head
        no_pr = notes.passes_again(build=head.name)
        commits = self._catalogue.commits if head.commit else None
        if kind == "drift" or (commits and not commits.repository.is_ancestor(bad, head.ref)):
            steady = list(self._keeping_to("pass", head, tests, _DRIFT_RUNS - 1))
            return [(no_pr, steady)] if steady else []
        if bad == head.ref:
            return []
        result = self._bisect(head.ref, bad, tests)
        reasons = [(blame(finding), finding.tests) for finding in result.findings if finding.kind == "fix"]
        explained = {test for finding in result.findings for test in finding.tests}
        explained |= {aside.test for aside in result.set_aside if aside.reason != "passes"}
        rest = [test for test in tests if test not in explained]
        return [*reasons, (no_pr, rest)] if rest else reasons


def _differences(then: SuiteState, now: SuiteState) -> list[Note]:
    found = [notes.changed_dependency(change=change) for change in pin_changes(then.pins, now.pins).values()]
    for name in sorted(then.facts.keys() | now.facts.keys()):
        if then.facts.get(name) != now.facts.get(name):
            change = f"{name} {then.facts.get(name, 'none')} → {now.facts.get(name, 'none')}"
            found.append(notes.changed_machine(change=change))
    paths = sorted(
        path for path in then.files.keys() | now.files.keys() if then.files.get(path) != now.files.get(path)
    )
    return found + [notes.changed_file(path=path) for path in paths[:10]]
