"""Our side of `kernels.gate`: hold a started script before its own code, then let it go on or end it."""

import threading
import time
from pathlib import Path


class Gate:
    def __init__(self, imports: int, patience: float) -> None:
        """The script may make this many imports. If it is not opened in `patience` seconds, it is ended."""
        self._imports, self._deadline = imports, time.monotonic() + patience
        self._lock = threading.Lock()
        self._exchange: Path | None = None
        self._held_since: float | None = None
        self._open = self._abandoned = False
        self._waited = 0.0

    def arm(self, exchange: Path) -> None:
        """For the process that starts next."""
        with self._lock:
            self._waited = 0.0
            if not self._open:
                self._exchange = exchange
                (exchange / "imports").write_text(str(self._imports))
                (exchange / "hold").touch()

    def disarm(self) -> float:
        """The process has ended, and the folder may go to another. Return how long it was held."""
        with self._lock:
            self._exchange = self._held_since = None
            return self._waited

    def should_end(self, pid: int) -> bool:
        with self._lock:
            if self._exchange and not self._open:
                self._abandoned |= time.monotonic() > self._deadline
                if self._held_since is None and (self._exchange / "held").exists():
                    self._held_since = time.monotonic()
            return self._abandoned

    def open(self) -> bool:
        """Tell whether it was in time."""
        with self._lock:
            self._open = not self._abandoned
            if self._open and self._exchange:
                (self._exchange / "hold").unlink(missing_ok=True)
                self._waited = time.monotonic() - self._held_since if self._held_since else 0.0
            return self._open

    def abandon(self) -> None:
        with self._lock:
            self._abandoned = True
