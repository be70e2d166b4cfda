"""Any one command: a script, a Makefile or a driver, whose pytest and unittest tests each get an outcome."""

from collections.abc import Mapping
from typing import ClassVar

from wheelhound._core.model import WHOLE_RUN, Outcome
from wheelhound._core.signatures import signal_name
from wheelhound.runners.shell import Shell
from wheelhound.runners.suites.outcomes import OutcomeReader
from wheelhound.runners.suites.per_test import Start, Starts
from wheelhound.runners.suites.suite import Suite


class WrapperSuite(Suite):
    """The command first runs as it is, and is a test itself, judged by its exit code.

    If tests inside it failed, it is started again without those that are done, and their runners then exit with 0.
    So it reaches the tests that `set -e` or make kept from it, and what it fails for then is its own: WHOLE_RUN.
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
        start = starts.next(as_is=only is None)
        itself = [] if only else [reader.of_command(command.test, start.ended).but(holds_tests=True)]
        if itself and not start.reported.any_test:
            return itself
        while _has_more_to_show(starts, start):
            start = starts.next()
        is_complete = only and starts.done.keys() >= set(only)
        if start.ended.code and not is_complete and (starts.is_hopeless or not _is_explained(start)):
            starts.done[WHOLE_RUN] = reader.of_death(WHOLE_RUN, start.ended)
        return [*itself, *starts.done.values()]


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
