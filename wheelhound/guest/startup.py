"""Loaded at every start of the venv's Python. It must stay quick, and import next to nothing."""

from __future__ import annotations

import os
import sys

from . import import_proof

TYPE_CHECKING = False  # importing `typing` would slow every start
if TYPE_CHECKING:
    from typing import Any


class _UnittestFinder:
    """Installs our hook as unittest is imported, if it ever is."""

    def find_spec(self, name: str, path: Any = None, target: object = None) -> Any:
        if name != "unittest.suite":
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_hook(module: Any) -> None:
            from .unittest_hook import install

            execute(module)
            install(module.TestSuite)

        spec.loader.exec_module = execute_and_hook
        return spec


def _follow_script() -> None:
    try:
        with open("/proc/self/cmdline", "rb") as stream:
            arguments = os.fsdecode(stream.read()).split("\0")[1:-1]
    except OSError:
        return
    script = next((word for word in arguments if word == "-m" or not word.startswith("-")), "")
    if script.endswith(".py") and "test" in os.path.basename(script):
        from .script_hook import follow

        follow(script, arguments)


import_proof.install()
if os.environ.get("WHEELHOUND_EVENTS"):
    sys.meta_path.insert(0, _UnittestFinder())
    _follow_script()
if os.environ.get("COVERAGE_PROCESS_START"):  # `compare --coverage` has installed it
    __import__("coverage").process_startup()
