"""Which packages a tree holds, and in which folders."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from packaging.utils import canonicalize_name

from wheelhound._core.errors import NoBuild

BUILD_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_SIDE_FOLDERS = {
    "test",
    "tests",
    "testing",
    "example",
    "examples",
    "docs",
    "vendor",
    "third_party",
    "fixtures",
}
_MOST_FILES = 1500
_NAMES = {
    "setup.cfg": re.compile(r"(?ms)^\[metadata\](?:(?!^\[).)*?^name *[=:] *([\w.-]+)"),
    "setup.py": re.compile(
        r"""(?s)\bsetup\(\s*(?:(?!\(\s*name\b).)*?(?<![\w.])name\s*=\s*["']([\w.-]+)["']"""
    ),
}


@lru_cache(maxsize=8)
def pyproject(text: str | None) -> dict[str, Any]:
    """Return a pyproject.toml's tables. If it is not valid, the build will say so."""
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text or "")
    return {}


def table(text: str | None, *keys: str) -> dict[str, Any]:
    """Return one table of a pyproject.toml. A test's fixture may have anything in its place."""
    found: object = pyproject(text)
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else {}


def _stated(texts: Mapping[str, str], key: str) -> list[Any]:
    return [table(texts.get("pyproject.toml"), *keys).get(key) for keys in (["project"], ["tool", "poetry"])]


def _name(texts: Mapping[str, str]) -> str | None:
    names = _stated(texts, "name")
    names += [found[1] for file, pattern in _NAMES.items() if (found := pattern.search(texts.get(file, "")))]
    return next((canonicalize_name(name) for name in names if isinstance(name, str)), None)


def _can_build(texts: Mapping[str, str]) -> bool:
    """A pyproject.toml may hold nothing but the settings of linters, or a workspace's."""
    text = texts.get("pyproject.toml", "")
    is_invalid = not pyproject(text) and re.search(r"(?m)^[^#\s]", text)
    return bool("setup.py" in texts or _name(texts) or table(text, "build-system") or is_invalid)


class Monorepo:
    """`read` gives the text of some of the tree's `paths`. The root's folder is "", and others end in a slash."""

    def __init__(self, paths: Iterable[str], read: Callable[[list[str]], Mapping[str, str]]) -> None:
        self._paths = set(paths)
        files = sorted((p for p in self._paths if p.rpartition("/")[2] in BUILD_FILES), key=_remoteness)
        self.texts: dict[str, dict[str, str]] = {}  # by folder and file name, the likeliest folder first
        for path, text in read(files[:_MOST_FILES]).items():
            name = path.rpartition("/")[2]
            self.texts.setdefault(path.removesuffix(name), {})[name] = text
        self._names = {folder: _name(texts) for folder, texts in self.texts.items() if _can_build(texts)}

    def sibling(self, package: str) -> str | None:
        """Return the folder of the project that has this name."""
        return next(
            (folder for folder, name in self._names.items() if name == canonicalize_name(package)), None
        )

    def version_of(self, package: str) -> str | None:
        """Return the version of the project that has this name, if its pyproject.toml states one."""
        folder = self.sibling(package)
        stated = [] if folder is None else _stated(self.texts[folder], "version")
        return next((version for version in stated if isinstance(version, str)), None)

    def folder_of(self, package: str | None, subdirectory: str | None = None) -> str:
        """Return where a package is built, or raise NoBuild. The user's `subdirectory` counts while it is there."""
        name = canonicalize_name((package or "").partition("[")[0])
        given = None if subdirectory is None else f"{subdirectory.strip('/')}/".removeprefix("./")
        if given is not None and any(path.startswith(given) for path in self._paths):
            return given
        if (named := self.sibling(name)) is not None and (named == "" or not _remoteness(named)[0]):
            twins = [
                f
                for f, n in self._names.items()
                if n == name and _remoteness(f)[:2] == _remoteness(named)[:2]
            ]
            if len(twins) > 1:
                raise NoBuild(
                    f"several projects are named {name} ({', '.join(twins[:5])}). Give --subdirectory."
                )
            return named
        if given is not None:
            raise NoBuild(f"it has no folder {subdirectory}. Correct --subdirectory.")
        folders = [folder for folder in self._names if not _remoteness(folder)[0]]
        module = name.replace("-", "_")
        # A name may be computed, or vary with the build, as paddlepaddle-gpu does.
        holding = [
            folder
            for folder in folders
            if self._names[folder] is None
            and any(f"{folder}{inner}{module}/__init__.py" in self._paths for inner in ("", "src/", "lib/"))
        ]
        if holding or "" in folders or len(folders) == 1:
            return (holding or folders)[0]
        if named is not None:
            return named
        found = f"several projects ({', '.join(folders[:5])})" if folders else "no pyproject.toml or setup.py"
        raise NoBuild(f"it has {found}. Give --subdirectory, or --builder.")


def _remoteness(path: str) -> tuple[bool, int, str]:
    return not _SIDE_FOLDERS.isdisjoint(path.split("/")), path.count("/"), path
