"""Download the builds that may come next while a test runs."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from wheelhound._core.errors import WheelhoundError
from wheelhound._core.model import Build
from wheelhound.runners.lab import LocalLab
from wheelhound.runners.machine import use_every_core, yield_to_tests
from wheelhound.wheels.supply import Abandoned


@dataclass
class _Fetch:
    build: Build
    kept: bool  # it was cached before, or a run has needed it
    abandon: threading.Event = field(default_factory=threading.Event)
    started: float | None = None
    done: bool = False


class Prefetcher:
    def __init__(self, lab: LocalLab) -> None:
        self._lab = lab
        self._pool = ThreadPoolExecutor(1)
        self._fetches: dict[str, _Fetch] = {}
        self._usual_seconds = 0.0

    def _run(self, fetch: _Fetch) -> None:
        self._lab.spare_core.wait()
        yield_to_tests()
        fetch.started, is_new = time.monotonic(), not self._lab.has(fetch.build)
        # If the build is needed after all, its error comes up again then.
        with suppress(Abandoned, WheelhoundError, OSError):
            if not fetch.abandon.is_set():
                self._lab.wheel(fetch.build, fetch.abandon)
                if is_new:
                    self._usual_seconds = time.monotonic() - fetch.started
        fetch.done = True

    def _discard(self, build: Build) -> None:
        self._lab.spare_core.wait()  # it holds a lock that the next run needs to start
        self._lab.discard(build)

    def expect(self, certain: list[Build], likely: list[Build]) -> None:
        """The `certain` builds run next, and then one of the `likely`. Other guesses leave the cache."""
        lab = self._lab
        lab.spare_core.clear()
        for ref in self._fetches.keys() - {build.ref for build in certain + likely}:
            fetch = self._fetches.pop(ref)
            fetch.abandon.set()
            if not fetch.kept:
                self._pool.submit(self._discard, fetch.build)
        for build in certain:
            if build.ref in self._fetches:
                self._fetches[build.ref].kept = True
        # If one is cached, an earlier search went that way, and so may this. Its files still need checking.
        cached = [
            b for b in likely if lab.has(b) and (b.ref not in self._fetches or self._fetches[b.ref].kept)
        ]
        for build in certain + (cached or likely):
            if build.wheel and build.ref not in self._fetches:
                fetch = self._fetches[build.ref] = _Fetch(build, kept=build in certain + cached)
                self._pool.submit(self._run, fetch)

    def hurry(self, build: Build) -> None:
        """The next run waits for this build."""
        if self.is_fetching(build):
            use_every_core()

    def is_fetching(self, build: Build) -> bool:
        return build.ref in self._fetches and not self._fetches[build.ref].done

    def seconds_until(self, build: Build) -> float:
        """About how long a run would wait for this build."""
        if not self.is_fetching(build):
            return 0.0
        started = self._fetches[build.ref].started
        return self._usual_seconds - (time.monotonic() - started if started else 0.0)

    def close(self) -> None:
        self.expect([], [])
        self._lab.spare_core.set()
        self._pool.shutdown()
