"""Why: what differs between the two builds of a finding, and whether code or a dependency is the cause."""

import re
from contextlib import suppress

from wheelhound._core.errors import NoBuild
from wheelhound._core.results import Finding, note
from wheelhound.bisect.bench import Sheet
from wheelhound.bisect.history import Repository
from wheelhound.bisect.hunt import Hunt
from wheelhound.bisect.judge import Sighting
from wheelhound.bisect.leads import file_name
from wheelhound.bisect.search import SKIP
from wheelhound.wheels.wheel import differing_files

_MOST_RANKED = 5000
_MOST_SINGLE_SWAPS = 12


def by_name(pins: list[str]) -> dict[str, str]:
    return {pin if pin[0] == "-" else re.split("[ =@]", pin)[0]: pin for pin in pins}


def pin_changes(before: list[str], after: list[str]) -> dict[str, str]:
    old, new = by_name(before), by_name(after)
    return {
        name: f"{name} {old.get(name, '==none').rpartition('==')[2]} → {new.get(name, '==none').rpartition('==')[2]}"
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    }


class _Crossing:
    """Runs each of a finding's two wheels on the other's dependencies."""

    def __init__(self, hunt: Hunt, before: int, after: int) -> None:
        self._hunt, self._before, self._after = hunt, before, after
        self._old, self._new = (by_name(hunt.bench.runner.pins(hunt.builds[at])) for at in (before, after))

    def _acts(self, wheel_at: int, pins: dict[str, str], tests: list[str]) -> dict[str, str]:
        """Like which side each test behaves: before, after, other, or unknown if it cannot run."""
        hunt, found = self._hunt, dict.fromkeys(tests, "unknown")
        if not tests:
            return found
        with suppress(NoBuild):
            sheet = Sheet(hunt.bench.runner.run(hunt.builds[wheel_at], tests, sorted(pins.values())))
            for test in tests:
                outcome = sheet.outcome(test)
                assert outcome
                seen = hunt.judge(test).label([*hunt.raw_sightings(test), Sighting(-1, sheet.run, outcome)])
                if isinstance(seen, list) and seen[-1].label != SKIP:
                    places = {s.position for s in seen if s.label == seen[-1].label}
                    found[test] = (
                        "after" if self._after in places else "before" if self._before in places else "other"
                    )
        return found

    def causes(self, tests: list[str]) -> dict[str, str]:
        """For each test, the code of the note that says what changed it."""
        new_wheel = self._acts(self._after, self._new | self._old, tests)
        doubted = [test for test in tests if new_wheel[test] != "after"]
        old_wheel = self._acts(self._before, self._old | self._new, doubted)
        causes = dict.fromkeys(tests, "crossed")
        for test in doubted:
            if old_wheel[test] == "before":
                causes[test] = "interaction" if new_wheel[test] == "before" else "crossed"
            else:
                follows = new_wheel[test] == "before" or old_wheel[test] == "after"
                causes[test] = "dependency" if follows else "not_crossed"
        return causes

    def changed_alone_by(self, name: str, test: str) -> bool:
        pins = self._old | {name: self._new[name]} if name in self._new else None
        return bool(pins and self._acts(self._before, pins, [test])[test] != "before")


def examine(hunt: Hunt, finding: Finding) -> list[Finding]:
    """The finding, in two if a dependency changed some of its tests and the code others."""
    runner, place = hunt.bench.runner, {build.ref: at for at, build in enumerate(hunt.builds)}
    before, after = hunt.builds[place[finding.before.ref]], hunt.builds[place[finding.after.ref]]
    finding.changed_files = differing_files(runner.lab.wheel(before), runner.lab.wheel(after))
    changes = pin_changes(runner.pins(before), runner.pins(after))
    finding.changed_dependencies = list(changes.values())
    if not changes:
        finding.doubts += [note("identical")] * (not finding.changed_files)
        return [finding]
    # A flaky test would follow the dependencies by luck.
    if note("flaky") in finding.notes:
        finding.notes.append(note("not_crossed"))
        return [finding]
    crossing = _Crossing(hunt, place[before.ref], place[after.ref])
    causes, parts = crossing.causes(finding.tests), []
    for by_dependency in (False, True):
        cases = [case for case in finding.cases if (causes[case.test] == "dependency") == by_dependency]
        if not cases:
            continue
        tests = [case.test for case in cases]
        part = finding.model_copy(update={"cases": cases, "tests": tests}, deep=True)
        if by_dependency:
            swaps = list(changes)[:_MOST_SINGLE_SWAPS] if len(changes) > 1 else []
            alone = next(
                ([name] for name in swaps if crossing.changed_alone_by(name, tests[0])), list(changes)
            )
            part.cause = "dependency"
            part.notes.append(note("dependency", changes=", ".join(changes[name] for name in alone)))
        else:
            part.notes += [note(code) for code in dict.fromkeys(causes[test] for test in tests)]
        parts.append(part)
    return parts


def rank(finding: Finding, repository: Repository, base: str) -> None:
    """Hint at the suspects whose changed paths are in the traceback. A hint never replaces a run."""
    failures = (outcome.failure for case in finding.cases for outcome in (case.before, case.after))
    traced = {file_name(path) for failure in failures if failure for path in failure.paths}
    if traced and 1 < len(finding.suspects) <= _MOST_RANKED:
        changed = repository.changed_paths(base, finding.suspects[-1].commit)
        for suspect in finding.suspects:
            names = map(file_name, changed.get(suspect.commit, []))
            suspect.hint = sum(name in traced or name.rpartition("/")[2] in traced for name in names)
