"""Where real builds fail and leave a range, give the guide's answer. Its overlays make it doubtful."""

from collections.abc import Callable, Mapping

from wheelhound._core import notes
from wheelhound._core.results import Case
from wheelhound._core.signatures import same
from wheelhound.bisect.bisector import Bisection
from wheelhound.bisect.findings import Placed
from wheelhound.bisect.guide import Edge
from wheelhound.builds.timeline import Timeline


def guided(
    placed: Placed,
    real: Bisection,
    edges: Mapping[str, list[Edge]],
    confirm: Callable[[Timeline, list[str]], list[Placed]],
) -> list[Placed]:
    """Return a finding of the `real` search, narrowed to the guide's edges as far as `confirm` bears them out."""
    finding = placed.finding
    low, high = sorted(map(real.points.index, (placed.before, placed.after)))
    if high - low == 1 or finding.stopped == "budget":
        return [placed]
    inside = {
        (edge.near, edge.far): edge
        for test in finding.tests
        for edge in edges.get(test, ())
        if low <= edge.near and edge.far <= high and edge.far - edge.near < high - low
    }
    left, closer = {case.test: case for case in finding.cases}, []
    for span, edge in inside.items():
        tests = [test for test in left if any((e.near, e.far) == span for e in edges.get(test, ()))]
        for each in confirm(edge.timeline, tests) if tests else ():
            alike = [case for case in each.finding.cases if _are_alike(case, left[case.test])]
            if alike:
                closer.append(each.holding(each.finding.only(alike)))
        left = {test: case for test, case in left.items() if not any(test in c.finding.tests for c in closer)}
    if left:
        closer.append(placed.holding(finding.only(list(left.values()))))
    remarks = [notes.builds_fail(why) for at, why in real.missing.items() if low < at < high][:1]
    return [each.holding(each.finding.noting(*remarks)) for each in closer]


def _are_alike(one: Case, other: Case) -> bool:
    """A failure that only the overlay has is the overlay's fault."""
    pairs = (one.before.failure, other.before.failure), (one.after.failure, other.after.failure)
    return all(same(a, b) if a and b else not (a or b) for a, b in pairs)
