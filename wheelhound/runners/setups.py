"""Run the user's set-up once for each build, and keep what it made with that build."""

import os
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from wheelhound._core.errors import UsageError
from wheelhound._core.model import SETUP, Outcome
from wheelhound.builds import settings, uv
from wheelhound.builds.wheel import Wheel
from wheelhound.runners.shell import Shell
from wheelhound.runners.suites.outcomes import OutcomeReader
from wheelhound.runners.venvs.venv import Venv

_MOST_KEPT = 64


@dataclass(frozen=True)
class Prepared:
    """A build after its set-up. Paths to its venv and its `room` stay valid, since installers write them down."""

    wheel: Wheel
    venv: Venv
    outcome: Outcome
    log: str
    imported: bool
    room: str  # the folder under which it ran
    products: dict[str, str]  # where each lies, by its place; relative to the suite's folder, or absolute


def set_up(shell: Shell, command: str, wheel: Wheel, site_packages: str) -> Outcome:
    """Run the set-up in a build's venv, and return its outcome."""
    python = f"{shell.variables['VIRTUAL_ENV']}/bin/python"
    # An installer's cache would hand this build a wheel that was compiled against another.
    own = {"PIP_NO_CACHE_DIR": "1", "UV_NO_CACHE": "1", "PIP_PYTHON": python, "PIP_REQUIRE_VIRTUALENV": "1"}
    variables = {k: v for k, v in (settings.for_installers() | own).items() if k not in shell.variables}
    in_view = re.sub(
        rf"(?<![\w./-]){re.escape(shell.cwd)}(?![\w.-])", lambda _: shell.path(shell.cwd), command
    )
    ended = shell.start(["/bin/sh", "-c", in_view], variables)
    if ended.code:
        uv.check(ended.output, "run --setup")
    elif not _is_installed(wheel, site_packages):
        raise UsageError(
            f"--setup replaced or removed {wheel.name}, so the tests would not run on the build. "
            "Have it install with --no-deps, and name the other requirements with --with."
        )
    outcome = OutcomeReader(shell.package, shell.tidy, None, None).of_command(SETUP, ended).brief
    if not outcome.failure:
        return outcome
    # Like a failed import, it keeps the tests from starting, and says nothing about them.
    return outcome.but(
        failure=outcome.failure.but(on_import=True, message=f"set-up: {outcome.failure.message}")
    )


def _is_installed(wheel: Wheel, site_packages: str) -> bool:
    installer = f"{site_packages}/{wheel.dist_info}/INSTALLER"
    if not os.path.exists(installer):
        return False
    with open(installer) as stream:
        return stream.read().strip() == "wheelhound"


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    held: ExitStack = field(default_factory=ExitStack)
    prepared: Prepared | None = None

    def clear(self) -> None:
        self.prepared = None
        self.held.close()


class Setups:
    """The prepared builds of one environment. They last for one command, or until `is_crowded`."""

    def __init__(self, is_crowded: Callable[[], bool]) -> None:
        self._is_crowded, self._lock = is_crowded, threading.Lock()
        self._slots: OrderedDict[object, _Slot] = OrderedDict()  # the least recently used first

    @contextmanager
    def using(self, key: object, prepare: Callable[[ExitStack], Prepared]) -> Iterator[Prepared]:
        """Yield a prepared build, for one run at a time. `prepare` makes it, in folders that the stack holds."""
        with self._lock:
            slot = self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
        with slot.lock:
            try:
                if slot.prepared is None:
                    slot.prepared = prepare(slot.held)
                    self._drop(lambda: self._is_crowded() or self._count() > _MOST_KEPT)
                yield slot.prepared
            except BaseException:
                slot.clear()
                raise
            if slot.prepared.outcome.status != "pass":
                slot.clear()  # or one bad moment would pass for a steady failure

    def _count(self) -> int:
        return sum(slot.prepared is not None for slot in list(self._slots.values()))

    def _drop(self, goes_on: Callable[[], bool]) -> None:
        for slot in list(self._slots.values()):
            if slot.prepared and goes_on() and slot.lock.acquire(blocking=False):
                try:
                    slot.clear()
                finally:
                    slot.lock.release()

    def clear(self) -> None:
        """Forget every build that is not in use."""
        self._drop(lambda: True)
