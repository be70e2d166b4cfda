"""The seam between a search and the machine on which its runs take place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from wheelhound._core.model import Build, Isolation, Run
from wheelhound._core.text import digest
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.wheel import Outline, Wheels
from wheelhound.runners.suites.suite import Suite
from wheelhound.runners.venvs.dependencies import Dependencies, Wanted


@dataclass(frozen=True)
class Job:
    """All that one run takes."""

    build: Build
    dependencies: Dependencies
    suite: Suite
    place: str  # the suite's folder as the user has it, wherever its files are sent
    sandbox: int | None = None  # the bytes of memory for a stranger's code; None: the suite is trusted
    tests: list[str] | None = None  # None: all
    isolation: Isolation = Isolation.CACHES


class Executor(Wheels, Protocol):
    """One environment's Python, wheels and runs. Whatever needs a build raises NoBuild if it cannot be had."""

    def python(self) -> Interpreter: ...

    def facts(self) -> dict[str, str]:
        """Return what reports say about the machine."""

    def resolve(self, wanted: Wanted) -> tuple[str, ...]:
        """Return the pins that suit these requirements."""

    def identify(self, pins: tuple[str, ...]) -> Dependencies:
        """Return the pins with a digest of their files."""

    def libraries(self, build: Build, dependencies: Dependencies) -> set[str]:
        """Return the names of the shared libraries that a build and its dependencies bring."""

    def run(self, job: Job) -> tuple[Run, str]:
        """Return the run and its log. Several threads may call this at once."""

    def prefetch(self, certain: Sequence[Build], likely: Sequence[Build]) -> None:
        """Take a hint: the `certain` builds run next, and then perhaps the `likely`. Earlier hints lapse."""

    def take_bytes(self) -> int:
        """Return how much was downloaded since the last call."""

    def cancel(self) -> None:
        """End the runs in progress, and refuse new ones."""


def key_of(wheel: Outline, dependencies: Dependencies) -> str:
    """Return a digest of what a venv holds."""
    return digest(wheel.content, dependencies.content)
