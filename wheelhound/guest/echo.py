"""Run a reproducer. If it prints nothing itself, show the value of its last line, as a notebook would."""

import ast
import os
import sys
import threading
import traceback
import types
from typing import Any


def _end_with(error: Any) -> None:
    """An exception in a thread is a failure too."""
    traceback.print_exception(error.exc_type, error.exc_value, error.exc_traceback)
    os._exit(1)


def main() -> None:
    del sys.argv[0]
    threading.excepthook = _end_with
    with open(sys.argv[0], encoding="utf-8") as stream:
        tree = ast.parse(stream.read(), sys.argv[0])
    prints = any(isinstance(node, ast.Name) and node.id == "print" for node in ast.walk(tree))
    last = tree.body[-1]
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    script.__file__ = sys.argv[0]
    if prints or not isinstance(last, ast.Expr):
        exec(compile(tree, sys.argv[0], "exec"), vars(script))
    else:
        tree.body.pop()
        exec(compile(tree, sys.argv[0], "exec"), vars(script))
        exec(compile(ast.Interactive([last]), sys.argv[0], "single"), vars(script))


if __name__ == "__main__":
    main()
