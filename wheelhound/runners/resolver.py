"""Which dependencies each build gets."""

import threading

from wheelhound._core.config import Environment
from wheelhound.builds.timeline import Point
from wheelhound.builds.wheel import Outline
from wheelhound.runners.executors.executor import Executor
from wheelhound.runners.suites.suite import Suite
from wheelhound.runners.venvs.dependencies import Dependencies, Wanted, declared
from wheelhound.runners.venvs.requirements import requested


class Resolver:
    """For one environment. Builds that ask for the same get the same, for as long as a command lasts."""

    def __init__(self, executor: Executor, environment: Environment) -> None:
        self._executor, self._package, self._python = executor, environment.package, executor.python()
        self.requested = tuple(requested(environment))
        self._resolved: dict[Wanted, tuple[str, ...]] = {}
        self._identified: dict[tuple[str, ...], Dependencies] = {}
        self._lock = threading.Lock()

    def dependencies(self, point: Point, wheel: Outline, suite: Suite) -> Dependencies:
        """Return what the wheel's own requirements, the user's and the suite's come to at this point."""
        needs = declared(wheel, self._package, self._python)
        added = (*self.requested, *suite.needs)
        wanted = Wanted(
            wheel.name, needs, added, point.as_of, point.preferred, never_compiled=suite.never_compiled
        )
        with self._lock:
            if point.pins is None and wanted not in self._resolved:
                self._resolved[wanted] = self._executor.resolve(wanted)
            pins = self._resolved[wanted] if point.pins is None else point.pins
            if pins not in self._identified:
                self._identified[pins] = self._executor.identify(pins)
            return self._identified[pins]
