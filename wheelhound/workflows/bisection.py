"""`bisect`: every chosen suite in every chosen environment, as one result."""

from wheelhound._core.results import Finding, Result
from wheelhound.bisect.catalogue import Catalogue
from wheelhound.bisect.descent import Descent
from wheelhound.bisect.hunt import Question
from wheelhound.runners.plan import Plan
from wheelhound.runners.runner import Runner
from wheelhound.runners.workspace import Workspace


def merge_findings(findings: list[Finding]) -> list[Finding]:
    """One finding for each change, however many suites and environments it shows in."""
    merged: dict[object, Finding] = {}
    for finding in findings:
        first = merged.setdefault(
            (finding.kind, finding.cause, finding.before.ref, finding.after.ref), finding
        )
        if first is not finding:
            first.absorb(finding)
    return list(merged.values())


def combine(results: list[Result]) -> Result:
    whole = results[0]
    for part in results[1:]:
        whole.findings += part.findings
        whole.settings += part.settings
        whole.set_aside += part.set_aside
        whole.trials += part.trials
        whole.gaps |= part.gaps
        whole.notes += [note for note in part.notes if note not in whole.notes]
        whole.incomplete = whole.incomplete or part.incomplete
    whole.findings = merge_findings(whole.findings)
    return whole


def bisect(
    workspace: Workspace,
    plans: list[Plan],
    good: str | None,
    bad: str | None,
    *,
    tests: list[str] | None = None,
    scan: bool = False,
    fresh: bool = False,
) -> Result:
    parts = []
    for name in workspace.config.environments:
        catalogue = Catalogue(workspace, name)
        for plan in plans:
            descent = Descent(Runner(workspace, name, plan), catalogue, fresh)
            parts.append(descent.bisect(good, bad, Question(tests or None, scan)))
    result = combine(parts)
    result.stats = workspace.stats()
    result.id = workspace.journal.save("bisect", result)
    return result
