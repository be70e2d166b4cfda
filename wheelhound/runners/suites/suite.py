"""The seam between a run and what it runs."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import ClassVar, Self

from wheelhound import projects
from wheelhound._core.faults import ASYNC_CUDA_ERROR
from wheelhound._core.model import Outcome, Record
from wheelhound.runners.shell import Shell
from wheelhound.runners.suites import coverage, scripts
from wheelhound.runners.suites.outcomes import OutcomeReader


class Command(Record):
    """A command line, and the name of the test that it is."""

    test: str
    argv: list[str]
    parameters: dict[str, str] = {}  # its place in a matrix
    expected_error: str | None = None  # a pattern; the command must fail, and its output match


class Suite(Record):
    """Tests that are run together, in `cwd`. Each kind says how their outcomes are had."""

    commands_are_tests: ClassVar[bool] = False
    is_built_in: ClassVar[bool] = False  # it reads only the files that it names, and its tests stand alone
    never_compiled: ClassVar[tuple[str, ...]] = ()  # dependencies that it takes only as wheels

    name: str
    cwd: str
    commands: list[Command]
    left_out: dict[str, str] = {}  # tests that are not run, and why
    needs: list[str] = []  # requirements
    beside: list[str] = []  # the files and folders outside `cwd` that its scripts use
    setup: str | None = None
    coverage: bool = False
    timeout: float | None = None
    match: str | None = None
    metric: str | None = None
    url: str | None = None

    @abstractmethod
    def _outcomes(
        self, shell: Shell, reader: OutcomeReader, tests: list[str] | None, variables: Mapping[str, str]
    ) -> list[Outcome]:
        """Run these tests, or all, with these further variables."""

    def with_setup(self, command: str) -> Self:
        """Return the suite with a set-up, and with what that needs."""
        words = scripts.scripts_of([command], Path(self.cwd))
        needs = [
            *self.needs,
            *scripts.tools_in(words, ["pip", "uv"]),
            *(["setuptools"] if "setup.py" in words else []),
        ]
        named = [word for word in words if os.path.isabs(word) and word.endswith((".py", ".sh"))]
        return self.but(
            setup=command, needs=needs, beside=[*self.beside, *named, *scripts.places_in(words, self.cwd)]
        )

    def is_command(self, test: str) -> bool:
        """Tell whether a test is one of its commands, and not something that a command reports."""
        return self.commands_are_tests and any(command.test == test for command in self.commands)

    def known_as(self, tests: Iterable[str]) -> Self:
        """Return the suite under the names that an earlier release gave its tests, if these are such names."""
        return self

    def patience(self, default: float) -> float:
        """Return how long its commands may go without progress, given the environment's timeout."""
        return self.timeout or default

    def _variables(self, shell: Shell) -> dict[str, str]:
        """Return what its commands need, having written what that points to."""
        return coverage.variables(shell) if self.coverage else {}

    def run(self, shell: Shell, tests: list[str] | None) -> list[Outcome]:
        """Run these tests, or all, and return an outcome for each that exists."""
        reader, variables = (
            OutcomeReader(shell.package, shell.tidy, self.match, self.metric),
            self._variables(shell),
        )
        found = self._outcomes(shell, reader, tests, variables)
        if blind := [o for o in found if o.status == "fail" and ASYNC_CUDA_ERROR.search(o.text)]:
            # Kernels run behind the Python code, so the op that reports a CUDA error is often innocent.
            variables |= projects.synchronous_env(projects.behind(blind[0].text, shell.package))
            again = {o.test: o for o in self._outcomes(shell, reader, [o.test for o in blind], variables)}
            for outcome in blind:
                if outcome.test in again:
                    outcome.details["synchronous"] = again[outcome.test].text or again[outcome.test].summary
        left_out = [
            Outcome(test=test, status="untestable", text=why)
            for test, why in self.left_out.items()
            if tests is None or test in tests
        ]
        return left_out + found

    def attach(self, shell: Shell) -> int:
        """Run with the user's own terminal, and return the first exit code that is not 0."""
        variables, codes = self._variables(shell), []
        for command in self.commands:
            ended = shell.start(command.argv, variables, attached=True)
            if ended.timed_out:
                codes.append(124)
            else:
                codes.append(128 - ended.code if ended.code < 0 else ended.code)
        return next(filter(None, codes), 0)

    def named_paths(self) -> list[str]:
        """Return the files and folders that it names."""
        words = {word.rpartition("=")[2].partition("::")[0] for c in self.commands for word in c.argv[1:]}
        return self._existing(
            {*words, *self.beside, *(command.argv[0] for command in self.commands if "/" in command.argv[0])}
        )

    def input_folders(self) -> list[str]:
        """Return the folders of which it may read any file."""
        if self.is_built_in and not self.setup:
            return []
        return [*filter(os.path.isdir, self.named_paths()), self.cwd]

    def watched_paths(self) -> list[str]:
        """Return where it may leave files, besides its working directory."""
        return self.named_paths()

    def _existing(self, words: Iterable[str | None]) -> list[str]:
        paths = (os.path.normpath(os.path.join(self.cwd, word)) for word in sorted(filter(None, words)))
        return [path for path in paths if os.path.isfile(path) or os.path.isdir(path)]

    def moved(self, move: Callable[[str], str]) -> Self:
        """Return the suite with its folder, and each word that may be a path, put through `move`."""
        commands = [command.but(argv=list(map(move, command.argv))) for command in self.commands]
        return self.but(cwd=move(self.cwd), commands=commands)
