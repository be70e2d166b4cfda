"""Is it fixed? What the newest build does about a regression."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from wheelhound._core.errors import WheelhoundError
from wheelhound._core.explanations import LeftOut, Newest
from wheelhound._core.results import Finding
from wheelhound.bisect.explaining.lines import Reversal
from wheelhound.bisect.explaining.subject import Subject
from wheelhound.bisect.findings import Placed
from wheelhound.builds.timeline import Point


@dataclass(frozen=True)
class Later:
    """The builds that follow a finding, on the timeline that was asked for."""

    outer: Placed  # the finding as it was on that timeline
    newest: Callable[[], Point]
    search: Callable[[str, str], list[Finding]]  # from a good REF and a bad one


def newest(subject: Subject, later: Later, reversal: Reversal | None) -> Newest:
    """Run the newest build, and then look for its fix, or try the reversal on it."""
    if subject.is_fix:
        raise LeftOut("is_a_fix")
    if subject.finding.cause == "dependency":
        raise LeftOut("dependency")
    point, good = later.newest(), later.outer.before.build
    has_good_release = good.ref != good.commit and not any(
        case.before.failure for case in later.outer.finding.cases
    )
    found = Newest(build=point.build.name, shows="fails", pin=good.ref if has_good_release else None)
    likeness = subject.likeness(point)
    if likeness == "sound":
        likeness = subject.likeness(point, confirms=True)
    if likeness == "other":
        return found.but(shows="other")
    with suppress(WheelhoundError):  # what is known by now still holds
        if likeness == "broken":
            return found.but(is_mended_by_patch=reversal.mends(point) if reversal else None)
        found = found.but(shows="passes", pin=None)
        fixes = [
            each for each in later.search(point.build.ref, later.outer.after.build.ref) if each.kind == "fix"
        ]
        if fixes and set(fixes[-1].tests) >= set(subject.finding.tests):
            fix = fixes[-1]
            return found.but(fixed_in=fix.releases[1], fixed_by=None if fix.doubts else fix.culprit)
    return found
