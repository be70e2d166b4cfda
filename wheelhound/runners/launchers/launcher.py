"""The seam between a command and what it is started in."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol


@dataclass(frozen=True)
class Launch:
    """A command that is ready to start."""

    argv: list[str]
    env: dict[str, str]
    # Asked again and again, with the id of the processes' common parent. True ends them, as out of memory.
    oversteps: Callable[[int], bool] | None = None


class Launcher(Protocol):
    @property
    def is_sealed(self) -> bool:
        """Whether its commands can write nothing that lasts: no leftovers, bytecode or proof of import."""

    def launch(self, argv: list[str], venv: Path, cwd: Path, env: dict[str, str]) -> Launch:
        """Return what to start in `cwd`, so that `argv` runs with this venv and these variables."""


@dataclass(frozen=True)
class Host:
    """Starts commands as they are, with the user's own rights."""

    is_sealed: ClassVar[bool] = False

    def launch(self, argv: list[str], venv: Path, cwd: Path, env: dict[str, str]) -> Launch:
        return Launch(argv, env)


HOST = Host()
