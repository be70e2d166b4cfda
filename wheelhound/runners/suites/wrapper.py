"""Any one command: a script, a Makefile or a driver, whose pytest and unittest tests each get an outcome."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from wheelhound._core.model import WHOLE_RUN, Outcome
from wheelhound._core.signatures import signal_name
from wheelhound.guest.protocol import unnumbered
from wheelhound.runners.shell import Shell
from wheelhound.runners.suites.outcomes import OutcomeReader
from wheelhound.runners.suites.per_test import Start, Starts
from wheelhound.runners.suites.suite import Suite


class WrapperSuite(Suite):
    """The command first runs as it is, and is a test itself, judged by its exit code.

    If tests inside it failed, it is started again without those that are done, and their runners then exit with 0.
    So it reaches the tests that `set -e` or make kept from it, and what it fails for then is its own: WHOLE_RUN.
    If that shows a new failure, it is all done once more with the passing tests left in.
    """

    commands_are_tests: ClassVar[bool] = True

    def _outcomes(
        self, shell: Shell, reader: OutcomeReader, tests: list[str] | None, variables: Mapping[str, str]
    ) -> list[Outcome]:
        (command,) = self.commands
        if tests == [command.test]:
            return [reader.of_command(command.test, shell.start(command.argv, variables))]
        only = None if not tests or {WHOLE_RUN, command.test} & set(tests) else tests
        starts = Starts(command.argv, True, shell, reader, variables, only)
        folder = shell.path(shell.cwd)
        given = set(os.listdir(folder))
        first = starts.next(as_is=only is None)
        itself = [] if only else [reader.of_command(command.test, first.ended).but(holds_tests=True)]
        if first.ended.code and first.any_failed:
            # It stopped short of its own cleaning up, and `mkdir work` would stop the next start.
            for name in set(os.listdir(folder)) - given:
                with suppress(OSError):
                    os.rmdir(os.path.join(folder, name))
        if itself and not first.reported.any_test:
            return itself
        outcomes = _to_the_end(starts, first)
        if itself and _may_be_our_doing(first, outcomes):
            starts = replace(starts, done={}, fatal_files=0, repeats_passes=True)
            outcomes = _to_the_end(starts, starts.next())
        return [*itself, *outcomes]


def _to_the_end(starts: Starts, start: Start) -> list[Outcome]:
    """Go on from a start until no other would show more, and return all the outcomes."""
    while _has_more_to_show(starts, start):
        start = starts.next()
    is_complete = starts.only and starts.done.keys() >= set(starts.only)
    if start.ended.code and not is_complete and (starts.is_hopeless or not _is_explained(start)):
        starts.done[WHOLE_RUN] = starts.reader.of_death(WHOLE_RUN, start.ended)
    return list(starts.done.values())


def _may_be_our_doing(first: Start, outcomes: list[Outcome]) -> bool:
    """Tell whether outcomes may depend on which tests were left out, or on which failures the script saw."""
    if not first.any_failed:
        return False
    # A step may need what a passing test makes. And a script that retries a failure shifts the repeats' numbers.
    seen = {outcome.test for outcome in first.outcomes}
    return any(unnumbered(test) != test for test in seen) or any(
        o.failure and o.test not in seen for o in outcomes
    )


def _is_explained(start: Start) -> bool:
    """Tell whether its tests may account for a failed command. None accounts for a crash or a hang after them."""
    died = start.ended.timed_out or signal_name(start.ended.code) or start.reported.idle_crash
    return bool(start.reported.deaths) or (start.any_failed and not died)


def _has_more_to_show(starts: Starts, start: Start) -> bool:
    if not start.outcomes or starts.is_hopeless or (starts.only and starts.done.keys() >= set(starts.only)):
        return False
    if start.reported.deaths or start.reported.planned - starts.done.keys():
        return True
    return bool(start.ended.code) and _is_explained(start)
