"""Install each set of pins once, as a layer of the store that every build's venv starts from."""

from functools import cache
from pathlib import Path

from wheelhound import kernels
from wheelhound._core.errors import NoBuild
from wheelhound._core.text import digest
from wheelhound.wheels.interpreter import Interpreter
from wheelhound.wheels.store import Layer, Store
from wheelhound.wheels.transport import local_path
from wheelhound.wheels.uv import UvFailed, index_variables, uv


@cache
def _hooks() -> dict[str, bytes]:
    """What every venv's site-packages holds of ours."""
    own = sorted(Path(kernels.__file__).parent.glob("*.*"))
    return {
        "_wheelhound.pth": b"import _wheelhound.import_proof\n",
        "_wheelhound-0.dist-info/METADATA": b"Metadata-Version: 2.1\nName: wheelhound-hooks\nVersion: 0\n",
        "_wheelhound-0.dist-info/entry_points.txt": b"[pytest11]\nwheelhound = _wheelhound.pytest_plugin\n",
    } | {f"_wheelhound/{file.name}": file.read_bytes() for file in own}


@cache
def _hooks_digest() -> str:
    return digest(_hooks())


def _local_state(pin: str) -> object:
    """A local wheel or folder changes without a change of version."""
    location = pin.rpartition(" @ ")[2]
    path = local_path(location) if location.startswith("file:") else None
    if path is None:
        return None
    sources = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return [(str(file), file.stat().st_mtime_ns) for file in sources if "build" not in file.parts]


def key_of(pins: list[str], python: Interpreter) -> str:
    return digest("venv", python.path, python.version, pins, list(map(_local_state, pins)), _hooks_digest())


def install(store: Store, pins: list[str], python: Interpreter, index_url: str | None, venv: Path) -> Layer:
    """A venv that holds the pins and our hooks, as files in the store. If one is made, it may be left at `venv`."""
    key = key_of(pins, python)
    with store.home.lock(f"base-{key[:3]}"), store.using(key) as scratch:
        layer = store.load(key, Layer)
        if layer and store.complete(layer):
            return layer
        (scratch / "pins.txt").write_text("\n".join(pins), encoding="utf-8")
        command = ["pip", "install", "--python", "venv/bin/python", "--no-deps", "-r", "pins.txt"]
        command += [
            "--link-mode",
            "copy",
        ]  # the store takes these files over, so uv's cache must not share them
        try:
            uv(
                ["venv", "--relocatable", "--no-project", "--python", python.path, "venv"],
                cwd=scratch,
                doing="make a venv",
            )
            if pins:
                uv(command, cwd=scratch, doing="install dependencies", variables=index_variables(index_url))
        except UvFailed as error:
            raise NoBuild(
                f"its dependencies cannot be installed. Check --with and --python.\n{error}"
            ) from None
        for name, data in _hooks().items():
            path = scratch / "venv" / python.site_packages / name
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data)
        layer = store.adopt_tree(scratch / "venv")
        store.save(key, layer, scratch)
        if not venv.exists():
            (scratch / "venv").rename(venv)
        return layer
