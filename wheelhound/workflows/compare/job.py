"""Every chosen suite in every chosen environment, as one comparison."""

import re

from packaging.utils import canonicalize_name

from wheelhound._core import notes
from wheelhound._core.config import Environment
from wheelhound._core.errors import UsageError
from wheelhound._core.model import WHOLE_RUN, Build
from wheelhound._core.notes import Note
from wheelhound._core.results import Compared, Comparison, Result
from wheelhound._core.text import tail
from wheelhound.bisect.orchestrator import bisect_suite
from wheelhound.bisect.question import Question
from wheelhound.builds.index import pick_wheel
from wheelhound.builds.timeline import Point
from wheelhound.runners.runner import Runner
from wheelhound.runners.suites.suite import Suite
from wheelhound.runners.venvs.dependencies import pin_changes
from wheelhound.runners.workspace import Workspace
from wheelhound.workflows.compare.pair import Pair
from wheelhound.workflows.compare.patch_coverage import patch_coverage


def compare(
    workspace: Workspace,
    suites: list[Suite],
    base: str,
    head: str,
    *,
    tests: list[str] | None = None,
    coverage: bool = False,
    upstream: str | None = None,
) -> Comparison:
    """Compare two REFs, save the result, and return it."""
    result, reports, named = Comparison(base_name=base, upstream=upstream), list[str](), set[str]()
    environments = workspace.config.environments
    for name, environment in environments.items():
        catalogue = workspace.catalogue(environment)
        builds = catalogue.build(base), catalogue.build(head)
        if coverage and not catalogue.commits:
            raise UsageError("--coverage needs the two builds' diff. Add --repo.")
        # A release gets the dependencies of its day only beside another release.
        points = list(map(Point.of if all(build.released for build in builds) else Point, builds))
        for suite in suites:
            runner = workspace.runner(
                name, environment, suite.but(needs=[*suite.needs, "coverage"]) if coverage else suite
            )
            pair = Pair(runner, points[0], points[1], tests or None, coverage)
            prefix = f"{name} / " if len(environments) > 1 else ""
            prefix += f"{suite.name} / " if len(suites) > 1 else ""
            cases = [case.but(id=prefix + case.test) for case in pair.cases()]
            result = _with_pair(result, pair, cases).but(
                settings=[*result.settings, runner.setting(builds[1])]
            )
            reports.append(pair.head.run.coverage)
            named |= {test for test in tests or () if not (pair.base.lacks(test) and pair.head.lacks(test))}
            if upstream and (shared := [case.test for case in cases if case.change == "already_failing"]):
                found = _over_releases(workspace, runner, builds[0], upstream, shared)
                result = result.but(
                    findings=result.findings + found.findings,
                    settings=result.settings + found.settings,
                    notes=result.notes
                    if found.findings
                    else [*result.notes, notes.no_upstream_change(upstream)],
                )
    for test in set(tests or ()) - named:
        raise UsageError(f"No suite has a test named {test}. Run without --test to see their names.")
    if coverage and catalogue.commits:
        builds = pair.base.run.build, pair.head.run.build
        result = result.but(coverage=patch_coverage(catalogue.commits, *builds, reports))
    result = _with_a_verdict(result).but(stats=workspace.stats())
    return result.but(id=workspace.journal.save("compare", result))


def _with_pair(result: Comparison, pair: Pair, cases: list[Compared]) -> Comparison:
    remarks, incomplete = list[Note](), result.incomplete
    if moved := pin_changes(pair.base.run.pins, pair.head.run.pins):
        remarks.append(notes.changed_dependency(", ".join(moved.values())))
    if borrowed := sorted({name for run in pair.runs for name in run.borrowed}):
        remarks.append(notes.leftovers(borrowed))
    if pair.unstarted:
        remarks.append(
            notes.base_never_started(len(pair.unstarted), next(iter(pair.unstarted.values())).summary)
        )
    # A failure that may be the PR's must not leave with the exit code of a clean comparison.
    for case in cases:
        if case.test in pair.unstarted and case.change == "not_run":
            incomplete = incomplete or f"{case.id} fails on the head, and the base could not run it."
        for side, other, telling in ((case.before, case.after, "fail"), (case.after, case.before, "pass")):
            if side.status == "fault" and other.status == telling:
                incomplete = incomplete or f"The machine failed on {case.id}: {side.summary}"
    return result.but(
        base=pair.base.run.build,
        head=pair.head.run.build,
        cases=result.cases + cases,
        notes=result.notes + [remark for remark in remarks if remark not in result.notes],
        run_logs=result.run_logs + [run.log for run in pair.runs],
        incomplete=incomplete,
    )


def _over_releases(
    workspace: Workspace, runner: Runner, base: Build, package: str, tests: list[str]
) -> Result:
    """Hold the base still, and search the releases of a package that it depends on."""
    own = runner.environment
    if not (base.wheel and runner.outline(base).url):
        raise UsageError("--upstream needs a base that has a wheel. Give --base a release or a wheel.")
    wheel, _ = pick_wheel(base.wheel, own.package, runner.python)
    others = [
        line
        for line in own.with_
        if canonicalize_name(re.split(r"[^\w.-]", line)[0]) != canonicalize_name(package)
    ]
    kept = own.model_dump(
        include={"python", "env", "timeout", "index_url", "requirements", "resources", "setup", "container"},
        exclude_unset=True,
    )
    environment = Environment(package=package, with_=[*others, wheel], **kept)
    over = workspace.runner(f"{runner.name}, over {package}", environment, runner.suite)
    question = Question(tests, scan=True, verdicts_only=True)
    return bisect_suite(workspace, over, workspace.catalogue(environment), (None, None), question)


def _never_started(case: Compared) -> bool:
    if case.ruling:
        return False
    is_file_or_suite = case.test == WHOLE_RUN or (case.command is None and case.test.endswith(".py"))
    on_import = all(outcome.failure and outcome.failure.on_import for outcome in (case.before, case.after))
    return case.change == "not_run" or (case.change == "already_failing" and (is_file_or_suite or on_import))


def _with_a_verdict(result: Comparison) -> Comparison:
    """A comparison in which nothing ran must not pass for a clean one."""
    if result.findings or result.incomplete or not all(map(_never_started, result.cases)):
        return result
    outcomes = [outcome for case in result.cases for outcome in (case.after, case.before)]
    if faults := [outcome for outcome in outcomes if outcome.status == "fault"]:
        return result.but(incomplete=faults[0].summary)
    why = next((tail(outcome.text, 8) for outcome in outcomes if outcome.text), "")
    raise UsageError(
        "No test ran on both builds, so nothing was compared. "
        f"Check the command, and add what it imports with --with.\n{why}".rstrip()
    )
