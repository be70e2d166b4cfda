"""Why: what differs between the two builds of a finding, and whether code or a dependency is the cause."""

import re
from pathlib import PurePosixPath

from wheelhound._core.errors import NoBuild
from wheelhound._core.model import Build
from wheelhound._core.results import Finding, note
from wheelhound.bisect.bench import Sheet
from wheelhound.bisect.history import Repository
from wheelhound.bisect.hunt import Hunt
from wheelhound.bisect.judge import Sighting
from wheelhound.bisect.search import SKIP
from wheelhound.wheels.wheel import differing_files

_MOST_RANKED = 5000
_MOST_SINGLE_SWAPS = 12
_CROSS_RUNS = 3


def by_name(pins: list[str]) -> dict[str, str]:
    return {pin if pin[0] == "-" else re.split("[ =@]", pin)[0]: pin for pin in pins}


def pin_changes(before: list[str], after: list[str]) -> dict[str, str]:
    old, new = by_name(before), by_name(after)
    return {
        name: f"{name} {old.get(name, '==none').rpartition('==')[2]} → {new.get(name, '==none').rpartition('==')[2]}"
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    }


def examine(hunt: Hunt, finding: Finding) -> None:
    runner = hunt.bench.runner
    sides = {
        b.ref: (i, b) for i, b in enumerate(hunt.builds) if b.ref in (finding.before.ref, finding.after.ref)
    }
    (before_at, before), (after_at, after) = sides[finding.before.ref], sides[finding.after.ref]
    finding.changed_files = differing_files(runner.lab.wheel(before), runner.lab.wheel(after))
    old, new = runner.pins(before), runner.pins(after)
    changes = pin_changes(old, new)
    finding.changed_dependencies = list(changes.values())
    if not finding.changed_files and not changes:
        finding.doubts.append(note("identical"))
    if not changes:
        return
    test = finding.tests[-1]
    known = hunt.raw_sightings(test)

    def acts_like(position: int, build: Build, pins: dict[str, str], times: int) -> bool | None:
        """Whether the wheel on other pins does what the build at `position` did. None: it cannot run."""
        for _ in range(times):
            try:
                run = runner.run(build, [test], sorted(pins.values()))
            except NoBuild:
                return None
            outcome = Sheet(run).outcome(test)
            assert outcome
            seen = hunt.judge(test).label([*known, Sighting(-1, run, outcome)])
            if not isinstance(seen, list) or seen[-1].label == SKIP:
                return None
            if {s.label for s in seen if s.position == position} != {seen[-1].label}:
                return False
        return True

    old_pins, new_pins = by_name(old), by_name(new)
    # The old wheel on the new dependencies changes too, and the new wheel on the old ones does not.
    moved = acts_like(after_at, before, old_pins | new_pins, _CROSS_RUNS)
    if moved is not False:
        stayed = acts_like(before_at, after, new_pins | old_pins, _CROSS_RUNS)
        if stayed or (moved and stayed is None):
            swaps = [name for name in changes if name in new_pins][:_MOST_SINGLE_SWAPS]
            alone = [
                n
                for n in swaps
                if len(swaps) > 1 and acts_like(after_at, before, old_pins | {n: new_pins[n]}, 1)
            ]
            finding.cause = "dependency"
            finding.notes.append(
                note("dependency", changes=", ".join(changes[name] for name in alone or changes))
            )
            return
        if moved is None and stayed is None:
            finding.notes.append(note("not_crossed"))
            return
    finding.notes.append(note("crossed"))


def rank(finding: Finding, repository: Repository, base: str) -> None:
    """Hint at the suspects whose changed paths are in the traceback. A hint never replaces a run."""
    failures = (outcome.failure for case in finding.cases for outcome in (case.before, case.after))
    traced = {PurePosixPath(path).parts[-2:] for failure in failures if failure for path in failure.paths}
    if traced and 1 < len(finding.suspects) <= _MOST_RANKED:
        changed = repository.changed_paths(base, finding.suspects[-1].commit)
        for suspect in finding.suspects:
            paths = [PurePosixPath(path).parts for path in changed.get(suspect.commit, [])]
            suspect.hint = sum(parts[-2:] in traced or parts[-1:] in traced for parts in paths)
