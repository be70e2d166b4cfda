"""Report a file of tests that a script runs as `python test_ops.py`, if it dies before its test runner begins."""

from __future__ import annotations

import atexit
import re
import sys
from contextlib import suppress
from typing import Any

from . import protocol
from .session import Session, may_begin, own_traceback

_RUNS_ITSELF = re.compile(rb"\b(unittest|pytest)\.main\(")


def follow(path: str, arguments: list[str]) -> None:
    """Called as Python starts, with its `arguments`, of which `path` is the script."""
    if not may_begin() or protocol.selection()["argv"][1:] == arguments:  # then its outcome is the command's
        return
    with suppress(OSError), open(path, "rb") as source:
        if _RUNS_ITSELF.search(source.read()):
            _follow(path)


def _follow(path: str) -> None:
    session = Session()
    session.close()
    name, begun, usual_hook = session.file_name(path), Session.begun, sys.excepthook
    if not name:
        return
    session.leave_if_done(name)
    session.emit("collecting", file=name)
    atexit.register(session.emit, "collecting", file=None)

    def report(*error: Any) -> None:
        if Session.begun == begun:
            session.emit("result", test=name, status="fail", output=own_traceback(*error), collection=True)
        usual_hook(*error)

    sys.excepthook = report
