"""Hold a script after its first imports, for as long as a file exists. See `runners/head_start.py`.

A function wrapped around `__import__` would show in tracebacks and take the blame for warnings. These two
classes act before and after an import, and have no frame on the stack during it.
"""

from __future__ import annotations

import builtins
import os
import sys
import time

_IMPORT = builtins.__import__


class _OneImport:
    """CPython lets go of it as the import returns."""

    __call__ = staticmethod(_IMPORT)

    def __init__(self, gate: _Gate) -> None:
        self._gate = gate

    def __del__(self) -> None:
        self._gate.after_import()


class _Gate:
    def __init__(self, exchange: str, imports: int) -> None:
        self._exchange, self._imports_left = exchange, imports

    @property
    def __call__(self) -> object:
        script_runs = hasattr(sys.modules.get("__main__"), "__file__") and sys._getframe().f_back
        if not script_runs or self._imports_left <= 0:
            return _IMPORT
        self._imports_left -= 1
        if vars(builtins)["__import__"] is self:
            builtins.__import__ = _IMPORT
        return _OneImport(self)

    def after_import(self) -> None:
        # If a library has put its own hook there, we might not see the next import.
        if self._imports_left > 0 and builtins.__import__ is _IMPORT:
            vars(builtins)["__import__"] = self
            return
        self._imports_left = 0
        open(os.path.join(self._exchange, "held"), "wb").close()
        while os.path.exists(os.path.join(self._exchange, "hold")):
            time.sleep(0.005)


def install(exchange: str) -> None:
    # The first process signs the order. Its children are not held, but it is if it starts Python anew with exec.
    with open(os.path.join(exchange, "imports"), "r+b") as stream:
        imports, *signed = map(int, stream.read().split())
        if not signed:
            stream.write(b" %d" % os.getpid())
    if signed in ([], [os.getpid()]):
        vars(builtins)["__import__"] = _Gate(exchange, imports)
