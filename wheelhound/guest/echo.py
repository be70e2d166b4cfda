"""Run a reproducer. If it prints nothing itself, show the value of its last line, as a notebook would."""

import ast
import functools
import os
import sys
import threading
import traceback
import types
from typing import Any, Dict


def _end_with(error: Any) -> None:
    """An exception in a thread is a failure too."""
    traceback.print_exception(error.exc_type, error.exc_value, error.exc_traceback)
    os._exit(1)


@functools.lru_cache(maxsize=None)
def _loop() -> Any:
    import asyncio  # few scripts need it, and it is slow to load

    return asyncio.new_event_loop()


def _run(tree: Any, mode: str, names: Dict[str, Any]) -> None:
    """Run code, which may `await` outside a function, as in a notebook."""
    code = compile(tree, sys.argv[0], mode, getattr(ast, "PyCF_ALLOW_TOP_LEVEL_AWAIT", 0))
    waiting = eval(code, names)
    if isinstance(waiting, types.CoroutineType):
        _loop().run_until_complete(waiting)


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
        _run(tree, "exec", vars(script))
    else:
        tree.body.pop()
        _run(tree, "exec", vars(script))
        _run(ast.Interactive([last]), "single", vars(script))


if __name__ == "__main__":
    main()
