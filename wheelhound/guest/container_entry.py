"""A container's first process: run one command, say how it ended, and end with it or with Wheelhound."""

from __future__ import annotations

import fcntl
import json
import os
import subprocess
import sys
import threading
import time


def _end_when_let_go(order: str) -> None:
    with open(order) as stream:
        fcntl.flock(stream, fcntl.LOCK_SH)  # even `kill -9` of the owner frees it
    os._exit(1)  # and the kernel ends every other process of the container


def main(order: str) -> None:
    with open(order) as stream:
        argv, env, cwd, mark = json.load(stream)
    threading.Thread(target=_end_when_let_go, args=(order,), daemon=True).start()
    error, code, started = 0, 127, time.monotonic()
    try:
        child, pid, status = subprocess.Popen(argv, env=env, cwd=cwd), 0, 0
        while pid != child.pid:  # orphans are ours to reap too
            pid, status = os.wait()
        code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
    except OSError as failure:
        error = failure.errno or 1
    # The engine's exit code could not tell its own failure from a test's 125.
    said = f"\n{mark} {error} {code} {time.monotonic() - started:.4f}\n" if mark else ""
    if error and not mark:
        said = f"{argv[0]}: {os.strerror(error)}\n"
    os.write(2, said.encode())
    os._exit(code if code >= 0 else 128 - code)


if __name__ == "__main__":
    main(sys.argv[1])
