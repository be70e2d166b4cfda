"""Commands, each of which is one test."""

from collections.abc import Mapping
from typing import ClassVar

from wheelhound._core.model import Outcome
from wheelhound.runners.shell import Shell
from wheelhound.runners.suites.outcomes import OutcomeReader
from wheelhound.runners.suites.suite import Suite


class CommandSuite(Suite):
    """One command, or one for each cell of a matrix. Each is judged by its exit code."""

    commands_are_tests: ClassVar[bool] = True

    def _outcomes(
        self, shell: Shell, reader: OutcomeReader, tests: list[str] | None, variables: Mapping[str, str]
    ) -> list[Outcome]:
        return [
            reader.of_command(command.test, shell.start(command.argv, variables), command.expected_error)
            for command in self.commands
            if (tests is None or command.test in tests) and command.test not in self.left_out
        ]
