"""What one command holds open: the home, the journal, the store, and an executor for each environment."""

import math
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import TracebackType
from typing import Any, Self

from wheelhound._core.config import Config, Environment
from wheelhound._core.errors import OutOfTime, PartOutOfTime, UsageError
from wheelhound._core.home import Home
from wheelhound._core.journal import Journal
from wheelhound._core.progress import Progress
from wheelhound._core.results import Stats
from wheelhound.builds.catalogue import Catalogue
from wheelhound.builds.store import Store
from wheelhound.runners.executors import dask
from wheelhound.runners.executors.executor import Executor
from wheelhound.runners.executors.local import LocalExecutor
from wheelhound.runners.ledger import Ledger
from wheelhound.runners.resolver import Resolver
from wheelhound.runners.runner import Runner
from wheelhound.runners.suites.selection import Selection
from wheelhound.runners.suites.suite import Suite


class Workspace:
    """Use it in a `with`. After `budget` seconds, `check_time` raises. A dry run changes no stored state."""

    def __init__(
        self,
        config: Config,
        progress: Progress | None = None,
        budget: float | None = None,
        dry_run: bool = False,
    ) -> None:
        if sys.platform == "win32":
            raise UsageError(
                "On Windows only `wheelhound doctor` works, without a REF. Use WSL for the rest."
            )
        self.config, self.progress, self.home, self.dry_run = config, progress or Progress(), Home(), dry_run
        self._started, self._budget, self._bytes = time.monotonic(), budget, 0
        self._part_deadline = math.inf
        self.home.sweep()
        self.journal, self._store = Journal(self.home, dry_run), Store(self.home)
        self._ledger, self._open = Ledger(self.home.logs, self.progress), ExitStack()
        self._open.callback(self.journal.close)
        self._client: Any = dask.connect(config.cluster) if config.cluster else None
        if self._client:
            self._open.callback(self._client.close)
        self._local: dict[str, LocalExecutor] = {}  # these four by the environment's content
        self._remote: dict[str, Executor] = {}
        self._resolvers: dict[str, Resolver] = {}
        self._catalogues: dict[str, Catalogue] = {}
        self._selections: dict[tuple[str, str], Selection] = defaultdict(Selection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._open.close()
        self._store.evict(self.config.cache_size)
        self._ledger.trim_logs()

    @property
    def jobs(self) -> int:
        """How many runs may go on at once."""
        if self._client and "jobs" not in self.config.model_fields_set:
            return max(1, min(len(self._client.nthreads()), 8))
        return self.config.jobs

    def check_time(self) -> None:
        now = time.monotonic()
        if self._budget and now > self._started + self._budget:
            raise OutOfTime("The time budget ran out. The next run continues from here.")
        if now > self._part_deadline:
            raise PartOutOfTime("The time ran out.")

    @contextmanager
    def limited(self, seconds: float) -> Iterator[None]:
        """In the block, `check_time` also raises PartOutOfTime after so long. An outer block's clock stops."""
        left = self._part_deadline - time.monotonic()
        self._part_deadline = time.monotonic() + seconds
        try:
            yield
        finally:
            self._part_deadline = time.monotonic() + left

    def local_executor(self, environment: Environment) -> LocalExecutor:
        """Return the environment's executor on this machine."""
        key, size = environment.model_dump_json(), self.config.cache_size
        if key not in self._local:
            self._local[key] = LocalExecutor(self._store, environment, size, self.jobs > 1, self.progress)
            self._open.callback(self._local[key].close)
        return self._local[key]

    def _executor(self, environment: Environment) -> Executor:
        if not self._client:
            return self.local_executor(environment)
        key, size = environment.model_dump_json(), self.config.cache_size
        if key not in self._remote:
            self._remote[key] = dask.DaskExecutor(self._client, self.home, environment, size, self.progress)
        return self._remote[key]

    def catalogue(self, environment: Environment) -> Catalogue:
        """Return the environment's builds. Its index and its repository are read once in a command."""
        key, executor = environment.model_dump_json(), self._executor(environment)
        if key not in self._catalogues:
            self._catalogues[key] = Catalogue(environment, executor.python(), self.home, executor)
        return self._catalogues[key]

    def runner(self, name: str, environment: Environment, suite: Suite, sandbox: int | None = None) -> Runner:
        """Return a runner of the suite in this environment, which results call `name`.

        With `sandbox`, its code is a stranger's, and gets so many bytes of memory.
        """
        key, executor = environment.model_dump_json(), self._executor(environment)
        if key not in self._resolvers:
            self._resolvers[key] = Resolver(executor, environment)
        for test, reason in {} if (name, suite.name) in self._selections else suite.left_out.items():
            self.progress.say(f"{test} is not run: {reason}")
        selection = self._selections[name, suite.name]
        if environment.setup and not suite.setup:
            suite = suite.with_setup(environment.setup)
        return Runner(
            name, environment, suite, sandbox, executor, self._resolvers[key], selection, self._ledger
        )

    def stats(self) -> Stats:
        self._bytes += sum(each.take_bytes() for each in (*self._local.values(), *self._remote.values()))
        return Stats(
            builds=len(self._ledger.builds),
            source_builds=len(self._ledger.source_builds),
            runs=self._ledger.runs,
            reused_runs=self._ledger.reused_runs,
            bytes_downloaded=self._bytes,
            seconds=round(time.monotonic() - self._started, 2),
        )
