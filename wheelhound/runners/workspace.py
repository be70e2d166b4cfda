"""What one command holds open: the home, the journal, the store and a lab per environment."""

import time
import uuid
from collections import defaultdict
from contextlib import suppress
from types import TracebackType
from typing import Any, Self

from wheelhound._core.config import Config
from wheelhound._core.home import Home
from wheelhound._core.journal import Journal
from wheelhound._core.progress import Progress
from wheelhound._core.results import Stats
from wheelhound._core.secrets import redact
from wheelhound.runners import cluster
from wheelhound.runners.lab import Lab, LocalLab
from wheelhound.runners.selection import Selection
from wheelhound.wheels.store import Store

KEPT_LOG_BYTES = 2 << 30


class Workspace:
    def __init__(self, config: Config, progress: Progress | None = None, home: Home | None = None) -> None:
        self.config, self.progress, self.home = config, progress or Progress(), home or Home()
        self._started = time.monotonic()
        self.home.sweep()
        self.journal, self.store = Journal(self.home), Store(self.home)
        self._client: Any = cluster.connect(config.cluster) if config.cluster else None
        self._labs: dict[str, Lab] = {}
        self.selections: dict[tuple[str, str], Selection] = defaultdict(Selection)  # by environment and suite
        self.deadline: float | None = None  # on the monotonic clock
        self.tested: set[tuple[str, str]] = set()  # environment and build
        self.runs = self.reused_runs = self._bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._client:
            self._client.close()
        self.journal.close()
        for lab in self._labs.values():
            if isinstance(lab, LocalLab):
                lab.close()
        self.store.evict(self.config.cache_size)
        self._trim_logs()

    @property
    def jobs(self) -> int:
        if self._client and "jobs" not in self.config.model_fields_set:
            return max(1, min(len(self._client.nthreads()), 8))
        return self.config.jobs

    def lab(self, name: str) -> Lab:
        environment, size = self.config.environments[name], self.config.cache_size
        key = environment.model_dump_json()
        if key not in self._labs:
            self._labs[key] = (
                cluster.ClusterLab(self._client, environment, size, self.progress)
                if self._client
                else LocalLab(self.store, environment, size, self.jobs > 1, self.progress)
            )
        return self._labs[key]

    def keep_log(self, text: str) -> str:
        name = f"{uuid.uuid4().hex[:16]}.log"
        (self.home.logs / name).write_text(redact(text), encoding="utf-8", errors="replace")
        return name

    def _trim_logs(self) -> None:
        with suppress(FileNotFoundError):  # another process is trimming
            logs = [
                (status.st_mtime, status.st_size, p) for p in self.home.logs.iterdir() if (status := p.stat())
            ]
            kept = 0
            for _, size, path in sorted(logs, reverse=True):
                kept += size
                if kept > KEPT_LOG_BYTES:
                    path.unlink()

    def stats(self) -> Stats:
        self._bytes += sum(lab.take_bytes() for lab in self._labs.values())
        return Stats(
            builds=len(self.tested),
            runs=self.runs,
            reused_runs=self.reused_runs,
            bytes_downloaded=self._bytes,
            seconds=round(time.monotonic() - self._started, 2),
        )
