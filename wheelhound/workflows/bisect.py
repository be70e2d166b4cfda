"""`bisect`: every chosen suite in every chosen environment, as one result."""

from functools import partial

from wheelhound._core.config import Environment
from wheelhound._core.errors import UsageError
from wheelhound._core.results import Finding, Result
from wheelhound.bisect.orchestrator import bisect_suite
from wheelhound.bisect.question import ALL_PARTS, Question
from wheelhound.runners.suites.suite import Suite
from wheelhound.runners.workspace import Workspace
from wheelhound.workflows.dependencies.job import bisect_dependencies, runner_for
from wheelhound.workflows.pythons import PythonChooser


def merge_findings(findings: list[Finding]) -> list[Finding]:
    """Return one finding for each change, however many suites and environments it shows in."""
    merged: dict[object, Finding] = {}
    for finding in findings:
        key = (
            finding.kind,
            finding.cause,
            finding.dependency and finding.package,
            finding.before.ref,
            finding.after.ref,
        )
        merged[key] = merged[key].merged(finding) if key in merged else finding
    return list(merged.values())


def _combined(parts: list[Result]) -> Result:
    remarks = [note for part in parts for note in part.notes]
    return parts[0].but(
        findings=merge_findings([finding for part in parts for finding in part.findings]),
        settings=[setting for part in parts for setting in part.settings],
        set_aside=[aside for part in parts for aside in part.set_aside],
        trials=[trial for part in parts for trial in part.trials],
        gaps={name: why for part in parts for name, why in part.gaps.items()},
        notes=[note for number, note in enumerate(remarks) if note not in remarks[:number]],
        incomplete=next((part.incomplete for part in parts if part.incomplete), None),
    )


def bisect(
    workspace: Workspace,
    suites: list[Suite],
    good: str | None,
    bad: str | None,
    *,
    tests: list[str] | None = None,
    scan: bool = False,
    fresh: bool = False,
) -> Result:
    """Search between two REFs, save the result, and return it."""
    parts, question = (
        [],
        Question(tests or None, scan, explains=ALL_PARTS if workspace.config.explain else frozenset()),
    )
    if scan and workspace.config.dependencies:
        raise UsageError("--scan does not go with --dependencies. Give a --bad at which the test fails.")

    def search(name: str, suite: Suite, environment: Environment) -> Result:
        runner = workspace.runner(name, environment, suite)
        return bisect_suite(workspace, runner, workspace.catalogue(environment), (good, bad), question, fresh)

    for name, environment in workspace.config.environments.items():
        for suite in suites:
            if workspace.config.dependencies:
                runner = runner_for(workspace, name, environment, suite)
                parts.append(bisect_dependencies(workspace, runner, good, bad, question, fresh))
            else:
                chooser = PythonChooser(workspace, workspace.runner(name, environment, suite), good, bad)
                parts.append(chooser.result(partial(search, name, suite)))
    result = _combined(parts).but(stats=workspace.stats())
    return result.but(id=workspace.journal.save("bisect", result))
