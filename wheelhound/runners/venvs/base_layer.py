"""Install each set of dependencies once, as a layer of the store that every build's venv starts from."""

from pathlib import Path

from wheelhound._core.errors import NoBuild
from wheelhound._core.text import digest
from wheelhound.builds import settings
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.store import Layer, Store
from wheelhound.builds.uv import UvFailed, uv
from wheelhound.runners.venvs import hooks
from wheelhound.runners.venvs.dependencies import Dependencies


def key_of(dependencies: Dependencies, python: Interpreter) -> str:
    return digest(
        "venv",
        python.image and python.image.id,
        python.path,
        python.version,
        dependencies.content,
        hooks.version(),
    )


def install(
    store: Store, dependencies: Dependencies, python: Interpreter, index_url: str | None, venv: Path | None
) -> Layer:
    """Return the stored venv that holds the dependencies and our hooks. If one is made, it may be left at `venv`."""
    key = key_of(dependencies, python)
    with store.home.lock(f"base-{key[:3]}"), store.using(key) as scratch:
        layer = store.load(key, Layer)
        if layer and store.complete(layer):
            return layer
        (scratch / "pins.txt").write_text("\n".join(dependencies.pins), encoding="utf-8")
        create = ["venv", "--relocatable", "--no-project", "--python", python.path, "venv"]
        fill = ["pip", "install", "--python", "venv/bin/python", "--no-deps", "-r", "pins.txt"]
        # The store takes the files over, so uv's cache must not share them. Nor may that cache stand in for a
        # file that has been replaced, which is what --reinstall rules out.
        fill += ["--link-mode", "copy", "--reinstall", "--no-require-hashes"]
        try:
            uv(create, cwd=scratch, doing="make a venv", image=python.image)
            if dependencies.pins:
                uv(
                    fill,
                    cwd=scratch,
                    doing="install dependencies",
                    variables=settings.for_uv(index_url),
                    image=python.image,
                )
        except UvFailed as error:
            raise NoBuild(
                f"its dependencies cannot be installed. Check --with and --python.\n{error}"
            ) from None
        hooks.write(hooks.installed(), scratch / "venv" / python.site_packages)
        layer = store.adopt_tree(scratch / "venv")
        store.save(key, layer, scratch)
        if venv and not venv.exists():
            (scratch / "venv").rename(venv)
        return layer
