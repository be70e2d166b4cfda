"""Hold a built-in suite's findings to the referee. The search took the good end for the truth, and it may not be."""

from dataclasses import dataclass, field

from wheelhound._core import notes
from wheelhound._core.model import Outcome
from wheelhound._core.results import Case, SetAside
from wheelhound._core.run_results import RunResults
from wheelhound.bisect.findings import Placed
from wheelhound.bisect.referee import rulings
from wheelhound.bisect.search.values import against, is_moved
from wheelhound.runners.runner import Runner


@dataclass
class Ruled:
    """What became of one finding."""

    findings: list[Placed] = field(default_factory=list)
    harmless: list[SetAside] = field(default_factory=list)
    # Tests whose change is not of the kind that was sought, so that one which is may lie beyond it.
    open: list[str] = field(default_factory=list)


def _has_values(outcome: Outcome) -> bool:
    return outcome.status == "pass" or is_moved(outcome)


def _sides(runner: Runner, placed: Placed) -> dict[str, tuple[Outcome, Outcome]]:
    """Return the outcomes with their values, which a finding does not keep. An error that ends needs no ruling."""
    cases = [case for case in placed.finding.cases if _has_values(case.before)]
    if not cases:
        return {}
    before, after = (
        RunResults(runner.run(p, [case.test for case in cases])) for p in (placed.before, placed.after)
    )
    return {
        case.test: (
            before.outcome(case.test),
            after.outcome(case.test) if _has_values(case.after) else case.after,
        )
        for case in cases
    }


def _of_kind(placed: Placed, kind: str, cases: list[Case]) -> Placed:
    finding = placed.finding.only(cases)
    if not any(case.before.failure and case.after.failure for case in cases):  # other values hide no failure
        finding = finding.but(doubts=[doubt for doubt in finding.doubts if doubt != notes.FAILURE_CHANGED])
    if kind != finding.kind:
        trials = [trial.but(passed=trial.failed, failed=trial.passed) for trial in finding.trials]
        finding = finding.but(kind=kind, trials=trials)
    return placed.holding(finding)


def ruled(runner: Runner, placed: Placed) -> Ruled:
    """Part a finding into a regression, a fix, and changes that blame nobody."""
    finding, result = placed.finding, Ruled()
    sides = _sides(runner, placed)
    found, kinds = rulings(runner, sides, placed.after), dict[str, list[Case]]()
    for case in finding.cases:
        kind: str | None = finding.kind
        if ruling := found.get(case.test):
            base, head = sides[case.test]
            case = case.but(ruling=ruling)
            if ruling.verdict == "base_wrong":
                kind, case = "fix", case.but(before=against(base, head).brief, after=head.brief)
            elif ruling.verdict in ("head_wrong", "worse"):
                kind, case = "regression", case.but(before=base.brief, after=against(head, base).brief)
            elif not ruling.may_be_regression:
                kind = None
                aside = SetAside(test=case.test, environment=case.environment, reason=ruling.verdict)
                result.harmless.append(aside.but(ruling=ruling, between=(finding.before, finding.after)))
            if kind != finding.kind and not (base.failure or head.failure):
                result.open.append(case.test)
        if kind:
            kinds.setdefault(kind, []).append(case)
    result.findings = [_of_kind(placed, kind, cases) for kind, cases in kinds.items()]
    return result
