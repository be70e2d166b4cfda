"""Run a command in its own process group, with its output on disk and nothing left behind."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

# Of each stream, this much is kept from the start and from the end.
KEPT_BYTES = 4 << 20
# When its input closes, which even `kill -9` of us brings about, the guard kills the group that it
# was told of, or else its own.
_GUARD = 'read group; read _; kill -s KILL -- "-${group:-$$}"'
# While this is set, commands that other threads wait for are ended, and yield no result.
interrupted = threading.Event()


@dataclass(frozen=True)
class Exit:
    code: int  # negative for a signal
    timed_out: bool
    seconds: float
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return "\n".join(part.rstrip("\n") for part in (self.stdout, self.stderr) if part.strip())


class _Capped:
    """A stream's start, and its end in two files that take turns."""

    def __init__(self, path: Path) -> None:
        self._parts = [path.with_suffix(suffix) for suffix in (".head", ".older", ".newer")]
        for part in self._parts:
            part.unlink(missing_ok=True)  # ext4 would take a truncation for a request to write to the disk
            part.touch()
        self._file = self._parts[0].open("ab")
        self._total = 0

    def write(self, chunk: bytes) -> None:
        if self._file.tell() >= KEPT_BYTES:
            self._file.close()
            self._parts[2].replace(self._parts[1])
            self._file = self._parts[2].open("wb")
        self._file.write(chunk)
        self._total += len(chunk)

    def close(self) -> None:
        self._file.close()

    def text(self) -> str:
        head, older, newer = (part.read_bytes() for part in self._parts)
        end = (older + newer)[-KEPT_BYTES:]
        cut = self._total - len(head) - len(end)
        return (head + (b"\n[%d bytes left out]\n" % cut if cut else b"") + end).decode(errors="replace")


def _kill_group(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    scratch: Path,
    heartbeat: Callable[[], object] = lambda: None,
    oversteps: Callable[[int], bool] | None = None,
    attached: bool = False,
) -> Exit:
    """The timeout starts again whenever `heartbeat` changes, and comes at once if `oversteps(pid)`.

    `attached` leaves our own streams in place.
    """
    pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
    with ExitStack() as stack:
        logs = [_Capped(scratch / name) for name in ("stdout", "stderr")]
        for log in logs:
            stack.callback(log.close)
        guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD], stdin=pipe, stdout=nothing, stderr=nothing, env={}, process_group=0
        )
        stack.enter_context(guard)
        assert guard.stdin
        started = time.monotonic()
        if attached:  # in a session of its own, or reading the terminal would stop it
            child = subprocess.Popen(argv, cwd=cwd, env=env, start_new_session=True)
            os.write(guard.stdin.fileno(), b"%d\n" % child.pid)
        else:  # in the guard's group from its first instant
            child = subprocess.Popen(
                argv, cwd=cwd, env=env, stdin=nothing, stdout=pipe, stderr=pipe, process_group=guard.pid
            )
        group = child.pid if attached else guard.pid
        stack.enter_context(child)
        stack.callback(child.kill)  # it may have left the group
        stack.callback(_kill_group, group)
        streams = stack.enter_context(selectors.DefaultSelector())
        for stream, log in zip((child.stdout, child.stderr), logs, strict=True):
            if stream:
                streams.register(stream, selectors.EVENT_READ, log)
        timed_out = _wait(child, streams, timeout, heartbeat, oversteps)
        seconds = time.monotonic() - started
        _kill_group(group)
        # A process that left the group may hold the pipes open for ever.
        drained_by = time.monotonic() + 1
        while streams.get_map() and time.monotonic() < drained_by:
            _pump(streams)
    return Exit(child.returncode, timed_out, seconds, logs[0].text(), logs[1].text())


def _pump(streams: selectors.BaseSelector) -> None:
    for key, _ in streams.select(0.05):
        if chunk := os.read(key.fd, 1 << 16):
            key.data.write(chunk)
        else:
            streams.unregister(key.fileobj)


def _wait(
    child: "subprocess.Popen[bytes]",
    streams: selectors.BaseSelector,
    timeout: float,
    heartbeat: Callable[[], object],
    oversteps: Callable[[int], bool] | None,
) -> bool:
    beat, deadline = heartbeat(), time.monotonic() + timeout
    while child.poll() is None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        if streams.get_map():
            _pump(streams)
        else:
            time.sleep(0.002)
        if (latest := heartbeat()) != beat:
            beat, deadline = latest, time.monotonic() + timeout
        if time.monotonic() > deadline or (oversteps and oversteps(child.pid)):
            return True
    return False
