"""When runs took place, so that a file's times tell whether a run wrote it.

The home's `run-times/log` has a line `START END PLACE BUILD` for each run, with times in nanoseconds and a digest
each of the working directory and of the build. A run in progress has an empty file named `START PLACE BUILD ID`
beside it, which is touched for as long as it lasts, so that even a killed run is known.
"""

import ctypes
import os
import struct
import sys
import threading
import uuid
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from wheelhound._core.home import Home
from wheelhound._core.text import digest

_HEARTBEAT_SECONDS = 0.1
_MOST_BYTES = 2 << 20  # about 20,000 runs; then the older half goes
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None


class Span(NamedTuple):
    start: int
    end: int
    place: str
    build: str


def born_at(path: str) -> int | None:
    """Return when a file was created, if its file system says."""
    answer = ctypes.create_string_buffer(256)
    if not _STATX or _STATX(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer):
        return None
    filled, seconds, nanoseconds = struct.unpack_from("=I76xqI", answer)
    return int(seconds * 10**9 + nanoseconds) if filled & _STATX_BTIME else None


class Spans:
    """Some runs' times, to look files up in."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans = sorted(spans)
        self._starts = [span.start for span in self._spans]
        self._latest_ends = list(accumulate((span.end for span in self._spans), max))

    def __iter__(self) -> Iterator[Span]:
        return iter(self._spans)

    def at(self, moment: int) -> list[Span]:
        """Return the runs that were going on at that time."""
        found, index = [], bisect_right(self._starts, moment) - 1
        while index >= 0 and self._latest_ends[index] >= moment:
            if self._spans[index].end >= moment:
                found.append(self._spans[index])
            index -= 1
        return found

    def writers(self, entry: os.DirEntry[str]) -> list[Span]:
        """Return the runs that may have written a file. None did if someone has written or touched it since."""
        try:
            status = entry.stat(follow_symlinks=False)
        except OSError:
            return []
        if not self._spans or status.st_ctime_ns < self._starts[0]:
            return []
        if during := self.at(status.st_mtime_ns):
            return during
        # An unpacked or copied file may keep an older time.
        born = born_at(entry.path) or status.st_ctime_ns
        return self.at(born) if status.st_mtime_ns < born else []

    def made(self, folder: str) -> bool:
        """Tell whether a run made this folder."""
        try:
            return bool(self.at(born_at(folder) or os.lstat(folder).st_ctime_ns))
        except OSError:
            return False

    def within(self, cwd: str) -> "Spans":
        """Return those of the runs that had this working directory."""
        place = _place(cwd)
        return Spans(span for span in self._spans if span.place == place)


def _place(cwd: str) -> str:
    """By its inode, which a move of the folder keeps."""
    with suppress(OSError):
        return digest(os.stat(cwd).st_ino)[:16]
    return ""


class RunTimes:
    def __init__(self, home: Home) -> None:
        self._home, self._folder = home, home.state / "run-times"
        self._log = self._folder / "log"

    def read(self) -> Spans:
        lines = []
        with self._home.lock("run-times"), suppress(FileNotFoundError):
            for file in self._folder.iterdir():
                if file == self._log:
                    lines += file.read_text(encoding="ascii", errors="replace").splitlines()
                else:
                    lines.append(_line(file))
        fields = (line.split() for line in lines)
        return Spans(
            Span(int(f[0]), int(f[1]), f[2], f[3]) for f in fields if len(f) == 4 and (f[0] + f[1]).isdigit()
        )

    @contextmanager
    def recording(self, cwd: str, build: str) -> Iterator[None]:
        """Note that a run of this build goes on meanwhile. Times are the file system's, not the clock's."""
        self._folder.mkdir(exist_ok=True)
        draft, ended = self._folder / uuid.uuid4().hex, threading.Event()
        with self._home.lock("run-times"):
            draft.touch()
            name = f"{draft.stat().st_mtime_ns} {_place(cwd)} {build} {draft.name}"
            marker = draft.rename(self._folder / name)

        def beat() -> None:
            while not ended.wait(_HEARTBEAT_SECONDS):
                with suppress(OSError):
                    os.utime(marker)

        heart = threading.Thread(target=beat, daemon=True)
        heart.start()
        try:
            yield
        finally:
            ended.set()
            heart.join()
            self._finish(marker)

    def _finish(self, marker: Path) -> None:
        with self._home.lock("run-times"), suppress(FileNotFoundError):
            os.utime(marker)
            with self._log.open("a", encoding="ascii") as log:
                log.write(_line(marker) + "\n")
                size = log.tell()
            marker.unlink()
            if size > _MOST_BYTES:
                self._log.write_bytes(self._log.read_bytes()[size // 2 :].partition(b"\n")[2])


def _line(marker: Path) -> str:
    start, *rest = marker.name.split()
    return " ".join([start, str(marker.stat().st_mtime_ns), *rest[:2]])
