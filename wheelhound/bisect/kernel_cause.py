"""Past the PR to the cause, for built-in suites: the smallest failing call, the first layer, the IR pass."""

from collections.abc import Sequence

from wheelhound._core.model import Build, Outcome
from wheelhound._core.results import Case
from wheelhound._core.signatures import same
from wheelhound.bisect.values import against, first_layer
from wheelhound.kernels import calls
from wheelhound.runners.runner import Runner

Side = tuple[Build, list[str]]  # a build and its pins
_MOST_CASES = 5
_SHRINK_ROUNDS = 4


def explain(runner: Runner, cases: Sequence[Case], before: Side, after: Side, fix: bool = False) -> None:
    """Add details to the failing outcome of the first few cases."""
    spec = runner.plan.spec
    if spec is None:
        return
    sound, broken = (after, before) if fix else (before, after)
    failing = {case.test: case.before if fix else case.after for case in cases[:_MOST_CASES]}

    def run(side: Side, tests: list[str], **changes: object) -> dict[str, Outcome]:
        plan = runner.plan.with_spec(**changes, **({"calls": tests} if "calls" in spec else {}))
        return {outcome.test: outcome for outcome in runner.run(side[0], tests, side[1], plan).outcomes}

    if "calls" not in spec:
        references, explained = (run(side, list(failing), explain=True) for side in (sound, broken))
        for test in failing.keys() & explained.keys():
            failing[test].details |= explained[test].details
            if layer := first_layer(explained[test], references.get(test)):
                failing[test].details["first_layer"] = layer
        return

    def fails_alike(test: str, line: str, good: dict[str, Outcome], bad: dict[str, Outcome]) -> bool:
        """A smaller call counts only if the sound build accepts it, which shows that it is valid."""
        if line not in good or line not in bad or good[line].status != "pass":
            return False
        was, now = failing[test].failure, against(bad[line], good[line]).failure
        return bool(was and now and same(was, now))

    smallest = {test: test for test in failing if not test.startswith("*")}
    shrinking = list(smallest)
    for _ in range(_SHRINK_ROUNDS):
        options = {
            test: [str(call) for call in calls.smaller(calls.parse(smallest[test]))] for test in shrinking
        }
        lines = list(dict.fromkeys(line for group in options.values() for line in group))
        if not lines:
            break
        good, bad = run(sound, lines), run(broken, lines)
        found = {
            t: next((x for x in group if fails_alike(t, x, good, bad)), None) for t, group in options.items()
        }
        shrinking = [test for test, line in found.items() if line]
        smallest |= {test: line for test, line in found.items() if line}
    scripts = run(broken, list(smallest.values()), explain=True) if smallest else {}
    for test, line in smallest.items():
        if line in scripts:
            failing[test].details |= ({"call": line} if line != test else {}) | scripts[line].details
