"""Download the builds that may come next while a test runs. It changes how long a run waits, and nothing else."""

import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from wheelhound._core.errors import WheelhoundError
from wheelhound._core.model import Build
from wheelhound._core.process import Cancelled
from wheelhound.builds.supply import Supply


def _yield_to_tests() -> None:
    """Lower the priority of this thread and of those that it starts. Only on Linux is that a thread's own."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(10)


class Prefetcher:
    def __init__(self, supply: Supply) -> None:
        self._supply = supply
        self._pool = ThreadPoolExecutor(1, initializer=_yield_to_tests)
        self._wanted: dict[str, threading.Event] = {}  # by key; set when it is wanted no more
        self._downloaded: set[str] = set()  # those that the cache lacked when they were first named

    def expect(self, certain: Sequence[Build], likely: Sequence[Build]) -> None:
        """Fetch these in order, and give up on any others."""
        supply = self._supply
        self._downloaded |= {supply.key(build) for build in (*certain, *likely) if not supply.has(build)}
        if not any(supply.key(build) in self._downloaded for build in certain):
            # An earlier search came this way, and may have fetched all that this one needs.
            likely = [build for build in likely if supply.has(build) or supply.key(build) in self._wanted]
        builds = {supply.key(build): build for build in (*certain, *likely) if build.wheel}
        for key in self._wanted.keys() - builds.keys():
            self._wanted.pop(key).set()
        for key, build in builds.items():
            if key not in self._wanted:
                self._wanted[key] = threading.Event()
                self._pool.submit(self._fetch, build, self._wanted[key])

    def _fetch(self, build: Build, cancel: threading.Event) -> None:
        # If the build is needed after all, its error comes up again then.
        with suppress(Cancelled, WheelhoundError, OSError):
            if not cancel.is_set():
                self._supply.wheel(build, cancel)

    def close(self) -> None:
        self.expect([], [])
        self._pool.shutdown()
