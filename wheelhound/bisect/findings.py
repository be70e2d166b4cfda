"""From a finished search to findings, with the runs that prove them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import median

from wheelhound._core import notes
from wheelhound._core.notes import Note
from wheelhound._core.results import Case, Finding, SetAside, Trial
from wheelhound._core.signatures import accuracy, measured
from wheelhound._core.symptoms import Symptom, hides, is_one
from wheelhound.bisect.bisector import Bisection, Verdict
from wheelhound.bisect.search.decision import PASS, SKIP, Change
from wheelhound.bisect.search.labels import Sighting
from wheelhound.builds.timeline import Point
from wheelhound.guest.protocol import unnumbered


@dataclass(frozen=True)
class Told:
    """How a search told a finding's two sides apart for one test: by these two labels."""

    verdict: Verdict
    before: str
    after: str


@dataclass(frozen=True)
class Placed:
    """A finding, with the two points on which it was seen."""

    finding: Finding
    before: Point
    after: Point
    told: Mapping[str, Told] = field(compare=False)  # by test

    def holding(self, finding: Finding) -> "Placed":
        return replace(self, finding=finding)

    def noting(self, *remarks: Note) -> "Placed":
        return self.holding(self.finding.noting(*remarks))

    def only(self, tests: list[str]) -> "Placed":
        return self.holding(self.finding.only([case for case in self.finding.cases if case.test in tests]))


def _witness(seen: list[Sighting], position: int, label: str) -> Sighting:
    here = [s for s in seen if s.position == position and s.label != SKIP]
    alike = [s for s in here if s.label == label] or [s for s in here if (s.label == PASS) == (label == PASS)]
    # A failure that counts as a pass may be a flake.
    passed = [s for s in alike if label == PASS and not s.outcome.failure]
    return (passed or alike or here)[-1]


def trials(bisection: Bisection, tests: list[str], environment: str) -> list[Trial]:
    """Return the runs that these tests' verdicts rest on, in order."""
    by_run: dict[int, list[Sighting]] = {id(run): [] for run in bisection.runs}
    for test in tests:
        for sighting in bisection.verdicts[test].sightings:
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
                position=bisection.last - position if bisection.timeline.fix else position,
                environment=environment,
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


def findings(bisection: Bisection, environment: str, suite: str) -> list[Placed]:
    """Return one for each place where any test changes, oldest first. They have no suspects yet."""
    fix = bisection.timeline.fix
    groups: dict[tuple[int, int, bool], dict[str, Change]] = {}
    for test, verdict in bisection.verdicts.items():
        for change in verdict.settled.changes:
            mends = (change.near_label if fix else change.far_label) == PASS
            groups.setdefault((change.near, change.far, mends), {})[test] = change
    return [
        _placed(bisection, groups[key], key[2], environment, suite) for key in sorted(groups, reverse=fix)
    ]


def _placed(
    bisection: Bisection, changes: dict[str, Change], mends: bool, environment: str, suite: str
) -> Placed:
    cases, at_the_edge, flaky, shifted = [], list[Sighting](), False, True
    told = {}
    for test, change in changes.items():
        seen = bisection.verdicts[test].sightings
        sides = _witness(seen, change.near, change.near_label), _witness(seen, change.far, change.far_label)
        before, after = sides[::-1] if bisection.timeline.fix else sides
        told[test] = Told(bisection.verdicts[test], before.label, after.label)
        at_the_edge += [s for s in seen if s.position in (change.near, change.far)]
        flaky |= any(
            {PASS} < {s.label for s in seen if s.position == side.position} - {SKIP} for side in sides
        )
        shifted &= _is_another_repeat(before, after) or _is_another_repeat(after, before)
        cases.append(
            Case(
                test=test,
                environment=environment,
                suite=suite,
                before=before.outcome.brief,
                after=after.outcome.brief,
                before_wheel=before.run.build.wheel,
                after_wheel=after.run.build.wheel,
                pins=(before if mends else after).run.pins,
            )
        )
    doubts = [notes.SHIFTED] if shifted else []
    sought = [bisection.verdicts[case.test].labeller.sought for case in cases]
    if all(map(_may_be_older, cases, sought)):
        doubts.append(notes.FAILURE_CHANGED)
    if all(case.after.status == "untestable" for case in cases):
        doubts.append(notes.NOT_RUN)
    remarks = [notes.FLAKY] if flaky else []
    if all(
        symptom and symptom.above and case.before.failure for case, symptom in zip(cases, sought, strict=True)
    ):
        remarks.append(notes.WORSE)
    if not (before.run.imported or after.run.imported):
        doubts.append(notes.NOT_IMPORTED)
    if bisection.verdicts[test].labeller.by_metric and _is_gradual(seen, change, bisection.last):
        doubts.append(notes.GRADUAL)
    if borrowed := sorted({name for s in at_the_edge if s.run.confirms for name in s.run.borrowed}):
        doubts.append(notes.leftovers(borrowed))
    if base := before.run.build.over or after.run.build.over:
        doubts.append(notes.guided(base.name))
    ran_out = any(bisection.verdicts[test].settled.reason == "budget" for test in changes)
    finding = Finding(
        kind="fix" if mends else "regression",
        tests=list(changes),
        before=before.run.build,
        after=after.run.build,
        confidence=min(int(change.confidence * 10_000) / 10_000 for change in changes.values()),
        stopped="budget" if ran_out else "confidence",
        cases=cases,
        doubts=doubts,
        notes=remarks,
        trials=trials(bisection, list(changes), environment),
    )
    return Placed(finding, bisection.points[before.position], bisection.points[after.position], told)


def _is_another_repeat(one: Sighting, other: Sighting) -> bool:
    """Tell whether a script ran a test with the settings that, on the other build, it gave another repeat of it."""
    line, test = one.outcome.details.get("rerun"), unnumbered(one.outcome.test)
    lines = [o.details.get("rerun") for o in other.run.outcomes if unnumbered(o.test) == test]
    return bool(line) and line in lines and line != other.outcome.details.get("rerun")


def _may_be_older(case: Case, sought: Symptom | None) -> bool:
    """Tell whether an earlier failure may have hidden the new one."""
    old, new = case.before.failure, case.after.failure
    if not (old and new):
        return False
    return not (sought and (is_one(old, new) or hides(new, old)))


def _is_gradual(seen: list[Sighting], change: Change, last: int) -> bool:
    """The step is taken from the confirming runs, which were made side by side."""

    def level(position: int, confirming: bool) -> float:
        here = [s for s in seen if s.position == position and s.outcome.metric is not None]
        chosen = [s for s in here if s.run.confirms == confirming] or here
        return median(s.outcome.metric or 0.0 for s in chosen)

    return (
        abs(level(change.far, True) - level(change.near, True))
        < abs(level(last, False) - level(0, False)) / 2
    )


def set_aside(bisection: Bisection, environment: str) -> list[SetAside]:
    """Return the tests without a finding. Those that simply pass are listed only when few."""
    aside = []
    for test, verdict in bisection.verdicts.items():
        reason: str = verdict.settled.reason
        if verdict.settled.changes or (reason == "passes" and len(bisection.verdicts) > 3):
            continue
        good, bad = (
            max(
                (s.outcome.brief for s in verdict.sightings if s.position == end),
                key=lambda outcome: bool(outcome.failure),
                default=None,
            )
            for end in (0, bisection.last)
        )
        if reason == "fails" and good and bad and accuracy(good.text) != accuracy(bad.text):
            reason = "fails_by_other_figures"
        aside.append(SetAside(test=test, environment=environment, reason=reason, good=good, bad=bad))
    return aside


def _unjudged(bisection: Bisection) -> list[Sighting]:
    """Return the runs of builds on which a test that matters gave no verdict."""
    verdicts, found = list(bisection.verdicts.values()), []
    for verdict in [each for each in verdicts if each.settled.changes] or verdicts[:1]:
        judged = {s.position for s in verdict.sightings if s.label != SKIP or s.outcome.status == "pass"}
        found += [s for s in verdict.sightings if s.position not in {*judged, 0, bisection.last}]
    return found


def gaps(bisection: Bisection) -> dict[str, str]:
    """Return why builds were stepped over, by name."""
    missing = {bisection.points[at].build.name: why for at, why in sorted(bisection.missing.items())}
    return missing | {s.run.build.name: s.outcome.summary for s in _unjudged(bisection)}


def widening_fault(bisection: Bisection) -> str | None:
    """Return the machine fault that kept a finding from being narrower, if one did."""
    changes = [change for verdict in bisection.verdicts.values() for change in verdict.settled.changes]
    for s in _unjudged(bisection):
        if s.outcome.status == "fault" and any(change.near < s.position < change.far for change in changes):
            return f"The machine failed on {s.run.build.name}: {s.outcome.summary}"
    return None


def remarks_on_no_finding(bisection: Bisection) -> list[Note]:
    """Return what may explain a search that found nothing."""
    remarks = [] if any(run.imported for run in bisection.runs) else [notes.NOT_IMPORTED]
    believed = [s.run for verdict in bisection.verdicts.values() for s in verdict.sightings]
    if borrowed := sorted({name for run in believed for name in run.borrowed}):
        remarks.append(notes.leftovers(borrowed))
    elif hidden := sorted({name for run in believed for name in run.hidden}):
        remarks.append(notes.kept_apart(hidden))
    return remarks
