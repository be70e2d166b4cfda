"""From a finished hunt to findings, with the runs that prove them."""

from collections import Counter
from statistics import median

from wheelhound._core.model import Outcome
from wheelhound._core.results import Case, Finding, SetAside, Trial, note
from wheelhound._core.signatures import accuracy, measured
from wheelhound.bisect.hunt import Hunt
from wheelhound.bisect.judge import Sighting
from wheelhound.bisect.search import PASS, SKIP, Change


def brief(outcome: Outcome) -> Outcome:
    """An outcome as results keep it."""
    return outcome.model_copy(update={"values": [], "printed": None})


def _witness(seen: list[Sighting], position: int, label: str) -> Sighting:
    here = [s for s in seen if s.position == position and s.label != SKIP]
    alike = [s for s in here if s.label == label] or [s for s in here if (s.label == PASS) == (label == PASS)]
    return (alike or here)[-1]


def trials(hunt: Hunt, tests: list[str], fix: bool) -> list[Trial]:
    by_run: dict[int, list[Sighting]] = {id(sheet.run): [] for sheet in hunt.bench.sheets}
    for test in tests:
        for sighting in hunt.sightings(test):
            by_run[id(sighting.run)].append(sighting)
    found = []
    for seen in filter(None, by_run.values()):
        run, position = seen[0].run, seen[0].position
        counts = Counter(
            "untestable" if s.label == SKIP and s.outcome.status != "pass" else s.outcome.status for s in seen
        )
        errors = [pair for s in seen if (pair := measured(s.outcome))[0] is not None]
        error, tolerance = max(errors, key=lambda pair: (pair[0] or 0) / (pair[1] or 1), default=(None, None))
        found.append(
            Trial(
                build=run.build.name,
                position=hunt.last - position if fix else position,
                environment=hunt.bench.runner.name,
                passed=counts["pass"],
                failed=counts["fail"],
                untestable=counts["untestable"],
                error=error,
                tolerance=tolerance,
                seconds=run.seconds,
                log=run.log,
            )
        )
    return found


def findings(hunt: Hunt, fix: bool) -> list[Finding]:
    """One per place where any test changes, oldest first. Suspects are added later."""
    groups: dict[tuple[int, int, bool], list[tuple[str, Change]]] = {}
    for test, step in hunt.settled.items():
        for change in step.changes:
            mends = (change.near_label if fix else change.far_label) == PASS
            groups.setdefault((change.near, change.far, mends), []).append((test, change))
    return [_finding(hunt, groups[key], key[2], fix) for key in sorted(groups, reverse=fix)]


def _finding(hunt: Hunt, members: list[tuple[str, Change]], mends: bool, fix: bool) -> Finding:
    runner, cases, flaky = hunt.bench.runner, [], False
    for test, change in members:
        seen = hunt.sightings(test)
        sides = _witness(seen, change.near, change.near_label), _witness(seen, change.far, change.far_label)
        before, after = sides[::-1] if fix else sides
        flaky |= any(
            {PASS} < {s.label for s in seen if s.position == side.position} - {SKIP} for side in sides
        )
        cases.append(
            Case(
                test=test,
                environment=runner.name,
                suite=runner.plan.name,
                before=brief(before.outcome),
                after=brief(after.outcome),
                before_wheel=before.run.build.wheel,
                after_wheel=after.run.build.wheel,
                pins=(before if mends else after).run.pins,
            )
        )
    tests = [test for test, _ in members]
    finding = Finding(
        kind="fix" if mends else "regression",
        tests=tests,
        before=before.run.build.model_copy(),
        after=after.run.build.model_copy(),
        confidence=min(int(change.confidence * 10_000) / 10_000 for _, change in members),
        stopped="budget" if any(hunt.settled[test].reason == "budget" for test in tests) else "confidence",
        cases=cases,
        trials=trials(hunt, tests, fix),
    )
    if flaky:
        finding.notes.append(note("flaky"))
    if all(case.before.failure and case.after.failure for case in cases):
        finding.doubts.append(note("failure_changed"))
    if not (before.run.imported or after.run.imported):
        finding.doubts.append(note("not_imported"))
    if runner.plan.metric and _is_gradual(seen, change, hunt.last):
        finding.doubts.append(note("gradual"))
    return finding


def _is_gradual(seen: list[Sighting], change: Change, last: int) -> bool:
    def level(position: int) -> float:
        return median(
            s.outcome.metric for s in seen if s.position == position and s.outcome.metric is not None
        )

    return abs(level(change.far) - level(change.near)) < abs(level(last) - level(0)) / 2


def set_aside(hunt: Hunt) -> list[SetAside]:
    """Tests without a finding. Those that simply pass are listed only when few."""
    aside = []
    for test, step in hunt.settled.items():
        if not step.changes and (step.reason != "passes" or len(hunt.settled) <= 3):
            seen = hunt.sightings(test)
            good, bad = (
                max(
                    (brief(s.outcome) for s in seen if s.position == end),
                    key=lambda o: bool(o.failure),
                    default=None,
                )
                for end in (0, hunt.last)
            )
            reason: str = step.reason
            if reason == "fails" and good and bad and accuracy(good.text) != accuracy(bad.text):
                reason = "fails_by_other_figures"
            aside.append(
                SetAside(test=test, environment=hunt.bench.runner.name, reason=reason, good=good, bad=bad)
            )
    return aside


def untested(hunt: Hunt) -> tuple[dict[str, str], dict[int, str]]:
    """Why builds were stepped over, by name; and the machine's faults among them, by position."""
    gaps = {build.name: hunt.bench.gaps[build.ref] for build in hunt.builds if build.ref in hunt.bench.gaps}
    faults = {}
    for test in [test for test, step in hunt.settled.items() if step.changes] or list(hunt.settled)[:1]:
        seen = hunt.sightings(test)
        judged = {s.position for s in seen if s.label != SKIP or s.outcome.status == "pass"} | {0, hunt.last}
        for s in seen:
            if s.position not in judged:
                gaps[s.run.build.name] = s.outcome.summary
                if s.outcome.status == "fault":
                    faults[s.position] = s.outcome.summary
    return gaps, faults
