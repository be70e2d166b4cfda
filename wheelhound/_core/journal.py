"""The journal: every run as it ends, every saved result, and what `watch` must remember."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from wheelhound._core.errors import UsageError
from wheelhound._core.home import JOURNAL_VERSION, Home
from wheelhound._core.model import Record, Run
from wheelhound._core.secrets import redact

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    id INTEGER PRIMARY KEY, series TEXT NOT NULL, environment TEXT NOT NULL, suite TEXT NOT NULL,
    at TEXT NOT NULL, run TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS runs_by_series ON runs (series);
CREATE TABLE IF NOT EXISTS results (
    id INTEGER PRIMARY KEY, command TEXT NOT NULL, at TEXT NOT NULL, result TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS state (
    kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, key));
PRAGMA user_version = {JOURNAL_VERSION};
COMMIT;
"""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Saved:
    id: int
    command: str
    at: str
    json: str


class Journal:
    def __init__(self, home: Home) -> None:
        self._lock, self._rehearsing = threading.Lock(), False
        # SQLite does not wait for another process while it switches to WAL.
        with home.lock("journal"):
            self._db = sqlite3.connect(
                home.journal, timeout=60, isolation_level=None, check_same_thread=False
            )
            # A power cut may lose the last runs, which are then made again. It cannot corrupt the file.
            self._db.execute("PRAGMA synchronous = NORMAL")
            if self._db.execute("PRAGMA user_version").fetchone()[0] < JOURNAL_VERSION:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.executescript(_SCHEMA)

    def rehearse(self) -> None:
        """From now on, change a private copy of the state, and leave the real one as it is."""
        self._db.executescript(
            "CREATE TEMP TABLE state (kind TEXT, key TEXT, value TEXT, PRIMARY KEY (kind, key));"
            "INSERT INTO temp.state SELECT * FROM main.state ORDER BY rowid;"
        )
        self._rehearsing = True

    def close(self) -> None:
        self._db.close()

    def _sql(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(statement, values).fetchall()

    def append(self, series: str, environment: str, suite: str, run: Run) -> None:
        """`series` names runs that are comparable: the same test, command and environment."""
        if self._rehearsing:
            return
        text = redact(run.model_dump_json(exclude_defaults=True))
        self._sql("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?)", series, environment, suite, now(), text)

    def runs(self, series: str) -> list[Run]:
        rows = self._sql("SELECT run FROM runs WHERE series = ? ORDER BY id", series)
        return [Run.model_validate_json(text) for (text,) in rows]

    def every_run(self) -> Iterator[tuple[str, str, str, Run]]:
        """Time, environment, suite and run, one at a time."""
        for at, environment, suite, text in self._db.execute("SELECT at, environment, suite, run FROM runs"):
            yield at, environment, suite, Run.model_validate_json(text)

    def save(self, command: str, result: Record) -> int:
        text = redact(result.model_dump_json())
        with self._lock:
            added = self._db.execute("INSERT INTO results VALUES (NULL, ?, ?, ?)", (command, now(), text))
            return added.lastrowid or 0

    def results(self, limit: int = -1) -> list[Saved]:
        return [Saved(*row) for row in self._sql("SELECT * FROM results ORDER BY id DESC LIMIT ?", limit)]

    def result(self, number: int | None) -> Saved:
        """One saved result; the newest when no number is given."""
        if number is None:
            found = self.results(1)
        else:
            found = [Saved(*row) for row in self._sql("SELECT * FROM results WHERE id = ?", str(number))]
        if not found:
            raise UsageError(f"There is no saved result {number or 'yet'}. `wheelhound runs` lists them.")
        return found[0]

    def get(self, kind: str, key: str) -> Any:
        rows = self._sql("SELECT value FROM state WHERE kind = ? AND key = ?", kind, key)
        return json.loads(rows[0][0]) if rows else None

    def put(self, kind: str, key: str, value: Any) -> None:
        text = (
            value.model_dump_json(exclude_defaults=True) if isinstance(value, Record) else json.dumps(value)
        )
        # State records what was posted, so it must be on the disk before anything else happens.
        self._sql(f"PRAGMA synchronous = {'NORMAL' if kind == 'inputs' else 'FULL'}")
        self._sql("INSERT OR REPLACE INTO state VALUES (?, ?, ?)", kind, key, redact(text))
        self._sql("PRAGMA synchronous = NORMAL")

    def forget(self, kind: str, key: str) -> None:
        self._sql("DELETE FROM state WHERE kind = ? AND key = ?", kind, key)

    def latest(self, kind: str, limit: int = -1) -> dict[str, Any]:
        """The entries of one kind that were written last, oldest first."""
        rows = self._sql(
            "SELECT key, value FROM state WHERE kind = ? ORDER BY rowid DESC LIMIT ?", kind, limit
        )
        return {key: json.loads(value) for key, value in reversed(rows)}
