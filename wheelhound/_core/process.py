"""Run a command with its output on disk, and leave no process of its behind."""

import marshal
import os
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# Of each stream, this much is kept from the start and from the end.
KEPT_BYTES = 4 << 20
_SUPERVISOR = str(Path(__file__).with_name("supervisor.py"))


class Cancelled(Exception):
    """Whoever asked for the work no longer wants it."""


@dataclass(frozen=True)
class Exit:
    """How a command ended, and what it printed."""

    code: int  # negative for a signal
    timed_out: bool
    seconds: float
    stdout: str
    stderr: str
    overstepped: bool = False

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


def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    scratch: Path,
    heartbeat: Callable[[], object] = lambda: None,
    oversteps: Callable[[int], bool] | None = None,
    cancel: threading.Event | None = None,
    attached: bool = False,
    stop: Sequence[str] = (),
) -> Exit:
    """Run `argv` to its end, and kill whatever it started.

    The timeout starts again whenever `heartbeat` changes. The command is ended if `oversteps(pid)`, where pid is
    the parent of all its processes. Setting `cancel` raises Cancelled. `attached` leaves our own streams in place.
    With `stop`, nothing is killed: that command ends it, as a container engine must be asked to.
    """
    pipe = None if attached else subprocess.PIPE
    with ExitStack() as stack:
        logs = [_Capped(scratch / name) for name in ("stdout", "stderr")]
        for log in logs:
            stack.callback(log.close)
        ours, theirs = socket.socketpair()
        with theirs:
            stack.enter_context(ours)
            supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", _SUPERVISOR, str(theirs.fileno())],
                cwd=cwd,
                env={name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
                stdin=None if attached else subprocess.DEVNULL,
                stdout=pipe,
                stderr=pipe,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        stack.enter_context(supervisor)
        stack.callback(_let_go, ours, supervisor)
        ours.sendall(marshal.dumps((list(argv), dict(env), list(stop))))
        streams = stack.enter_context(selectors.DefaultSelector())
        for stream, log in zip((supervisor.stdout, supervisor.stderr), logs, strict=True):
            if stream:
                streams.register(stream, selectors.EVENT_READ, log)
        started = time.monotonic()
        ending = _wait(supervisor, streams, timeout, heartbeat, oversteps, cancel)
        _let_go(ours, supervisor)
        # A process that we may not kill, such as one under sudo, may hold the pipes open for ever.
        drained_by = time.monotonic() + 1
        while streams.get_map() and time.monotonic() < drained_by:
            _pump(streams)
        error, code, seconds = 0, -signal.SIGKILL.value, time.monotonic() - started
        with suppress(OSError, EOFError):  # the supervisor itself was killed
            error, code, seconds = marshal.loads(ours.recv(256))
    if error:
        raise OSError(error, os.strerror(error), argv[0])
    return Exit(code, ending == "timeout", seconds, logs[0].text(), logs[1].text(), ending == "overstep")


def _let_go(channel: socket.socket, supervisor: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        channel.shutdown(socket.SHUT_WR)
    supervisor.wait()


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
    cancel: threading.Event | None,
) -> Literal["exit", "timeout", "overstep"]:
    beat, deadline = heartbeat(), time.monotonic() + timeout
    while child.poll() is None:
        if cancel and cancel.is_set():
            raise Cancelled
        if streams.get_map():
            _pump(streams)
        else:
            time.sleep(0.002)
        if (latest := heartbeat()) != beat:
            beat, deadline = latest, time.monotonic() + timeout
        if time.monotonic() > deadline:
            return "timeout"
        if oversteps and oversteps(child.pid):
            return "overstep"
    return "exit"
