"""Loaded at every start of the venv's Python: record where the package under test is imported from.

It also starts coverage.py, when `compare --coverage` has installed it.
"""

from __future__ import annotations

import os
import sys


class _Witness:
    def __init__(self, modules: list[str], path: str) -> None:
        self._modules, self._path = modules, path

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in self._modules:
            from importlib.machinery import PathFinder

            spec = PathFinder.find_spec(name)
            if spec is not None:
                places = [spec.origin] if spec.origin else list(spec.submodule_search_locations or ())
                inside = [place for place in places if os.path.abspath(place).startswith(sys.prefix)]
                with open(self._path, "ab") as stream:
                    stream.write(b"\n" if inside else os.fsencode(os.path.abspath(places[0])) + b"\n")


if os.environ.get("WHEELHOUND_PROOF"):
    sys.meta_path.insert(
        0, _Witness(os.environ["WHEELHOUND_MODULES"].split(), os.environ["WHEELHOUND_PROOF"])
    )

if os.environ.get("COVERAGE_PROCESS_START"):
    __import__("coverage").process_startup()
