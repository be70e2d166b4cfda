"""Without a good build: step back from the bad one in doubling strides."""

from contextlib import suppress
from typing import TypeVar

from wheelhound._core import notes
from wheelhound._core.errors import NoBuild
from wheelhound._core.run_results import RunResults, tests_in
from wheelhound.bisect.question import Question
from wheelhound.bisect.run_log import Answer, Request, RunLog
from wheelhound.bisect.search.values import against
from wheelhound.builds.timeline import Timeline

T = TypeVar("T", bound=Timeline)
_MOST_MISSING_IN_A_ROW = 50


class _Steps:
    """Runs of the whole suite, one for each build that exists."""

    def __init__(self, log: RunLog, timeline: Timeline) -> None:
        self._log, self._points, self._tried = log, timeline.points, set[int]()
        self.answers: dict[str, Answer] = {}

    def at(self, position: int) -> RunResults | None:
        point = self._points[position]
        if position not in self._tried:
            self._tried.add(position)
            with suppress(NoBuild):
                self.answers[point.build.ref] = self._log.answer(Request(point))
        answer = self.answers.get(point.build.ref)
        return answer.results if answer else None


def step_back(
    log: RunLog, timeline: T, question: Question, doubling: bool = True
) -> tuple[T, dict[str, Answer]]:
    """Return the part of the timeline that starts where the bad end's failures are gone, and the runs by ref.

    Without `doubling` it takes every step, for a timeline whose points lie ever further apart.
    """
    steps, last = _Steps(log, timeline), len(timeline.points) - 1
    bad = steps.at(last)
    if bad is None:
        return timeline, {}
    tests = question.tests or tests_in([bad.run])
    failing = {test for test in tests if bad.outcome(test).failure or test in question.sought}
    start, stride, position = None, 1, last
    unexplained = set(failing)
    while position > 0:
        aim = max(last - stride, 0)
        # If nothing exists from there back, the oldest build is somewhere nearer.
        nearby = range(min(aim, position - 1), -1, -1)[:_MOST_MISSING_IN_A_ROW]
        found = next(((p, results) for p in nearby if (results := steps.at(p))), None)
        if found is None:
            start = _oldest(steps, aim, position) if unexplained == failing else start
            break
        position, old = found
        stride = 2 * (last - position) if doubling else last - position + 1
        passing = {test for test in tests if _differs(old, bad, test, bool(failing), question)}
        if passing & unexplained or (passing and not failing):
            start, unexplained = position, unexplained - passing
            if not unexplained:
                break
        elif unexplained == failing and any(o.status == "pass" or o.failure for o in old.run.outcomes):
            start = position
    start = max(last - 1, 0) if start is None or start == last else start
    note = notes.stepped_back(timeline.points[start].build.name)
    return timeline.part(start, last + 1).noting(note), steps.answers


def _oldest(steps: _Steps, missing: int, present: int) -> int:
    """Stores expire their old wheels: find about where they begin."""
    while present - missing > 1:
        middle = (missing + present) // 2
        missing, present = (missing, middle) if steps.at(middle) else (middle, present)
    return present


def _differs(old: RunResults, bad: RunResults, test: str, fails: bool, question: Question) -> bool:
    then, now = old.outcome(test), bad.outcome(test)
    if sought := question.sought.get(test):
        then = against(then, question.references.get(test))
        # Another failure may be a flake, so it takes a pass, or the same failure with a smaller error.
        return then.status == "pass" or (bool(sought.above) and sought.is_absent_from(then))
    if then.status != "pass":
        return False
    if fails:
        return now.failure is not None
    if then.metric is not None and now.metric is not None:
        return abs(now.metric - then.metric) > 0.25 * abs(then.metric)
    printed = [(o.printed or "").replace(r.run.version, "") for o, r in ((then, old), (now, bad))]
    return (then.printed != now.printed and printed[0] != printed[1]) or against(now, then).status == "fail"
