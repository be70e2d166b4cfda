"""Ask an independent reference which of two builds is wrong about a built-in test."""

from collections.abc import Mapping

from wheelhound._core.errors import NoBuild, UsageError
from wheelhound._core.model import SETUP, WHOLE_RUN, Outcome
from wheelhound._core.rulings import Ruling
from wheelhound._core.run_results import RunResults
from wheelhound.bisect.search.rulings import disputed_gradients, is_disputed, rule
from wheelhound.builds.timeline import Point
from wheelhound.runners.runner import Runner
from wheelhound.runners.suites.built_in import BuiltInSuite


def rulings(runner: Runner, sides: Mapping[str, tuple[Outcome, Outcome]], head: Point) -> dict[str, Ruling]:
    """Return a ruling for each test whose outcomes on the base and on the head differ. That takes one run, or none."""
    suite = runner.suite
    if not isinstance(suite, BuiltInSuite):
        return {}
    disputed = {
        test: pair for test, pair in sides.items() if test not in (WHOLE_RUN, SETUP) and is_disputed(*pair)
    }
    if not disputed:
        return {}
    referee = suite.as_referee({test: disputed_gradients(*pair) for test, pair in disputed.items()})
    try:
        run = runner.of(referee).run(head, list(disputed))
    except (NoBuild, UsageError):
        if referee.needs == suite.needs:
            raise
        run = runner.of(referee.but(needs=suite.needs)).run(head, list(disputed))  # SciPy cannot be had
    truths = RunResults(run)
    found = {
        test: rule(*pair, truths.outcome(test), suite.inputs_are_valid) for test, pair in disputed.items()
    }
    return {test: ruling for test, ruling in found.items() if ruling}
