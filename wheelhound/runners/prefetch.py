"""Download the builds that may come next while a test runs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from wheelhound._core.errors import WheelhoundError
from wheelhound._core.model import Build
from wheelhound.runners.lab import Lab, LocalLab
from wheelhound.runners.machine import yield_to_tests
from wheelhound.wheels.supply import Abandoned


class Prefetcher:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._pool = ThreadPoolExecutor(1, initializer=yield_to_tests)
        self._tasks: dict[str, threading.Event] = {}

    def _fetch(self, build: Build, abandon: threading.Event) -> None:
        # If the build is needed after all, its error comes up again then.
        with suppress(Abandoned, WheelhoundError, OSError):
            if isinstance(self._lab, LocalLab) and not abandon.is_set():
                self._lab.wheel(build, abandon)

    def keep_only(self, builds: list[Build]) -> None:
        for ref in self._tasks.keys() - {build.ref for build in builds}:
            self._tasks.pop(ref).set()

    def add(self, builds: list[Build]) -> None:
        for build in builds:
            if build.wheel and build.ref not in self._tasks:
                abandon = self._tasks[build.ref] = threading.Event()
                self._pool.submit(self._fetch, build, abandon)

    def close(self) -> None:
        self.keep_only([])
        self._pool.shutdown()
