"""A report may tell people to run a test alone only if that shows its failure."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from wheelhound._core.errors import NoBuild
from wheelhound._core.model import Details, Isolation, Outcome
from wheelhound._core.results import MOST_RERUNS
from wheelhound.builds.timeline import Point
from wheelhound.guest.protocol import unnumbered
from wheelhound.runners.runner import Runner
from wheelhound.runners.suites.selection import Selection, agree
from wheelhound.runners.suites.suite import Command


def with_tried_reruns(runner: Runner, failing: Sequence[Outcome], broken: Point) -> list[Outcome]:
    """Return these outcomes of the broken build, without their `rerun` lines unless the first few work."""
    first = [outcome for outcome in failing if "rerun" in outcome.details][:MOST_RERUNS]
    if not first or (not runner.selection.needs_all and _show_the_failures(runner, first, broken)):
        return list(failing)
    return [outcome.but(details=_without_rerun(outcome.details)) for outcome in failing]


def _without_rerun(details: Details) -> Details:
    kept = details.copy()
    kept.pop("rerun", None)
    return kept


def _show_the_failures(runner: Runner, failing: list[Outcome], broken: Point) -> bool:
    if not runner.suite.commands_are_tests:
        return True  # the search has run them in just this way
    # The script may do something first that they need, such as export a model.
    script = "\n".join(outcome.details["rerun"] for outcome in failing)
    suite = runner.suite.but(commands=[Command(test="rerun", argv=["/bin/sh", "-c", script])])
    tests = list(dict.fromkeys(unnumbered(outcome.test) for outcome in failing))
    with suppress(NoBuild):
        run = replace(runner, suite=suite, selection=Selection()).run(broken, tests, Isolation.ALL)
        return not run.borrowed and all(
            any(
                unnumbered(again.test) == unnumbered(outcome.test) and agree(again, outcome)
                for again in run.outcomes
            )
            for outcome in failing
        )
    return False
