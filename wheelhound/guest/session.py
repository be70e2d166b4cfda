"""What the hooks of pytest and unittest share: naming tests, choosing them, and reporting on them."""

from __future__ import annotations

import fcntl
import itertools
import json
import os
import re
import sys
import traceback
from collections import Counter
from contextlib import suppress
from typing import Any

from . import protocol
from .capture import KEPT_BYTES, Capture

# Set while tests run, so that a test runner which one of them starts does not report as if it were the suite.
_TESTING = "WHEELHOUND_TESTING"
_RUNNERS = ("/_pytest/", "/pluggy/", "/unittest/case.py", "/unittest/suite.py", "/_wheelhound/")
_RANDOM_NAME = re.compile(r"(^|/)tmp(\w{8}|\.\w{10})(/|\.py$)")
_COUNTER = itertools.count()


def may_begin() -> bool:
    """Whether a test runner that starts now is part of a suite that Wheelhound follows."""
    return bool(os.environ.get("WHEELHOUND_EVENTS")) and _TESTING not in os.environ


def own_traceback(kind: Any, error: Any, frames: Any) -> str:
    """An exception's traceback, without the test runner's frames."""
    lines = traceback.format_exception(kind, error, frames)
    own = [line for line in lines if not any(runner in line[:500] for runner in _RUNNERS)]
    return "".join(line[:KEPT_BYTES] for line in own[-80:])


def about_process(file: str) -> bytes:
    with suppress(OSError), open(f"/proc/self/{file}", "rb") as stream:
        return stream.read()
    return b""


def _new_key() -> str:
    """Keys sort in the order in which their processes were started, however long each took to import."""
    ticks = about_process("stat").rpartition(b")")[2].split()[19:20] or [b"0"]
    return f"{int(ticks[0]):012d}-{os.getpid():08d}-{next(_COUNTER):04d}"


class Session:
    """One pass of a test runner over its tests. The workers of one runner share its `key`."""

    begun = 0  # in this process

    def __init__(self, key: str | None = None) -> None:
        self._asked, self._process = protocol.selection(), _new_key()
        Session.begun += 1
        self.key = key or self._process
        self._folder = os.path.dirname(os.environ["WHEELHOUND_EVENTS"])
        self.is_wrapped: bool = self._asked["is_wrapped"]  # the command is more than this test runner
        self.as_is: bool = self._asked["as_is"]  # it may only be observed
        self.has_left_out = self.has_strangers = False
        self._done = set(self._asked["done"])
        self._files = {protocol.unnumbered(test).partition("::")[0] for test in self._asked["only"] or ()}
        self.capture = Capture(os.path.join(self._folder, self._process))
        os.environ[_TESTING] = "1"

    def close(self) -> None:
        os.environ.pop(_TESTING, None)

    @property
    def hides_failures(self) -> bool:
        """Whether to end as if all had passed, so that the script around it goes on, and fails only by itself."""
        return self.is_wrapped and not self.as_is and not self.has_strangers

    def emit(self, event: str, **fields: Any) -> None:
        protocol.emit(event, session=self.key, process=self._process, **fields)

    def real(self, path: str) -> str:
        """A path as it reads outside the run's view of the files."""
        path, view = os.path.abspath(path), self._asked["view"]
        return os.path.realpath(path[len(view) :] if view and path.startswith(view) else path)

    def file_name(self, path: str) -> str | None:
        """A file's name in test ids. A temporary one has none, since no other run would know it."""
        if path.startswith(sys.prefix + os.sep) and "site-packages/" in path:
            return path.rpartition("site-packages/")[2]
        cwd = os.path.realpath(self._asked["cwd"])
        path = os.path.join(self.real(os.path.dirname(path)), os.path.basename(path))
        name, shared = os.path.relpath(path, cwd), os.path.commonpath([path, cwd])
        for temp in map(os.path.realpath, ("/tmp", os.environ.get("TMPDIR") or "/tmp")):
            if path.startswith(temp + os.sep) and not shared.startswith(temp + os.sep) and shared != cwd:
                return None
        return None if _RANDOM_NAME.search(name) else name

    def needs_file(self, name: str) -> bool:
        """Whether a file may hold a test that is wanted. One that killed an earlier process is not."""
        needed = name not in self._done and (not self._files or name in self._files)
        self.has_left_out |= not needed
        return needed

    def leave_if_done(self, name: str) -> None:
        """End a process whose file has already failed to start, so that the script around it goes on."""
        if name in self._done:
            os._exit(0)

    @staticmethod
    def is_first() -> bool:
        """Whether no test runner has come before, in this start of the command."""
        return not os.path.exists(os.path.join(os.path.dirname(os.environ["WHEELHOUND_EVENTS"]), "plans"))

    def _earlier(self, tests: list[str]) -> Counter[str]:
        """Put these tests on record, and count those of the sessions before this one."""
        earlier: dict[str, list[str]] = {}
        with open(os.path.join(self._folder, "plans"), "a+") as plans:
            fcntl.flock(plans, fcntl.LOCK_EX)
            plans.seek(0)
            for key, planned in map(json.loads, plans):
                if key == self.key:
                    break
                earlier[key] = planned
            else:
                plans.write(json.dumps([self.key, tests]) + "\n")
        return Counter(itertools.chain.from_iterable(earlier.values()))

    def plan(self, tests: list[str | None], runner: list[str]) -> list[str | None]:
        """Return each test's name in this run, or None to leave it out. One without a name keeps the empty one.

        `runner` is a command line that runs one test, if its address is added.
        """
        counts, names = self._earlier([test for test in tests if test]), []
        for test in tests:
            counts[test or ""] += 1
            names.append(protocol.numbered(test, counts[test]) if test else "")
        wanted = protocol.wanted([name for name in names if name])
        variables = dict(
            line.partition("=")[::2] for line in os.fsdecode(about_process("environ")).split("\0")
        )
        self.emit("planned", tests=wanted, runner=runner, cwd=self.real(os.getcwd()), variables=variables)
        kept = {"", *wanted}
        self.has_strangers |= "" in names
        self.has_left_out |= not kept.issuperset(names)
        return [name if name in kept else None for name in names]
