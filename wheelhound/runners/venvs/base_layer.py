"""Install each set of dependencies once, as a layer of the store that every build's venv starts from.

Each package is a layer too, so a new set costs only the packages that no earlier one had.
"""

import csv
import posixpath
from collections import Counter
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from wheelhound._core.errors import NoBuild
from wheelhound._core.text import digest
from wheelhound.builds import settings
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.store import Layer, Store
from wheelhound.builds.uv import UvFailed, uv
from wheelhound.runners.venvs import hooks
from wheelhound.runners.venvs.dependencies import Dependencies, by_name


def _key(content: str, python: Interpreter) -> str:
    return digest(
        "venv", python.image and python.image.id, python.path, python.version, content, hooks.version()
    )


def key_of(dependencies: Dependencies, python: Interpreter) -> str:
    return _key(dependencies.content, python)


def install(
    store: Store, dependencies: Dependencies, python: Interpreter, index_url: str | None, venv: Path | None
) -> Layer:
    """Return the stored venv that holds the dependencies and our hooks. If one is made, it may be left at `venv`."""
    key = key_of(dependencies, python)
    with store.home.lock(f"base-{key[:3]}"), store.using(key) as scratch:
        if layer := _stored(store, key):
            return layer
        keys = {name: _key(content, python) for name, content in dependencies.parts}
        parts = {name: part for name in keys if (part := _stored(store, keys[name]))}
        installer = _Installer(store, dependencies, python, index_url)
        layer, new = installer.fill(scratch, keys.keys() - parts.keys())
        # Where two packages have one path, the file is only one of theirs.
        owners = Counter(path for part in new.values() for path in part.files)
        for name in [name for name, part in new.items() if any(owners[path] > 1 for path in part.files)]:
            with store.home.scratch() as apart:
                new[name] = installer.fill(apart, {name})[1][name]
        for name in new.keys() & keys.keys():
            store.save(keys[name], new[name], scratch)
        for _, part in sorted((parts | new).items()):
            layer.files |= part.files
        store.save(key, layer, scratch)
        if venv and not venv.exists():
            (scratch / "venv").rename(venv)
        return layer


def _stored(store: Store, key: str) -> Layer | None:
    layer = store.load(key, Layer)
    return layer if layer and store.complete(layer) else None


class _Installer:
    def __init__(
        self, store: Store, dependencies: Dependencies, python: Interpreter, index_url: str | None
    ) -> None:
        self._store, self._dependencies, self._python, self._index_url = (
            store,
            dependencies,
            python,
            index_url,
        )

    def fill(self, scratch: Path, names: Collection[str]) -> tuple[Layer, dict[str, Layer]]:
        """Make `scratch/venv` with these packages, and return its files: all, and each package's."""
        python, left_out = self._python, dict(self._dependencies.parts).keys() - set(names)
        pins = [pin for name, pin in by_name(self._dependencies.pins).items() if name not in left_out]
        (scratch / "pins.txt").write_text("\n".join(pins), encoding="utf-8")
        create = ["venv", "--relocatable", "--no-project", "--python", python.path, "venv"]
        fill = ["pip", "install", "--python", "venv/bin/python", "--no-deps", "-r", "pins.txt"]
        # The store takes the files over, so uv's cache must not share them. Nor may that cache stand in for a
        # file that has been replaced, which is what --reinstall rules out.
        fill += ["--link-mode", "copy", "--reinstall", "--no-require-hashes"]
        try:
            uv(create, cwd=scratch, doing="make a venv", image=python.image)
            if names:
                variables = settings.for_uv(self._index_url)
                uv(fill, cwd=scratch, doing="install dependencies", variables=variables, image=python.image)
        except UvFailed as error:
            raise NoBuild(
                f"its dependencies cannot be installed. Check --with and --python.\n{error}"
            ) from None
        hooks.write(hooks.installed(), scratch / "venv" / python.site_packages)
        layer = self._store.adopt_tree(scratch / "venv")
        return layer, self._by_package(layer)

    def _by_package(self, layer: Layer) -> dict[str, Layer]:
        site, found = self._python.site_packages, {}
        for record in (PurePosixPath(path) for path in layer.files if path.endswith(".dist-info/RECORD")):
            if str(record.parent.parent) == site:
                rows = csv.reader(self._store.text(layer.files[str(record)]).splitlines())
                paths = (posixpath.normpath(f"{site}/{row[0]}") for row in rows if row)
                name = canonicalize_name(record.parent.stem.rpartition("-")[0])
                found[str(name)] = Layer(
                    files={path: layer.files[path] for path in paths if path in layer.files}
                )
        return found
