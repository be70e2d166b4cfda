"""Without a good build: step back from the bad one in doubling strides."""

from wheelhound._core.results import note
from wheelhound.bisect.bench import Bench, Sheet, tests_in
from wheelhound.bisect.catalogue import Timeline
from wheelhound.bisect.values import against

_MOST_MISSING_IN_A_ROW = 50


def step_back(bench: Bench, timeline: Timeline) -> Timeline:
    """The part of the timeline that starts at a build where the bad end's failures are gone."""
    last = len(timeline.builds) - 1
    bad = bench.whole_run(timeline.builds[last])
    if bad is None:
        return timeline
    tests = tests_in([bad.run])
    failing = {test for test in tests if (outcome := bad.outcome(test)) and outcome.failure}
    start, stride, position = None, 1, last
    unexplained = set(failing)
    while position > 0:
        aim = max(last - stride, 0)
        # If nothing exists from there back, the oldest build is somewhere nearer.
        nearby = [*range(min(aim, position - 1), -1, -1)][:_MOST_MISSING_IN_A_ROW]
        found = next(((p, s) for p in nearby if (s := bench.whole_run(timeline.builds[p]))), None)
        if found is None:
            start = _oldest(bench, timeline, aim, position) if unexplained == failing else start
            break
        position, sheet = found
        stride = 2 * (last - position)
        passing = {test for test in tests if _differs(sheet, bad, test, bool(failing))}
        if passing & unexplained or (passing and not failing):
            start, unexplained = position, unexplained - passing
            if not unexplained:
                break
        elif unexplained == failing and any(o.status == "pass" or o.failure for o in sheet.run.outcomes):
            start = position
    start = max(last - 1, 0) if start is None or start == last else start
    timeline.notes.append(note("stepped_back", build=timeline.builds[start].name))
    return timeline.part(start, last + 1)


def _oldest(bench: Bench, timeline: Timeline, missing: int, present: int) -> int:
    """Stores expire their old wheels: find about where they begin."""
    while present - missing > 1:
        middle = (missing + present) // 2
        missing, present = (
            (missing, middle) if bench.whole_run(timeline.builds[middle]) else (middle, present)
        )
    return present


def _differs(old: Sheet, bad: Sheet, test: str, fails: bool) -> bool:
    then, now = old.outcome(test), bad.outcome(test)
    if not then or not now or then.status != "pass":
        return False
    if fails:
        return now.failure is not None
    if then.metric is not None and now.metric is not None:
        return abs(now.metric - then.metric) > 0.25 * abs(then.metric)
    printed = [(o.printed or "").replace(s.run.version, "") for o, s in ((then, old), (now, bad))]
    return (then.printed != now.printed and printed[0] != printed[1]) or against(now, then).status == "fail"
