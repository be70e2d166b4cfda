"""What differs between the two builds of a finding, and whether the code or a dependency is the cause."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

from wheelhound._core import notes
from wheelhound._core.errors import NoBuild
from wheelhound._core.notes import Note
from wheelhound._core.run_results import RunResults
from wheelhound._core.secrets import without_login
from wheelhound.bisect.bisector import Bisection
from wheelhound.bisect.findings import Placed
from wheelhound.builds.timeline import Point
from wheelhound.builds.wheel import differing_files
from wheelhound.runners.runner import Runner
from wheelhound.runners.venvs.dependencies import by_name, pin_changes

_MOST_SINGLE_SWAPS = 12
# Like which side a test behaves. It is unknown if the test cannot run.
Likeness = Literal["before", "after", "other", "unknown"]


class _Crossing:
    """Runs each of a finding's two wheels on the other's dependencies."""

    def __init__(self, runner: Runner, bisection: Bisection, placed: Placed) -> None:
        self._runner, self._verdicts = runner, bisection.verdicts
        self._before, self._after = placed.before, placed.after
        self._positions = [bisection.points.index(point) for point in (placed.before, placed.after)]
        self._old, self._new = (
            by_name(runner.dependencies(point).pins) for point in (placed.before, placed.after)
        )

    def _acts(self, point: Point, pins: dict[str, str], tests: list[str]) -> dict[str, Likeness]:
        found: dict[str, Likeness] = dict.fromkeys(tests, "unknown")
        with suppress(NoBuild):
            if tests:
                results = RunResults(
                    self._runner.run(replace(point, pins=tuple(sorted(pins.values()))), tests)
                )
                found = {test: self._likeness(test, results) for test in tests}
        return found

    def _likeness(self, test: str, results: RunResults) -> Likeness:
        verdict, (before, after) = self._verdicts[test], self._positions
        if not (seen := verdict.with_another(results, test)):
            return "unknown"
        places = {s.position for s in seen if s.label == seen[-1].label}
        if after in places:
            return "after"
        return "before" if before in places else "other"

    def _crossed(self, point: Point, tests: list[str]) -> dict[str, Likeness]:
        """Run one side's wheel on the other's pins. What only its own side has is kept, and then dropped too."""
        is_after = point == self._after
        own, other = (self._new, self._old) if is_after else (self._old, self._new)
        found = self._acts(point, own | other, tests)
        if own.keys() <= other.keys():
            return found
        wanted = "before" if is_after else "after"
        exact = self._acts(point, other, [test for test in tests if found[test] != wanted])
        return found | {test: likeness for test, likeness in exact.items() if likeness == wanted}

    def causes(self, tests: list[str]) -> dict[str, Note | None]:
        """Return, for each test, the note that says what changed it, or None if the dependencies alone did."""
        new_wheel = self._crossed(self._after, tests)
        old_wheel = self._crossed(self._before, [test for test in tests if new_wheel[test] != "after"])
        causes: dict[str, Note | None] = dict.fromkeys(tests, notes.CROSSED)
        for test, likeness in old_wheel.items():
            if likeness == "before":
                causes[test] = notes.INTERACTION if new_wheel[test] == "before" else notes.CROSSED
            else:
                follows = new_wheel[test] == "before" or likeness == "after"
                causes[test] = None if follows else notes.NOT_CROSSED
        return causes

    def changed_alone_by(self, name: str, test: str) -> bool:
        """Tell whether this one package's change is enough."""
        pins = {key: pin for key, pin in self._old.items() if key != name}
        if name in self._new:
            pins[name] = self._new[name]
        likeness = self._acts(self._before, pins, [test])[test]
        return likeness != "before" if name in self._new else likeness == "after"


def examine(runner: Runner, bisection: Bisection, placed: Placed) -> list[Placed]:
    """Return the finding with what differs; in two, if a dependency changed some of its tests and the code others."""
    sides = placed.before, placed.after
    old, new = (list(map(without_login, runner.dependencies(side).pins)) for side in sides)
    first, second = (runner.outline(side.build) for side in sides)
    changes, files = pin_changes(old, new), differing_files(first, second)
    finding = placed.finding.but(changed_files=files, changed_dependencies=list(changes.values()))
    if lacking := sorted(set(first.lacks) ^ set(second.lacks)):
        finding = finding.doubting(notes.built_without(lacking))
    # A sibling that only one side needs at all is no such case.
    if swapped := sorted((set(first.own) ^ set(second.own)) & changes.keys()):
        finding = finding.doubting(notes.sibling_swapped(swapped))
    if not changes:
        return [placed.holding(finding if files else finding.but(doubts=[*finding.doubts, notes.IDENTICAL]))]
    if notes.FLAKY in finding.notes:  # it would follow the dependencies by luck
        return [placed.holding(finding.noting(notes.NOT_CROSSED))]
    crossing = _Crossing(runner, bisection, placed)
    causes, parts = crossing.causes(finding.tests), []
    if by_code := [case for case in finding.cases if causes[case.test]]:
        said = {note.code: note for case in by_code if (note := causes[case.test])}
        parts.append(finding.only(by_code).noting(*said.values()))
    if by_dependency := [case for case in finding.cases if not causes[case.test]]:
        swaps = list(changes)[:_MOST_SINGLE_SWAPS] if len(changes) > 1 else []
        alone = next(
            ([name] for name in swaps if crossing.changed_alone_by(name, by_dependency[0].test)), changes
        )
        note = notes.dependency(", ".join(changes[name] for name in alone))
        parts.append(finding.only(by_dependency).but(cause="dependency").noting(note))
    return list(map(placed.holding, parts))
