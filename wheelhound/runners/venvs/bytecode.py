"""Bytecode for the store's sources, which every build that has the same source then shares.

What a test's own Python compiled is never kept. It may have warned as it did so, and the next run must see that too.
"""

import os
import subprocess
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from wheelhound import guest
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.store import Store
from wheelhound.runners import machine

_COMPILER = str(Path(guest.__file__).with_name("precompile.py"))
_SOURCES_PER_PROCESS = 20  # fewer compile in the time that another Python takes to start


class Bytecode:
    def __init__(self, store: Store, python: Interpreter) -> None:
        self._store, self._python = store, python
        self._tag = f"cpython-{python.short.replace('.', '')}"
        self._tried: set[str] = set()

    def object_of(self, source: str) -> str:
        """Return the name under which a source object's bytecode is stored."""
        return f"{source}.{self._tag}.checked.pyc"

    def path_of(self, source: str) -> str:
        """Return where Python looks for the bytecode of the source at this path."""
        folder, _, file = source.rpartition("/")
        return f"{folder}/__pycache__/{file[:-3]}.{self._tag}.pyc"

    def compile(self, sources: Iterable[str]) -> None:
        """Store bytecode for those of these source objects that compile without a warning. Uses every core."""
        new = sorted(set(sources) - self._tried)
        if not new:
            return
        self._tried.update(new)
        count = min(machine.cores(), 1 + len(new) // _SOURCES_PER_PROCESS)
        env = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
        with self._store.home.scratch() as scratch:
            with ExitStack() as compilers:
                for number in range(count):
                    paths = (f"{self._store.path(name)}\0{scratch}/{name}" for name in new[number::count])
                    listing = scratch / str(number)
                    listing.write_bytes(os.fsencode("\0".join(paths)))
                    command = [self._python.path, "-I", "-S", _COMPILER, str(listing)]
                    compilers.enter_context(subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL))
            for name in new:
                with suppress(FileNotFoundError):
                    self._store.adopt(f"{scratch}/{name}", self.object_of(name))
