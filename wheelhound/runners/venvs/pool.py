"""One environment's venvs: those that runs take turns in, and those that one build keeps."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from wheelhound._core.model import Build
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.store import Layer, Store
from wheelhound.builds.supply import Supply
from wheelhound.builds.wheel import Wheel
from wheelhound.runners.venvs import base_layer
from wheelhound.runners.venvs.bytecode import Bytecode
from wheelhound.runners.venvs.dependencies import Dependencies
from wheelhound.runners.venvs.venv import Venv


class VenvPool:
    """With `copy`, a venv's files are its own, and may be written to."""

    def __init__(self, store: Store, supply: Supply, python: Interpreter, index_url: str | None) -> None:
        self._store, self._supply, self._python, self._index_url = store, supply, python, index_url
        self._bytecode = Bytecode(store, python)
        self._bases: dict[str, Layer] = {}
        self._lock, self._folders, self._idle = threading.Lock(), ExitStack(), list[Venv]()

    def base(self, dependencies: Dependencies, venv: Venv | None = None) -> Layer:
        """Return the layer of these dependencies. If it has to be made, it may be left in `venv`."""
        key = base_layer.key_of(dependencies, self._python)
        known = self._bases.get(key)
        if known is None or not self._store.touch(key):
            root = venv.root if venv else None
            known = self._bases[key] = base_layer.install(
                self._store, dependencies, self._python, self._index_url, root
            )
        return known

    def distrust(self) -> None:
        self._bases = {}

    def close(self) -> None:
        self._idle.clear()
        self._folders.close()

    @contextmanager
    def borrowed(self, build: Build, dependencies: Dependencies, copy: bool) -> Iterator[tuple[Wheel, Venv]]:
        """Yield a venv that holds the build, and will hold another afterwards."""
        with self._lock:
            venv = self._idle.pop() if self._idle else self._folders.enter_context(self._new())
        try:
            with self._holding(venv, build, dependencies, copy) as wheel:
                yield wheel, venv
        finally:
            self._idle.append(venv)

    @contextmanager
    def own(self, build: Build, dependencies: Dependencies, copy: bool) -> Iterator[tuple[Wheel, Venv]]:
        """Yield a new venv that holds the build, and is deleted afterwards."""
        with self._new() as venv, self._holding(venv, build, dependencies, copy) as wheel:
            yield wheel, venv

    @contextmanager
    def _new(self) -> Iterator[Venv]:
        with self._store.home.scratch() as folder:
            yield Venv(self._store, self._python, self._bytecode, folder / "venv")

    @contextmanager
    def _holding(self, venv: Venv, build: Build, dependencies: Dependencies, copy: bool) -> Iterator[Wheel]:
        own = [] if build.is_empty else [self._supply.key(build)]
        layers = *own, base_layer.key_of(dependencies, self._python)
        with self._store.pinned(venv.root.parent, *layers):
            base = self.base(dependencies, venv)  # first, since the wheel may be on its way meanwhile
            wheel = self._supply.wheel(build)
            venv.assemble(base, wheel, copy)
            yield wheel
