"""Is it fixed? What the newest build does about a regression."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from packaging.version import Version

from wheelhound._core.errors import WheelhoundError
from wheelhound._core.explanations import LeftOut, Newest
from wheelhound._core.model import Build
from wheelhound._core.results import Finding
from wheelhound.bisect.explaining.lines import Reversal
from wheelhound.bisect.explaining.subject import Subject
from wheelhound.bisect.findings import Placed
from wheelhound.builds.catalogue import Catalogue
from wheelhound.builds.commits import Commits
from wheelhound.builds.timeline import Point


@dataclass(frozen=True)
class Later:
    """What follows a finding on the timeline that was asked for."""

    outer: Placed  # the finding as it was on that timeline
    among: list[Placed]  # all that were, oldest first
    catalogue: Catalogue
    commits: Commits | None  # if the timeline is theirs
    search: Callable[[str, str], list[Finding]]  # from a good REF and a bad one

    def newest(self) -> Point:
        return (
            Point(self.commits.build(None)) if self.commits else Point.of(self.catalogue.releases.build(None))
        )

    def follows(self, build: Build) -> bool:
        """Tell whether a build has the change at all. It may be of another branch, or older than a pre-release."""
        after = self.outer.after.build
        if self.commits:
            return self.commits.repository.is_ancestor(after.commit or "", build.commit or "")
        return Version(build.ref) >= Version(after.ref)

    @property
    def is_fixed(self) -> bool:
        later = [each.finding for each in self.among[self.among.index(self.outer) + 1 :]]
        return set(self.outer.finding.tests) <= {
            t for each in later if each.kind == "fix" for t in each.tests
        }

    def pin(self) -> str | None:
        """Return the last release before the finding, if no other has broken a test there, and installers offer it."""
        good, failing = self.outer.before.build.ref, set[str]()
        for each in self.among:
            if each.before.build.ref == good:
                break
            tests = set(each.finding.tests)
            failing = failing - tests if each.finding.kind == "fix" else failing | tests
        if self.commits or failing or any(case.before.failure for case in self.outer.finding.cases):
            return None
        return good if good in [build.ref for build in self.catalogue.releases.listed(pre=True)] else None


def newest(subject: Subject, later: Later, reversal: Reversal | None) -> Newest:
    """Run the newest build, and then look for its fix, or try the reversal on it."""
    if subject.is_fix:
        raise LeftOut("is_a_fix")
    if subject.finding.cause == "dependency":
        raise LeftOut("dependency")
    if later.is_fixed:
        raise LeftOut("has_a_fix")
    point = later.newest()
    if not later.follows(point.build):
        raise LeftOut("not_later", build=point.build.name)
    found, passing = (
        Newest(build=point.build.name, shows="fails", pin=later.pin()),
        "healed" if subject.both_fail else "sound",
    )
    likeness = subject.likeness(point)
    if likeness == passing:
        likeness = subject.likeness(point, confirms=True)
    if likeness not in (passing, "broken"):
        return found.but(shows="other")
    with suppress(WheelhoundError):  # what is known by now still holds
        if likeness == "broken":
            return found.but(
                is_mended_by_patch=reversal.mends(point) if reversal and not subject.both_fail else None
            )
        found = found.but(shows="passes", pin=None)
        fixes = [
            each for each in later.search(point.build.ref, later.outer.after.build.ref) if each.kind == "fix"
        ]
        if fixes and set(fixes[-1].tests) >= set(subject.finding.tests):
            fix = fixes[-1]
            return found.but(fixed_in=fix.releases[1], fixed_by=None if fix.doubts else fix.culprit)
    return found
