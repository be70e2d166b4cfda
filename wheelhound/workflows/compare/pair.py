"""One suite in one environment, on a PR's base and on its head."""

import shlex

from wheelhound._core.model import Isolation, Outcome, Run
from wheelhound._core.results import Change, Compared
from wheelhound._core.rulings import Ruling, Verdict
from wheelhound._core.run_results import RunResults, tests_in
from wheelhound._core.signatures import same
from wheelhound.bisect.details import detailed
from wheelhound.bisect.referee import rulings
from wheelhound.bisect.search.values import against
from wheelhound.builds.timeline import Point
from wheelhound.runners.runner import Runner

_RERUNS = 2
_RULED: dict[Verdict, Change] = {
    "base_wrong": "fixed",
    "both_wrong": "already_failing",
    "rejected": "not_run",
    "rounding": "passing",
    "dtype": "passing",
}


class Pair:
    """Making one runs both builds, as `base` and `head`. `cases` reruns what is in doubt; `runs` has every run."""

    def __init__(
        self, runner: Runner, base: Point, head: Point, tests: list[str] | None, coverage: bool
    ) -> None:
        self._runner, self._base, self._head, self._tests = runner.against(base), base, head, tests
        self._commands = {command.test: command for command in runner.suite.commands}
        self.runs: list[Run] = []
        self.base = self._run(base, tests)
        self.head = self._run(head, tests, coverage=coverage)
        if self.base.broke_down and not all(runner.suite.is_command(o.test) for o in self.head.run.outcomes):
            self.base = self._run(base, tests)  # a stall or a crash at the start says nothing about its tests
        self.unstarted: dict[str, Outcome] = {}  # tests that the head ran and the base could not, and why

    def _run(
        self,
        point: Point,
        tests: list[str] | None,
        isolation: Isolation = Isolation.CACHES,
        coverage: bool = False,
    ) -> RunResults:
        runner = self._runner.of(self._runner.suite.but(coverage=True)) if coverage else self._runner
        self.runs.append(runner.run(point, tests, isolation))
        return RunResults(self.runs[-1])

    def cases(self) -> list[Compared]:
        """Return what became of each test."""
        names = tests_in([self.head.run, self.base.run])
        if len(self._commands) > 1:  # a matrix, in its own order
            names = list(self._commands)
        bases = dict.fromkeys(self._tests or names, self.base)
        # One failure of the base is too little to call a test fixed, or to excuse a failure of another kind.
        telling = [
            test for test in bases if self._is_telling(self.base.outcome(test), self.head.outcome(test))
        ]
        if telling:
            again = self._run(self._base, telling, Isolation.ALL)
            bases |= {test: again for test in telling if again.started(test)}
        cases = {test: self._case(test, base) for test, base in bases.items()}
        cases = self._confirmed(cases, bases)
        changed = [test for test, case in cases.items() if case.change in ("new_failure", "fixed")]
        sides = {test: (bases[test].outcome(test), self.head.outcome(test)) for test in changed}
        for test, ruling in rulings(self._runner, sides, self._head).items():
            cases[test] = _as_ruled(cases[test], ruling, *sides[test])
        new = [case for case in cases.values() if case.change == "new_failure"]
        new.sort(key=lambda case: case.referee != "head_wrong")  # only the first few are explained
        details = detailed(self._runner, [case.after for case in new], self._base, self._head)
        cases |= {case.test: case.but(after=after) for case, after in zip(new, details, strict=True)}
        return list(cases.values())

    @staticmethod
    def _is_telling(before: Outcome, after: Outcome) -> bool:
        if not before.failure:
            return False
        return after.status == "pass" or bool(after.failure and not same(before.failure, after.failure))

    def _never_ran(self, test: str, base: RunResults) -> bool:
        """Tell whether the base broke down before this test, which the head has run."""
        before = base.outcome(test)
        if self._runner.suite.is_command(test):
            after = self.head.outcome(test).failure
            died_sooner = before.failure and before.failure.on_import and after and not after.on_import
            return before.status == "untestable" or bool(died_sooner)
        is_skipped = before.status == "untestable" and not base.broke_down
        return self.head.started(test) and not (base.started(test) or is_skipped or before.status == "pass")

    def _case(self, test: str, base: RunResults) -> Compared:
        before, runner = base.outcome(test), self._runner
        after = against(self.head.outcome(test), before)
        change = _change(before, after)
        if self._never_ran(test, base) and before.status != "fault" and change != "not_run":
            self.unstarted[test] = before
            change = "passing" if after.status == "pass" else "not_run"
        command = self._commands.get(test)
        return Compared(
            id=test,
            test=test,
            environment=runner.name,
            suite=runner.suite.name,
            change=change,
            before=before.brief,
            after=after.brief,
            flaky=before.status == "pass"
            and self.base.started(test)
            and bool(self.base.outcome(test).failure),
            differently=bool(before.failure and after.failure and not same(before.failure, after.failure)),
            command=shlex.join(command.argv) if command else None,
            parameters=command.parameters if command else {},
            expects_error=bool(command and command.expected_error is not None),
        )

    def _confirmed(self, cases: dict[str, Compared], bases: dict[str, RunResults]) -> dict[str, Compared]:
        """A failure is new only if the head keeps failing while the base, in between, does as it did."""
        cases = dict(cases)
        for is_head in (True, False) * _RERUNS:
            suspects = [test for test, case in cases.items() if case.change == "new_failure"]
            if not suspects:
                break
            results = self._run(self._head if is_head else self._base, suspects, Isolation.ALL)
            for test in suspects:
                again = against(results.outcome(test), bases[test].outcome(test)).brief
                cases[test] = (_after_head if is_head else _after_base)(cases[test], again)
        return cases


def _change(base: Outcome, head: Outcome) -> Change:
    if head.status == "pass":
        return "fixed" if base.status == "fail" else "passing"
    if head.status != "fail" or base.status == "fault":
        return "not_run"
    return "already_failing" if base.status == "fail" else "new_failure"


def _as_ruled(case: Compared, ruling: Ruling, base: Outcome, head: Outcome) -> Compared:
    """Return the case with the failure on the side, or the sides, that the referee found wrong."""
    change = _RULED.get(ruling.verdict, "new_failure")
    if change in ("fixed", "already_failing"):
        case = case.but(before=against(base, head).brief)
    if change in ("fixed", "passing"):
        case = case.but(after=head.brief)
    return case.but(change=change, referee=ruling.referee, ruling=ruling)


def _after_head(case: Compared, again: Outcome) -> Compared:
    if again.status == "pass":
        return case.but(change="passing", flaky=True)
    return case.but(after=again, change="new_failure" if again.status == "fail" else "not_run")


def _after_base(case: Compared, again: Outcome) -> Compared:
    if again.status == "fail":
        return case.but(change="already_failing", flaky=True, before=again)
    return case if again.status == case.before.status else case.but(change="not_run", before=again)
