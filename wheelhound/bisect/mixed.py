"""A wheel from a server and one built here may differ for that reason alone, so no name rests on such a pair."""

from collections.abc import Callable
from dataclasses import replace

from wheelhound._core import notes
from wheelhound._core.errors import NoBuild
from wheelhound.bisect.findings import Placed
from wheelhound.builds.timeline import CommitTimeline, Point, Timeline


def _built_here(point: Point) -> Point:
    return replace(point, build=point.build.but(wheel=None))


def checked(
    placed: Placed, timeline: CommitTimeline, search: Callable[[Timeline, list[str]], list[Placed]]
) -> list[Placed]:
    """Return a finding as far as two builds of one kind bear it out. `search` takes a timeline and tests."""
    finding, sides = placed.finding, (placed.before, placed.after)
    if bool(finding.before.wheel) == bool(finding.after.wheel) or any(side.build.over for side in sides):
        return [placed]
    served = finding.before if finding.before.wheel else finding.after
    unchecked = [placed.holding(finding.doubting(notes.mixed(served.name)))]
    if not all(side.build.checkout for side in sides):  # a release stands in for a commit
        return unchecked
    try:
        again = search(Timeline(points=tuple(map(_built_here, sides)), fix=timeline.fix), finding.tests)
    except NoBuild:
        return unchecked
    borne_out = [test for test in finding.tests if any(test in each.finding.tests for each in again)]
    found = [placed.only(borne_out)] if borne_out else []
    if rest := [test for test in finding.tests if test not in borne_out]:
        only_served = {at: point.build.but(checkout=None) for at, point in enumerate(timeline.points)}
        try:
            found += [
                each.noting(notes.UNLIKE_SERVED) for each in search(timeline.with_builds(only_served), rest)
            ]
        except NoBuild:
            found += [each.only(rest) for each in unchecked]
    return found
