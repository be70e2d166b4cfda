"""One suite in one environment during a tick: what newly fails and why, and what passes again."""

from fnmatch import fnmatchcase

from wheelhound._core import environ
from wheelhound._core.errors import MachineError, NoBuild, UsageError
from wheelhound._core.model import WHOLE_RUN, Build, Outcome
from wheelhound._core.results import Case, Finding, Note, Result, note
from wheelhound._core.secrets import redact
from wheelhound._core.signatures import measured
from wheelhound._core.watching import Snapshot, SuiteState, TestState, suite_key
from wheelhound.bisect.bench import ABSENT, Bench, Sheet, tests_in
from wheelhound.bisect.catalogue import Catalogue
from wheelhound.bisect.descent import Descent
from wheelhound.bisect.evidence import pin_changes
from wheelhound.bisect.findings import brief
from wheelhound.bisect.hunt import Question
from wheelhound.bisect.values import against
from wheelhound.reports.filings import Filings, blame
from wheelhound.runners.inputs import Inputs
from wheelhound.runners.plan import Plan
from wheelhound.runners.runner import Runner
from wheelhound.runners.workspace import Workspace

# A test that fails half the time fails five runs in a row 3 times in 100.
_DRIFT_RUNS = 5
# A test known to be flaky is bisected only after this many failing ticks in a row.
_FLAKY_STREAK = 3


class SuiteWatch:
    def __init__(
        self,
        workspace: Workspace,
        environment: str,
        plan: Plan,
        catalogue: Catalogue,
        head: Build,
        tick: tuple[str, int],
        state: SuiteState,
        filings: Filings,
    ) -> None:
        self._runner = Runner(workspace, environment, plan)
        self._catalogue, self._head, self._tick = catalogue, head, tick
        self._state, self._filings, self._key = state, filings, suite_key(environment, plan.name)
        self.findings: list[tuple[Finding, Result]] = []

    def run(self, muted: list[str]) -> Snapshot:
        """Bring the state up to this tick. Nothing is stored here, so a tick that is cut short can start again."""
        runner, head, state = self._runner, self._head, self._state
        if head.commit:
            runner.fix_dependencies([head])
        bench = Bench(runner, ("watch", self._tick, head.ref), [head])
        sheet = bench.whole_run(head)
        if sheet is None:
            raise NoBuild(f"{head.name} cannot be tested: {bench.gaps[head.ref]}")
        outcomes = self._outcomes(sheet)
        if {outcome.status for outcome in outcomes.values()} == {"fault"}:
            raise MachineError(f"The machine failed on {head.name}: {sheet.run.outcomes[-1].summary}")
        now = SuiteState(
            pins=sheet.run.pins,
            facts={k: redact(v) for k, v in (runner.setting(head).facts | environ.tuning()).items()},
            files={path: mark for path, mark in Inputs(runner.plan).contents.items() if path.endswith(".py")},
        )
        suspects = self._update(outcomes, muted)
        last_good = {test: state.tests[test].good or "" for test in suspects}
        for good in dict.fromkeys(last_good.values()):
            self._explain(good, [test for test in suspects if last_good[test] == good], now)
        self._follow_through(outcomes)
        state.pins, state.facts, state.files = now.pins, now.facts, now.files
        numbers = {test: measured(outcome) for test, outcome in outcomes.items()}
        return Snapshot(
            build=Build(ref=head.ref, commit=sheet.run.build.commit),
            others={test: outcome.status for test, outcome in outcomes.items() if outcome.status != "pass"},
            errors={test: (error, limit) for test, (error, limit) in numbers.items() if error is not None},
        )

    def _outcomes(self, sheet: Sheet) -> dict[str, Outcome]:
        ran = tests_in([sheet.run])
        # A known test may be absent because its file, or the whole suite, now fails to start.
        names = dict.fromkeys([*self._state.tests, *ran])
        files = {name.partition("::")[0] for name in names if "::" in name}
        judged = {test: self._judged(sheet, test) for test in names if test not in files}
        if len(judged) > 1 and ran == [WHOLE_RUN]:
            del judged[WHOLE_RUN]
        return {test: o for test, o in judged.items() if test in ran or o.text != ABSENT}

    def _judged(self, sheet: Sheet, test: str) -> Outcome:
        outcome, known = sheet.outcome(test), self._state.tests.get(test)
        assert outcome
        return against(outcome, known.reference if known else None)

    def _update(self, outcomes: dict[str, Outcome], muted: list[str]) -> list[str]:
        """Return the failing tests that need explaining."""
        tests, suspects = self._state.tests, []
        for test in tests.keys() - outcomes.keys():
            del tests[test]
        for test, outcome in outcomes.items():
            known = tests.setdefault(test, TestState(since=self._tick[1]))
            if outcome.status == "pass":
                known.status, known.good, known.streak = "pass", self._head.ref, 0
                known.reference = outcome.model_copy(update={"text": ""}) if outcome.values else None
            elif outcome.status == "fail":
                known.status, known.streak = "fail", known.streak + 1
                is_muted = any(test == pattern or fnmatchcase(test, pattern) for pattern in muted)
                if known.good and not is_muted and (not known.flaky or known.streak % _FLAKY_STREAK == 0):
                    suspects.append(test)
        return suspects

    def _keeping_to(self, status: str, build: Build, tests: list[str], times: int) -> dict[str, Outcome]:
        """Those of the tests that have this status in every one of so many runs today."""
        bench, kept = Bench(self._runner, ("rerun", self._tick, build.ref, status, tests), [build]), {}
        for number in range(times):
            if tests and number >= len(bench.sheets):
                bench.run([(build, tests)])
            if bench.gaps:
                raise NoBuild(bench.gaps[build.ref])
            if tests:
                sheet = bench.sheets[number]
                kept = {test: o for test in tests if (o := self._judged(sheet, test)).status == status}
                tests = list(kept)
        return kept

    def _explain(self, good: str, tests: list[str], now: SuiteState) -> None:
        known, runner = self._state.tests, self._runner
        if runner.plan.per_test:  # shows whether these tests can run without the rest
            self._keeping_to("fail", self._head, tests, 1)
        try:
            old = self._catalogue.build(good)
            drifted = self._keeping_to("fail", old, tests, _DRIFT_RUNS)
        except UsageError:  # a force-push took the commit, or the store has expired its wheel
            old, drifted = None, {}
        if old and drifted:
            wheel = runner.lab.wheel(old).url
            cases = [
                Case(
                    test=test,
                    before=Outcome(test=test, status="pass"),
                    after=brief(outcome),
                    environment=runner.name,
                    suite=runner.plan.name,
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
        self.findings += [(finding, result) for finding in result.findings if finding.kind == "regression"]
        undecided = {aside.test: aside.reason for aside in result.set_aside}
        blamed = {test for finding in result.findings for test in finding.tests}
        for test in tests:
            if test in blamed:
                known[test].good = None
            elif undecided.get(test) != "untestable":  # which the next tick tries again
                known[test].flaky = True

    def _bisect(self, good: str | None, bad: str, tests: list[str]) -> Result:
        plan = self._runner.plan.model_copy(update={"metric": None})
        runner = Runner(self._runner.workspace, self._runner.name, plan)
        result = Descent(runner, self._catalogue, key=self._tick).bisect(
            good, bad, Question(tests, verdicts_only=True)
        )
        if result.incomplete:
            raise MachineError(result.incomplete)
        return result

    def _follow_through(self, outcomes: dict[str, Outcome]) -> None:
        prefix, head = f"{self._key} / ", self._head.ref
        for filing in [filing for filing in self._filings.all.values() if filing.is_open]:
            mine = {key[len(prefix) :]: ref for key, ref in filing.failing.items() if key.startswith(prefix)}
            status = {test: outcomes[test].status if test in outcomes else "gone" for test in mine}
            if gone := [prefix + test for test in mine if status[test] == "gone"]:
                self._filings.mend(filing, gone, note("test_removed"))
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
        """A lucky pass of a flaky failure has no reason, and so closes nothing."""
        head = self._head
        no_pr = note("passes_again", build=head.name)
        repository = self._catalogue.repository if head.commit else None
        if kind == "drift" or (repository and not repository.is_ancestor(bad, head.ref)):
            steady = list(self._keeping_to("pass", head, tests, _DRIFT_RUNS - 1))
            return [(no_pr, steady)] * bool(steady)
        if bad == head.ref:
            return []
        result = self._bisect(head.ref, bad, tests)
        reasons = [(blame(finding), finding.tests) for finding in result.findings if finding.kind == "fix"]
        explained = {test for finding in result.findings for test in finding.tests}
        explained |= {aside.test for aside in result.set_aside if aside.reason != "passes"}
        rest = [test for test in tests if test not in explained]
        return reasons + [(no_pr, rest)] * bool(rest)


def _differences(then: SuiteState, now: SuiteState) -> list[Note]:
    found = [
        note("changed_dependency", change=change) for change in pin_changes(then.pins, now.pins).values()
    ]
    for name in sorted(then.facts.keys() | now.facts.keys()):
        if then.facts.get(name) != now.facts.get(name):
            change = f"{name} {then.facts.get(name, 'none')} → {now.facts.get(name, 'none')}"
            found.append(note("changed_machine", change=change))
    paths = sorted(
        path for path in then.files.keys() | now.files.keys() if then.files.get(path) != now.files.get(path)
    )
    return found + [note("changed_file", path=path) for path in paths[:10]]
