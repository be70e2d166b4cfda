"""`compare`: which failures are a PR's own, and which are the base's too."""

import re
import shlex

from packaging.utils import canonicalize_name

from wheelhound._core.config import Environment
from wheelhound._core.errors import UsageError
from wheelhound._core.model import WHOLE_RUN, Build, Outcome
from wheelhound._core.results import Change, Compared, Comparison, note
from wheelhound._core.signatures import same
from wheelhound._core.text import tail
from wheelhound.bisect import kernel_cause
from wheelhound.bisect.bench import ABSENT, Sheet, tests_in
from wheelhound.bisect.catalogue import Catalogue
from wheelhound.bisect.descent import Descent
from wheelhound.bisect.evidence import pin_changes
from wheelhound.bisect.findings import brief
from wheelhound.bisect.hunt import Question
from wheelhound.bisect.values import against
from wheelhound.runners.plan import Plan
from wheelhound.runners.runner import Runner
from wheelhound.runners.workspace import Workspace
from wheelhound.workflows.patch_coverage import patch_coverage

_RERUNS = 2


def _change(base: Outcome, head: Outcome) -> Change:
    if head.status == "pass":
        return "fixed" if base.status == "fail" else "passing"
    if head.status != "fail" or base.status == "fault":
        return "not_run"
    return "already_failing" if base.status == "fail" else "new_failure"


def _outcome(sheet: Sheet, test: str, reference: Outcome | None = None) -> Outcome:
    outcome = sheet.outcome(test)
    assert outcome
    return against(outcome, reference)


class _Pair:
    """One suite in one environment, on both builds."""

    def __init__(self, runner: Runner, base: Build, head: Build, result: Comparison) -> None:
        self._runner, self._base, self._head, self._result = runner, base, head, result
        if not (base.released and head.released):
            runner.fix_dependencies([head, base])

    def _run(self, build: Build, tests: list[str] | None, plan: Plan | None = None) -> Sheet:
        sheet = Sheet(self._runner.run(build, tests, plan=plan))
        self._result.run_logs.append(sheet.run.log)
        return sheet

    def cases(self, tests: list[str] | None, coverage: list[str] | None) -> list[Compared]:
        """The head's coverage reports are added to `coverage`, if it is given."""
        runner, result = self._runner, self._result
        measuring = None if coverage is None else runner.plan.model_copy(update={"coverage": True})
        base, head = self._run(self._base, tests), self._run(self._head, tests, measuring)
        if coverage is not None:
            coverage.append(head.run.coverage)
            runner.selection.remember(head.run)
        result.base, result.head = base.run.build, head.run.build
        result.settings.append(runner.setting(self._head))
        if moved := pin_changes(base.run.pins, head.run.pins):
            result.notes.append(note("changed_dependency", change=", ".join(moved.values())))
        commands = {command.test: command for command in runner.plan.commands}
        names = tests or (tests_in([head.run, base.run]) if runner.plan.per_test else list(commands))
        references = {test: _outcome(base, test) for test in names}
        cases = {}
        for test, before in references.items():
            after, command = _outcome(head, test, before), commands.get(test)
            cases[test] = Compared(
                id=test,
                test=test,
                environment=runner.name,
                suite=runner.plan.name,
                change=_change(before, after),
                before=brief(before),
                after=brief(after),
                differently=bool(
                    before.failure and after.failure and not same(before.failure, after.failure)
                ),
                command=shlex.join(command.argv) if command else None,
                parameters=command.parameters if command else {},
                expects_error=bool(command and command.expected_error is not None),
            )
        self._confirm(cases, references)
        new = [case for case in cases.values() if case.change == "new_failure"]
        if new:
            sides = [(self._base, base.run.pins), (self._head, head.run.pins)]
            kernel_cause.explain(runner, new, sides[0], sides[1])
        return list(cases.values())

    def _confirm(self, cases: dict[str, Compared], references: dict[str, Outcome]) -> None:
        """A failure is new only if the head keeps failing while the base keeps passing."""
        for build in [self._head, self._base] * _RERUNS:
            suspects = [test for test, case in cases.items() if case.change == "new_failure"]
            if not suspects:
                return
            sheet = self._run(build, suspects)
            for test in suspects:
                case, again = cases[test], brief(_outcome(sheet, test, references[test]))
                if build is self._head and again.status == "pass":
                    case.change, case.flaky = "passing", True
                elif build is self._base and again.status == "fail":
                    case.change, case.flaky, case.before = "already_failing", True, again

    def upstream(self, package: str, failing: list[str]) -> None:
        """Hold the base still, and search the releases of a package that it depends on."""
        runner, workspace = self._runner, self._runner.workspace
        own, wheel = runner.environment, runner.lab.wheel(self._base)
        if not wheel.url:
            raise UsageError("--upstream needs a base that has a wheel. Give --base a release or a wheel.")
        others = [
            line
            for line in own.with_
            if canonicalize_name(re.split(r"[^\w.-]", line)[0]) != canonicalize_name(package)
        ]
        kept = own.model_dump(
            include={"python", "env", "timeout", "index_url", "requirements", "resources"}, exclude_unset=True
        )
        name = f"{runner.name}, over {package}"
        workspace.config.environments[name] = Environment(package=package, with_=[*others, wheel.url], **kept)
        descent = Descent(Runner(workspace, name, runner.plan), Catalogue(workspace, name))
        found = descent.bisect(None, None, Question(failing, scan=True, verdicts_only=True))
        self._result.findings += found.findings
        self._result.settings += found.settings
        if not found.findings:
            self._result.notes.append(note("no_upstream_change", package=package))


def _never_started(case: Compared) -> bool:
    is_file_or_suite = case.test == WHOLE_RUN or (case.command is None and case.test.endswith(".py"))
    on_import = all(outcome.failure and outcome.failure.on_import for outcome in (case.before, case.after))
    return case.change == "not_run" or (case.change == "already_failing" and (is_file_or_suite or on_import))


def _require_a_verdict(result: Comparison) -> None:
    """A comparison in which nothing ran must not pass for a clean one."""
    if result.findings or not all(map(_never_started, result.cases)):
        return
    outcomes = [outcome for case in result.cases for outcome in (case.after, case.before)]
    if faults := [outcome for outcome in outcomes if outcome.status == "fault"]:
        result.incomplete = faults[0].summary
        return
    why = next((tail(outcome.text, 8) for outcome in outcomes if outcome.text), "")
    raise UsageError(
        "No test ran on both builds, so nothing was compared. "
        f"Check the command, and add what it imports with --with.\n{why}".rstrip()
    )


def compare(
    workspace: Workspace,
    plans: list[Plan],
    base: str,
    head: str,
    *,
    tests: list[str] | None = None,
    coverage: bool = False,
    upstream: str | None = None,
) -> Comparison:
    result, reports = Comparison(base_name=base, upstream=upstream), list[str]()
    environments = list(workspace.config.environments)
    for environment in environments:
        catalogue = Catalogue(workspace, environment)
        builds = catalogue.build(base), catalogue.build(head)
        if coverage and not catalogue.repository:
            raise UsageError("--coverage needs the two builds' diff. Add --repo.")
        for plan in plans:
            plan = plan.model_copy(update={"needs": plan.needs + ["coverage"] * coverage})
            pair = _Pair(Runner(workspace, environment, plan), *builds, result)
            cases = pair.cases(tests or None, reports if coverage else None)
            for case in cases:
                places = [environment] * (len(environments) > 1) + [plan.name] * (len(plans) > 1)
                case.id = " / ".join([*places, case.test])
            result.cases += cases
            if upstream and (shared := [case.test for case in cases if case.change == "already_failing"]):
                pair.upstream(upstream, shared)
    for test in set(tests or ()) - {
        c.test for c in result.cases if (c.before.text, c.after.text) != (ABSENT,) * 2
    }:
        raise UsageError(f"No suite has a test named {test}. Run without --test to see their names.")
    if coverage:
        assert result.base and result.head
        result.coverage = patch_coverage(catalogue, result.base, result.head, reports)
    _require_a_verdict(result)
    result.stats = workspace.stats()
    result.id = workspace.journal.save("compare", result)
    return result
