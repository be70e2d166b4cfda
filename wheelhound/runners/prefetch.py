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
        self._lab = lab if isinstance(lab, LocalLab) else None
        self._pool = ThreadPoolExecutor(1, initializer=yield_to_tests)
        self._guesses: dict[str, tuple[Build, threading.Event]] = {}
        self._needed: list[threading.Event] = []

    def _fetch(self, build: Build, abandon: threading.Event) -> None:
        # If the build is needed after all, its error comes up again then.
        with suppress(Abandoned, WheelhoundError, OSError):
            if self._lab and not abandon.is_set():
                self._lab.wheel(build, abandon)

    def guess(self, builds: list[Build]) -> None:
        """One of these may come next. If one is cached, an earlier search went that way, and so may this."""
        if self._lab and not any(self._lab.has(build) for build in builds):
            for build in builds:
                if build.wheel and build.ref not in self._guesses:
                    self._guesses[build.ref] = build, threading.Event()
                    self._pool.submit(self._fetch, *self._guesses[build.ref])

    def choose(self, builds: list[Build], still_possible: list[Build]) -> None:
        """These run now. Wrong guesses are abandoned, and what they fetched leaves the cache."""
        for build in builds:
            if build.ref in self._guesses:
                self._needed.append(self._guesses.pop(build.ref)[1])
        for ref in self._guesses.keys() - {build.ref for build in still_possible}:
            build, abandon = self._guesses.pop(ref)
            abandon.set()
            if self._lab:
                self._pool.submit(self._lab.discard, build)

    def close(self) -> None:
        self.choose([], [])
        for abandon in self._needed:
            abandon.set()
        self._pool.shutdown()
