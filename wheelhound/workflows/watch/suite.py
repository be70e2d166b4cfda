"""One suite in one environment during a tick: test the head, and have every change explained."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from wheelhound._core import environ, notes
from wheelhound._core.errors import MachineError, NoBuild, OutOfTime, UsageError, WheelhoundError
from wheelhound._core.model import SETUP, Build, Outcome
from wheelhound._core.notes import Note
from wheelhound._core.results import Finding, Result
from wheelhound._core.run_results import RunResults, holders_of, tests_in
from wheelhound._core.signatures import measured
from wheelhound._core.symptoms import sizes
from wheelhound._core.text import shortened
from wheelhound._core.watching import Snapshot, SuiteState, TestState, TickLog, suite_key
from wheelhound.bisect.run_log import Request, RunLog
from wheelhound.builds.catalogue import Catalogue
from wheelhound.builds.timeline import Point
from wheelhound.runners.runner import Runner
from wheelhound.runners.venvs.dependencies import pin_changes
from wheelhound.runners.workspace import Workspace
from wheelhound.workflows.watch import healing, ranges, standards
from wheelhound.workflows.watch.beginnings import Earlier
from wheelhound.workflows.watch.filings import Filings
from wheelhound.workflows.watch.history import Historian
from wheelhound.workflows.watch.probe import Probe, past_corrupt_wheels
from wheelhound.workflows.watch.slowdowns import Slowdowns
from wheelhound.workflows.watch.suite_filings import SuiteFilings

_FLAKY_TICKS = 90  # without a flake, after which a test counts as steady again


@dataclass(frozen=True)
class Seen:
    """What one tick learnt of one suite. Without a snapshot, its time ran out, and the next goes on from `state`."""

    state: SuiteState
    snapshot: Snapshot | None
    findings: list[tuple[Finding, Result]]
    notes: list[Note]
    errors: list[WheelhoundError]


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
        self._key = suite_key(runner.name, runner.suite.name)

    def run(self, before: SuiteState, muted: list[str], ticks: Callable[[], list[TickLog]]) -> Seen:
        """Test the head and explain what changed. Nothing is stored here, so a killed tick can start again."""
        head, runner = self._head, self._runner.against(Point.of(self._last_good(before)))
        runner = runner.of(runner.suite.known_as(before.tests))
        log = RunLog(self._workspace, runner, ("watch", self._tick, head.ref))
        try:
            results = past_corrupt_wheels(lambda: log.answer(Request(Point.of(head))).results)
        except NoBuild as error:
            raise NoBuild(f"{head.name} cannot be tested: {error}") from None
        state = self._healed(before, results, ticks)
        probe = Probe(self._workspace, runner, self._catalogue, self._tick, state.tests)
        setting = runner.setting(head)
        filed = SuiteFilings(self._filings, probe, setting.package)
        remarks = list[Note]()
        if runner.suite.is_built_in:
            standards.renew(probe)
            standards.adopt_intended(probe, filed)
            remarks = standards.adopt_better(probe, Point.of(head), results)
        outcomes = {test: probe.judged(results, test) for test in _names(state, results)}
        if {outcome.status for outcome in outcomes.values()} == {"fault"}:
            raise MachineError(f"The machine failed on {head.name}: {results.run.outcomes[-1].summary}")
        now = SuiteState(
            pins=results.run.pins,
            facts=setting.facts | environ.tuning(),
            files={path: mark for path, mark in log.inputs.marks.items() if path.endswith(".py")},
            head=head.ref,
        )
        healing.recall_failures(state, probe, filed)
        is_retried = any(known.unfiled == "error" for known in state.tests.values())
        self._count(state, outcomes)
        remarks += [notes.leftovers(results.run.borrowed)] if results.run.borrowed else []
        try:
            earlier = Earlier(state.head, _differences(state, now), state.pins)
            Historian(probe, filed, earlier, muted, self._tick[1]).catch_up(head, outcomes)
            ranges.narrow(probe, filed)
            if runner.suite.metric and (state.head != head.ref or is_retried):
                settings = self._workspace.config.suites[runner.suite.name]
                Slowdowns(probe, filed, settings, head).follow(outcomes, state.head, muted)
        except OutOfTime as error:
            return Seen(state, None, filed.news, remarks, [*probe.errors, error])
        snapshot = _snapshot(Build(ref=head.ref, commit=results.run.build.commit), outcomes, probe, filed)
        return Seen(now.but(tests=state.tests), snapshot, filed.news, remarks, probe.errors)

    def _healed(
        self, before: SuiteState, results: RunResults, ticks: Callable[[], list[TickLog]]
    ) -> SuiteState:
        tests, runner = tests_in([results.run]), self._runner
        healing.heal_filings(
            self._filings, {f"{self._key} / {test}": (runner.name, runner.suite.name, test) for test in tests}
        )
        return healing.healed_state(before, self._key, tests, self._filings, ticks).model_copy(deep=True)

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

    def _count(self, state: SuiteState, outcomes: dict[str, Outcome]) -> None:
        """Note what the tests did, before any of it is explained."""
        for test in state.tests.keys() - outcomes.keys():
            del state.tests[test]
        for test, outcome in outcomes.items():
            known = state.tests.setdefault(test, TestState(since=self._tick[1]))
            if known.unfiled not in ("older", "not_run", "rejected") or outcome.status == "pass":
                known.unfiled = None
            if outcome.status == "fault":
                known.unfiled = "fault"
            elif outcome.status == "pass":
                known.status, known.streak = "pass", 0
                known.reference = outcome.but(text="") if outcome.values else None
            else:
                known.status, known.streak = "fail", known.streak + 1
            if known.flaky and self._tick[1] - known.flaked > _FLAKY_TICKS:
                known.flaky, known.flake = False, None


def _names(state: SuiteState, results: RunResults) -> list[str]:
    """Return the suite's tests. A known one may be absent because its file, or the whole suite, fails to start."""
    ran = tests_in([results.run])
    names = dict.fromkeys([*state.tests, *ran])
    files = {holder for name in names if "::" in name for holder in holders_of(name)}
    tests = [test for test in names if test not in files]
    if len(tests) > 1 and len(ran) == 1 and results.broke_down and ran[0] not in state.tests.keys() | {SETUP}:
        tests.remove(ran[0])
    return [test for test in tests if not results.lacks(test)]


def _snapshot(build: Build, outcomes: dict[str, Outcome], probe: Probe, filed: SuiteFilings) -> Snapshot:
    others = {test: outcome for test, outcome in outcomes.items() if outcome.status != "pass"}
    slow = {
        t: f
        for f, tests in filed.tracked()
        for t in tests
        if f.is_slowdown(probe.key_of(t)) and t not in others
    }
    errors = {}
    for test, outcome in outcomes.items():
        error, limit = measured(outcome)
        error = sizes(outcome).get("largest") if error is None and outcome.failure else error
        if error is not None and math.isfinite(error):
            errors[test] = error, limit
    return Snapshot(
        build=build,
        others={test: outcome.status for test, outcome in others.items()},
        errors=errors,
        messages={test: shortened(outcome.summary, 160) for test, outcome in others.items()},
        filings={test: filing.id for test, filing in (slow | filed.explaining(others)).items()},
    )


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
