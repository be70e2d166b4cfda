"""Record where the package under test is imported from."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow every start
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec


def _places(spec: ModuleSpec) -> list[str]:
    places = [spec.origin] if spec.origin else spec.submodule_search_locations or ()
    return [os.path.abspath(place) for place in places]


def _is_a_test(name: str) -> bool:
    return name.endswith(".py") and (
        name.startswith(("test_", "tests.", "conftest.")) or name.endswith("_test.py")
    )


def _may_be_passed_over(spec: ModuleSpec, checkouts: tuple[str, ...]) -> bool:
    """The repository under test has the package's source. Tests that lie inside it cannot run on a wheel."""
    if not os.path.realpath(_places(spec)[0]).startswith(checkouts):
        return False
    folders = spec.submodule_search_locations or ()
    return not any(
        _is_a_test(name) for folder in folders for _, _, files in os.walk(folder) for name in files
    )


class _Witness:
    def __init__(self, exchange: str) -> None:
        self._path = os.path.join(exchange, "proof")
        with open(os.path.join(exchange, "watched"), "rb") as stream:
            names = os.fsdecode(stream.read()).split("\0")
        self._checkouts = tuple(name + os.sep for name in names if os.path.isabs(name))
        self._modules = [name for name in names if not os.path.isabs(name)]
        self._has_seen = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._modules:
            # An old-style namespace, such as `zope`, is made by a .pth file and never imported itself.
            if not self._has_seen and name.partition(".")[0] in self._modules:
                self._record(b"")
            return None
        from importlib.machinery import PathFinder

        spec, ours = PathFinder.find_spec(name), None
        if spec is not None:
            shadows = not any(place.startswith(sys.prefix) for place in _places(spec))
            if shadows and _may_be_passed_over(spec, self._checkouts):
                ours = PathFinder.find_spec(
                    name, [entry for entry in sys.path if entry.startswith(sys.prefix)]
                )
            self._record(os.fsencode(_places(spec)[0]) if shadows and not ours else b"")
        return ours

    def _record(self, shadow: bytes) -> None:
        self._has_seen = True
        with open(self._path, "ab") as stream:
            stream.write(shadow + b"\n")


def install() -> None:
    # Beside the venv and not in variables, which a test need not pass to its children. A sandbox hides it.
    exchange = os.path.join(os.path.dirname(sys.prefix), "exchange")
    if os.path.exists(os.path.join(exchange, "watched")):
        sys.meta_path.insert(0, _Witness(exchange))
