"""Bytecode for the store's sources, which every build that has the same source then shares.

What a test's own Python compiled is never kept. It may have warned as it did so, and the next run must see that too.
"""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wheelhound import guest
from wheelhound.builds.containers.tools import run_tool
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
        new = dict.fromkeys(sorted(set(sources) - self._tried), "")
        self._tried.update(new)
        if new and (image := self._python.image):
            with self._listed(new, 1) as (listing,):
                command = [self._python.path, "-I", "-S", _COMPILER, str(listing)]
                run_tool(image, command, listing.parent, {}, [Path(self._store.path("")), Path(_COMPILER)])
            return
        with self._compiling(new, machine.cores()) as compilers:
            for compiler in compilers:
                compiler.wait()

    @contextmanager
    def compiling_beside(self, sources: Mapping[str, str]) -> Iterator[None]:
        """Meanwhile, do the same on the spare cores, and put each result where the test will look for it.

        `sources` gives the absolute path of each source object.
        """
        new = {name: self.path_of(path) for name, path in sources.items() if name not in self._tried}
        is_worth_it = len(new) >= _SOURCES_PER_PROCESS and not self._python.image
        with self._compiling(new if is_worth_it else {}, machine.cores() - 1):
            yield

    @contextmanager
    def _compiling(self, copies: Mapping[str, str], cores: int) -> Iterator[list["subprocess.Popen[bytes]"]]:
        """Yield the compilers. Those that are not done by the end are killed, and what they made is stored."""
        count = min(cores, 1 + len(copies) // _SOURCES_PER_PROCESS, len(copies))
        if not count:
            yield []
            return
        env = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
        with self._listed(copies, count) as listings, ExitStack() as stack:
            compilers = []
            for listing in listings:
                command = [self._python.path, "-I", "-S", _COMPILER, str(listing)]
                compilers.append(
                    stack.enter_context(subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL))
                )
                stack.callback(compilers[-1].kill)
            yield compilers

    @contextmanager
    def _listed(self, copies: Mapping[str, str], count: int) -> Iterator[list[Path]]:
        """Yield the work of so many compilers, and then store what they made."""
        names = sorted(copies, key=self._size, reverse=True)
        with self._store.home.scratch() as scratch:
            listings = [scratch / str(number) for number in range(count)]
            for number, listing in enumerate(listings):
                rows = [(self._store.path(n), f"{scratch}/{n}", copies[n]) for n in names[number::count]]
                listing.write_bytes(os.fsencode("\0".join(path for row in rows for path in row)))
            yield listings
            for name in names:
                with suppress(FileNotFoundError):
                    self._store.adopt(f"{scratch}/{name}", self.object_of(name))
                    self._tried.add(name)

    def _size(self, source: str) -> int:
        with suppress(OSError):
            return os.path.getsize(self._store.path(source))
        return 0
