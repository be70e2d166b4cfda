"""Past the PR to the cause, for built-in suites: the smallest failing call, the first layer, the IR pass."""

from collections.abc import Sequence

from wheelhound._core.model import WHOLE_RUN, Details, Outcome
from wheelhound._core.signatures import same
from wheelhound.bisect.search.values import against, first_layer
from wheelhound.builds.timeline import Point
from wheelhound.kernels import calls
from wheelhound.runners.runner import Runner
from wheelhound.runners.suites.built_in import AccuracySuite, OpsSuite

_MOST_CASES = 5
_SHRINK_ROUNDS = 4
_LEAST_SECONDS = 3


def detailed(runner: Runner, failing: Sequence[Outcome], sound: Point, broken: Point) -> list[Outcome]:
    """Return these outcomes of the broken build, the first few with details."""
    first = {outcome.test: outcome for outcome in failing[:_MOST_CASES] if outcome.test != WHOLE_RUN}
    details: dict[str, Details] = {}
    if first and isinstance(runner.suite, OpsSuite):
        details = _smallest_calls(runner, first, sound, broken)
    elif first and isinstance(runner.suite, AccuracySuite):
        details = _first_layers(runner, list(first), sound, broken)
    return [outcome.but(details=outcome.details | details.get(outcome.test, {})) for outcome in failing]


def _run(runner: Runner, point: Point, tests: list[str], **changes: object) -> dict[str, Outcome]:
    run = runner.of(runner.suite.but(left_out={}, **changes)).run(point, tests)
    return {outcome.test: outcome for outcome in run.outcomes}


def _first_layers(runner: Runner, tests: list[str], sound: Point, broken: Point) -> dict[str, Details]:
    references, outcomes = (_run(runner, point, tests, explain=True) for point in (sound, broken))
    details = {test: outcome.details.copy() for test, outcome in outcomes.items()}
    for test, outcome in outcomes.items():
        if layer := first_layer(outcome, references.get(test)):
            details[test]["first_layer"] = layer
    return details


def _smallest_calls(
    runner: Runner, failing: dict[str, Outcome], sound: Point, broken: Point
) -> dict[str, Details]:
    def fails_alike(test: str, line: str, good: dict[str, Outcome], bad: dict[str, Outcome]) -> bool:
        """A smaller call counts only if the sound build accepts it, which shows that it is valid."""
        if line not in bad:
            return False
        was, now = failing[test].failure, against(bad[line], good[line]).failure
        return bool(was and now and same(was, now))

    if not any(outcome.failure and outcome.failure.kind == "hang" for outcome in failing.values()):
        # A smaller call that takes far longer than these is not their like.
        patience = max(_LEAST_SECONDS, 10 * max(outcome.seconds for outcome in failing.values()))
        runner = runner.of(runner.suite.but(timeout=patience))
    smallest, shrinking = {test: test for test in failing}, list(failing)
    for _ in range(_SHRINK_ROUNDS):
        options = {
            test: [str(call) for call in calls.smaller(calls.parse(smallest[test]))] for test in shrinking
        }
        lines = list(dict.fromkeys(line for group in options.values() for line in group))
        good = _run(runner, sound, lines, calls=lines) if lines else {}
        if not (lines := [line for line in lines if line in good and good[line].status == "pass"]):
            break
        bad = _run(runner, broken, lines, calls=lines)
        found = {
            t: next((x for x in group if fails_alike(t, x, good, bad)), None) for t, group in options.items()
        }
        shrinking = [test for test, line in found.items() if line]
        smallest |= {test: line for test, line in found.items() if line}
    lines = list(smallest.values())
    scripts, details = _run(runner, broken, lines, calls=lines, explain=True), dict[str, Details]()
    for test, line in smallest.items():
        if line in scripts:
            details[test] = (Details(call=line) if line != test else Details()) | scripts[line].details
    return details
