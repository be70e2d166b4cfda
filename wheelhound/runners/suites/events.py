"""Read what the processes of one start of a command reported through `guest.protocol`."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wheelhound.guest.protocol import unnumbered

Event = dict[str, Any]
_READ_BYTES = 200_000


@dataclass(frozen=True)
class Death:
    """A process that ended in the middle of a test, or of importing a file of tests."""

    test: str
    output: str  # of that test alone, with Python's stack if it crashed
    on_import: bool


@dataclass
class Events:
    """`launches` has, for each test that began, its `start` event joined with its runner's `planned` one."""

    planned: set[str] = field(default_factory=set)
    results: dict[str, Event] = field(default_factory=dict)
    deaths: list[Death] = field(default_factory=list)
    launches: dict[str, Event] = field(default_factory=dict)
    idle_crash: str = ""  # Python's stack, if a process crashed outside any test

    @property
    def any_test(self) -> bool:
        return bool(self.planned or self.results or self.deaths)


class Tally:
    """Follows a stream of events as it grows, and tells `count` how many tests are done, and of how many."""

    def __init__(self, stream: Path, count: Callable[[int, int], None]) -> None:
        self._stream, self._count, self._read = stream, count, 0
        self._planned, self._done = set[str](), 0

    def look(self) -> int:
        """Take in what is new, and return the stream's size."""
        size = self._stream.stat().st_size
        if size > self._read:
            with self._stream.open("rb") as stream:
                stream.seek(self._read)
                new = stream.read()
            whole = new[: new.rfind(b"\n") + 1]
            self._read += len(whole)
            # Results are many and long, so they are only counted. In a test's output the quotes are escaped.
            self._done += whole.count(b'"event": "result"')
            for line in whole.splitlines():
                if b'"event": "planned"' in line:
                    with suppress(ValueError):
                        self._planned.update(json.loads(line)["tests"])
            if self._done < len(self._planned):
                self._count(self._done, len(self._planned))
        return size

    def close(self) -> None:
        self._count(len(self._planned), len(self._planned))


def read(stream: Path) -> Events:
    """Return the events in a file, beside which each process left its output."""
    lines, events = list(_lines(stream)), Events()
    names = _in_order_of_start(lines)
    plans: dict[str, Event] = {}  # by session
    busy: dict[str, tuple[str, bool]] = {}  # by the latest session of each process
    latest: dict[str, str] = {}
    for event in lines:
        process, kind = event.get("process", ""), event["event"]
        test: str = event.get("test", "")
        test = names.get(test, test)
        if kind != "waiting":
            pid = process.rpartition("-")[0]
            busy.pop(latest.get(pid, ""), None)
            latest[pid] = process
        if kind == "planned":
            events.planned.update(event["tests"])
            plans[process] = event
        elif kind == "collecting" and event["file"]:
            busy[process] = event["file"], True
        elif kind == "start":
            busy[process] = test, False
            events.launches[test] = plans.get(process, {}) | event
        elif kind == "result":
            events.results[test] = event | {"test": test}
    deaths = {
        test: Death(test, _output(stream.with_name(process or "-")), on_import)
        for process, (test, on_import) in busy.items()
        if test not in events.results
    }
    events.deaths = list(deaths.values())
    crashes = (path for path in stream.parent.glob("*.crash") if path.stem not in busy)
    events.idle_crash = "".join(path.read_text(errors="replace") for path in crashes)
    return events


def _in_order_of_start(lines: list[Event]) -> dict[str, str]:
    """Renumber each test that several processes ran. They took their numbers in a race."""
    takers: dict[str, dict[str, str]] = defaultdict(dict)
    for event in lines:
        for test in event.get("tests", ()):
            takers[unnumbered(test)][test] = event.get("session", "")
    names: dict[str, str] = {}
    for sessions in takers.values():
        by_number = sorted(sessions, key=lambda name: (len(name), name))
        names |= dict(zip(sorted(by_number, key=sessions.__getitem__), by_number, strict=True))
    return names


def _output(stem: Path) -> str:
    parts = []
    for suffix in (".1", ".2", ".crash"):
        with suppress(FileNotFoundError), stem.with_suffix(suffix).open("rb") as stream:
            stream.seek(max(stream.seek(0, 2) - _READ_BYTES, 0))
            parts.append(stream.read().decode(errors="replace").rstrip())
    return "\n".join(filter(None, parts))


def _lines(stream: Path) -> Iterator[Event]:
    with stream.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            with suppress(ValueError):  # a crash may cut the last line
                yield json.loads(line)
