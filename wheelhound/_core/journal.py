"""The journal: every run as it ends, every saved result, and what `watch` must remember."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from wheelhound._core import healing
from wheelhound._core.errors import UsageError
from wheelhound._core.home import JOURNAL_VERSION, Home, unreadable
from wheelhound._core.model import Record, Run
from wheelhound._core.results import Comparison, Result, Tick, Triage

R = TypeVar("R", bound=Record)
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
_RESULTS: dict[str, type[Result]] = {"bisect": Result, "watch": Tick, "compare": Comparison, "triage": Triage}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _as_json(value: object) -> str:
    return value.model_dump_json(exclude_defaults=True) if isinstance(value, Record) else json.dumps(value)


@dataclass(frozen=True)
class Saved:
    """A saved result, with the command that made it and the time."""

    id: int
    command: str
    at: str
    result: Result


class Journal:
    """The home's SQLite file. Whatever keeps it from being read or written is a MachineError."""

    def __init__(self, home: Home, dry_run: bool = False) -> None:
        """In a dry run, no run is kept, and changes to the state go to a private copy."""
        self._path, self._lock, self._dry_run = home.journal, threading.Lock(), dry_run
        # SQLite does not wait for another process while it switches to WAL.
        with home.lock("journal"), self._guarded():
            self._db = sqlite3.connect(self._path, timeout=60, isolation_level=None, check_same_thread=False)
            # A power cut may lose the last runs, which are then made again. It cannot corrupt the file.
            self._db.execute("PRAGMA synchronous = NORMAL")
            if self._db.execute("PRAGMA user_version").fetchone()[0] < JOURNAL_VERSION:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.executescript(_SCHEMA)
            if dry_run:
                self._db.executescript(
                    "CREATE TEMP TABLE state (kind TEXT, key TEXT, value TEXT, PRIMARY KEY (kind, key));"
                    "INSERT INTO temp.state SELECT * FROM main.state ORDER BY rowid;"
                )

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise unreadable(self._path, str(error)) from None

    def _sql(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._guarded():
            return self._db.execute(statement, values).fetchall()

    def _parse(self, model: type[R], text: str) -> R:
        try:
            return healing.parse(model, text)
        except (ValueError, TypeError):
            raise unreadable(self._path, "an entry is malformed") from None

    def append(self, series: str, environment: str, suite: str, run: Run) -> None:
        """Keep a run. `series` names the search that made it."""
        if not self._dry_run:
            text = run.model_dump_json(exclude_defaults=True)
            self._sql(
                "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?)", series, environment, suite, now(), text
            )

    def runs(self, series: str) -> list[Run]:
        """Return one search's runs, oldest first."""
        rows = self._sql("SELECT run FROM runs WHERE series = ? ORDER BY id", series)
        return [self._parse(Run, text) for (text,) in rows]

    def every_run(self) -> Iterator[tuple[str, str, str, Run]]:
        """Yield time, environment, suite and run, one run at a time."""
        with self._guarded():
            for at, environment, suite, text in self._db.execute(
                "SELECT at, environment, suite, run FROM runs"
            ):
                yield at, environment, suite, self._parse(Run, text)

    def save(self, command: str, result: Result) -> int:
        """Keep a result as it is shown, since its secrets may be unknown when it is shown again. Return its id."""
        text = result.public_json()
        with self._lock, self._guarded():
            added = self._db.execute("INSERT INTO results VALUES (NULL, ?, ?, ?)", (command, now(), text))
            return added.lastrowid or 0

    def _saved(self, condition: str, value: object) -> list[Saved]:
        return [
            Saved(number, command, at, self._parse(_RESULTS.get(command, Result), text).but(id=number))
            for number, command, at, text in self._sql(f"SELECT * FROM results {condition}", value)
        ]

    def results(self, limit: int = -1) -> list[Saved]:
        """Return the saved results, newest first."""
        return self._saved("ORDER BY id DESC LIMIT ?", limit)

    def result(self, number: int | None) -> Result:
        """Return one saved result, or the newest when no number is given."""
        found = self.results(1) if number is None else self._saved("WHERE id = ?", str(number))
        if not found:
            raise UsageError(f"There is no saved result {number or 'yet'}. `wheelhound runs` lists them.")
        return found[0].result

    def get(self, kind: str, key: str) -> Any:
        """Return a plain value of the state, or None."""
        rows = self._sql("SELECT value FROM state WHERE kind = ? AND key = ?", kind, key)
        try:
            return json.loads(rows[0][0]) if rows else None
        except ValueError:
            raise unreadable(self._path, "an entry is malformed") from None

    def record(self, kind: str, key: str, model: type[R]) -> R | None:
        """Return a record of the state, or None."""
        rows = self._sql("SELECT value FROM state WHERE kind = ? AND key = ?", kind, key)
        return self._parse(model, rows[0][0]) if rows else None

    def records(self, kind: str, model: type[R], limit: int = -1) -> dict[str, R]:
        """Return the records of one kind that were written last, oldest first."""
        rows = self._sql(
            "SELECT key, value FROM state WHERE kind = ? ORDER BY rowid DESC LIMIT ?", kind, limit
        )
        return {key: self._parse(model, text) for key, text in reversed(rows)}

    def keys(self, kind: str) -> list[str]:
        return [key for (key,) in self._sql("SELECT key FROM state WHERE kind = ? ORDER BY rowid", kind)]

    def put(self, kind: str, key: str, value: object, durable: bool = True) -> None:
        """Set an entry of the state. A durable one, such as what was posted, is on the disk when this returns."""
        self.put_all([(kind, key, value)], durable)

    def put_all(self, entries: Iterable[tuple[str, str, object]], durable: bool = True) -> None:
        """Set these entries, each a kind, a key and a value. A crash leaves all of them or none."""
        rows = [(kind, key, _as_json(value)) for kind, key, value in entries]
        with self._lock, self._guarded():
            self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                self._db.executemany("INSERT OR REPLACE INTO state VALUES (?, ?, ?)", rows)
            self._db.execute("PRAGMA synchronous = NORMAL")

    def kinds(self, prefix: str) -> list[str]:
        """Return the kinds of state whose names start with this."""
        return [kind for (kind,) in self._sql("SELECT DISTINCT kind FROM state") if kind.startswith(prefix)]

    def rename(self, kind: str, new: str) -> None:
        """Move all entries of a kind to another, in the place of those with the same key."""
        self._sql("UPDATE OR REPLACE state SET kind = ? WHERE kind = ?", new, kind)

    def forget(self, kind: str, key: str) -> None:
        self._sql("DELETE FROM state WHERE kind = ? AND key = ?", kind, key)
