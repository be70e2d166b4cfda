"""See what a run does with some files, by their times."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

from wheelhound.runners.files.leftovers import Leftover

_MOST_HELD = 100  # well below the usual limit on open files, for several runs at once


class ReadWatch:
    """Use it in a `with`. It watches from the moment that it is made."""

    def __init__(self, leftovers: Iterable[Leftover]) -> None:
        self._before: dict[Leftover, os.stat_result] = {}
        self._held: dict[Leftover, int] = {}  # open, so that a read still shows after the file is replaced
        for leftover in leftovers:
            with suppress(OSError):
                status = os.lstat(leftover.path)
                if status.st_atime_ns >= status.st_mtime_ns:  # Linux may not note another read
                    times = (status.st_mtime_ns - 10**9, status.st_mtime_ns)
                    os.utime(leftover.path, ns=times, follow_symlinks=False)
                self._before[leftover] = os.lstat(leftover.path)
                if len(self._held) < _MOST_HELD and hasattr(os, "O_PATH"):
                    self._held[leftover] = os.open(leftover.path, os.O_PATH | os.O_NOFOLLOW)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        while self._held:
            os.close(self._held.popitem()[1])

    def read(self) -> list[Leftover]:
        """Return those that were read."""
        found = []
        for leftover, before in self._before.items():
            with suppress(OSError):
                after = os.fstat(self._held[leftover]) if leftover in self._held else os.lstat(leftover.path)
                if after.st_ino == before.st_ino and after.st_atime_ns != before.st_atime_ns:
                    found.append(leftover)
        return found

    def maybe_read(self) -> list[Leftover]:
        """Return those too of which the times cannot tell: replaced, empty, or on a disk that notes no reads."""
        return [
            leftover
            for leftover, before, after in self._statuses()
            if (after.st_ino, after.st_atime_ns) != (before.st_ino, before.st_atime_ns)
            or (before.st_size == 0 and after.st_mtime_ns == before.st_mtime_ns)
            or os.statvfs(os.path.dirname(leftover.path)).f_flag & getattr(os, "ST_NOATIME", 0)
        ]

    def unwritten(self) -> list[Leftover]:
        """Return those that are as they were. The run may have seen that they exist, which leaves no trace."""
        return [
            leftover
            for leftover, before, after in self._statuses()
            if after.st_mtime_ns == before.st_mtime_ns
        ]

    def _statuses(self) -> list[tuple[Leftover, os.stat_result, os.stat_result]]:
        statuses = []
        for leftover, before in self._before.items():
            with suppress(OSError):
                statuses.append((leftover, before, os.lstat(leftover.path)))
        return statuses
