"""What a command keeps of each run besides its outcomes: the log, the counts, and a line of progress."""

import threading
import uuid
from collections import Counter
from contextlib import suppress
from pathlib import Path

from wheelhound._core.model import Build, Run
from wheelhound._core.progress import Progress
from wheelhound._core.text import shortened

KEPT_LOG_BYTES = 2 << 30


class Ledger:
    def __init__(self, logs: Path, progress: Progress) -> None:
        self._logs, self._progress, self._lock = logs, progress, threading.Lock()
        self.builds: set[tuple[str, str]] = set()  # environment and ref
        self.source_builds: set[tuple[str, str]] = set()
        self.runs = self.reused_runs = 0

    def made(self, environment: str, run: Run, log: str) -> Run:
        """Take in a run that has just ended, and return it with the name of its log."""
        name = f"{uuid.uuid4().hex[:16]}.log"
        (self._logs / name).write_text(log, encoding="utf-8", errors="replace")
        with self._lock:
            self.runs += 1
            self._count(environment, run.build)
        place = f" over {run.build.over.name}" if run.build.over else ""
        place += f" in {environment}" if environment != "default" else ""
        self._progress.say(f"{run.build.name}{place}: {shortened(_summary(run), 150)} ({run.seconds:.1f} s)")
        return run.but(log=name)

    def reused(self, environment: str, run: Run) -> None:
        """Count a run of an earlier command."""
        self.reused_runs += 1
        self._count(environment, run.build)

    def _count(self, environment: str, build: Build) -> None:
        self.builds.add((environment, build.ref))
        if build.is_from_source and not build.title:
            self.source_builds.add((environment, build.ref))

    def trim_logs(self) -> None:
        """Delete the oldest logs beyond the limit."""
        with suppress(FileNotFoundError):  # another process is trimming
            logs = [
                (status.st_mtime, status.st_size, p) for p in self._logs.iterdir() if (status := p.stat())
            ]
            kept = 0
            for _, size, path in sorted(logs, reverse=True):
                kept += size
                if kept > KEPT_LOG_BYTES:
                    path.unlink()


def _summary(run: Run) -> str:
    if len(run.outcomes) != 1:
        counts = Counter(outcome.status for outcome in run.outcomes)
        return ", ".join(f"{count} {status}" for status, count in counts.items()) or "no tests"
    (outcome,) = run.outcomes
    printed = (outcome.printed or "").strip()
    return f"{outcome.summary}, printed {printed.splitlines()[-1]}" if printed else outcome.summary
