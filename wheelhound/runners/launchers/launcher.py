"""The seam between a command and what it is started in."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from wheelhound._core.errors import NoBuild
from wheelhound._core.process import Exit


@dataclass(frozen=True)
class Launch:
    """A command of a run. The limits are those of `process.run`."""

    argv: list[str]
    env: dict[str, str]
    cwd: Path
    venv: Path
    shared: Sequence[str]  # the user's files and folders that it works with
    own: Sequence[str]  # and ours
    timeout: float
    heartbeat: Callable[[], object]
    cancel: threading.Event
    attached: bool


class Launcher(Protocol):
    @property
    def is_sealed(self) -> bool:
        """Whether its commands can write nothing that lasts: no leftovers, bytecode or proof of import."""

    def inherited(self) -> dict[str, str]:
        """Return the variables that a command starts from."""

    def run(self, launch: Launch) -> Exit:
        """Run the command to its end. Raise OSError, with its program as the file, if that cannot start."""


def missing(program: str) -> NoBuild:
    return NoBuild(f"the command {program} was not found or is not executable. Check it, or add --with")
