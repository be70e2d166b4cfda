"""A script that starts one command, and ends all its descendants when it exits or when its owner lets go.

It reads the command from a socket, and writes back how it ended. It imports little, since every run waits
for it to start.
"""

import _thread
import marshal
import os
import signal
import sys
import time

_SET_CHILD_SUBREAPER = 36
_STOP_TRIES = 100


def _kill_group(group: int) -> None:
    try:  # noqa: SIM105
        os.killpg(group, signal.SIGKILL)
    except OSError:
        pass


def _kill_when_let_go(channel: int, group: int) -> None:
    os.read(channel, 1)  # even `kill -9` of the owner closes the socket
    _kill_group(group)


def _stop_when_let_go(channel: int, group: int, stop: list[str], env: dict[str, str]) -> None:
    """Ask until the command ends, and this process with it: what it is to stop may not exist yet."""
    os.read(channel, 1)
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    for _ in range(_STOP_TRIES):
        os.waitpid(os.posix_spawnp(stop[0], stop, env, file_actions=quiet), 0)
        time.sleep(0.2)
    _kill_group(group)


def _kill_children() -> list[int]:
    """Return those that could be killed."""
    killed = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as stream:
                if int(stream.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    os.kill(int(name), signal.SIGKILL)
                    killed.append(int(name))
        except (OSError, IndexError):
            continue
    return killed


def _end_orphans() -> None:
    """Each one that dies leaves its own children to us."""
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            killed = _kill_children()
            if not killed:
                return
            for pid in killed:
                os.waitpid(pid, 0)
    except ChildProcessError:
        return


def main(channel: int) -> None:
    os.set_inheritable(channel, False)
    with open(channel, "rb", closefd=False) as stream:
        argv, env, stop = marshal.load(stream)
    if sys.platform == "linux" and not stop:
        import ctypes

        # Daemons, which leave their group and their parent, become our children.
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.environ["PATH"] = env.get("PATH", os.defpath)
    started = time.monotonic()
    try:
        child = os.posix_spawnp(argv[0], argv, env, setsid=True, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ))
    except OSError as error:
        os.write(channel, marshal.dumps((error.errno, 0, 0.0)))
        return
    if stop:
        _thread.start_new_thread(_stop_when_let_go, (channel, child, stop, env))
    else:
        _thread.start_new_thread(_kill_when_let_go, (channel, child))
    pid = status = 0
    while pid != child:
        pid, status = os.waitpid(child if stop else -1, 0)
    seconds = time.monotonic() - started
    if not stop:
        _kill_group(child)
        _end_orphans()
    os.write(channel, marshal.dumps((0, os.waitstatus_to_exitcode(status), seconds)))


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]))
    finally:
        os._exit(0)  # without waiting for the thread, and silently if the owner has died
