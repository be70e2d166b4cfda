"""Resolve a wheel's dependencies to pins."""

import hashlib
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelhound import projects
from wheelhound._core.errors import NoBuild, UsageError
from wheelhound._core.text import digest
from wheelhound.builds import settings
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.pins import Exactly
from wheelhound.builds.pins import resolve as resolve_pins
from wheelhound.builds.transport import RemoteFile, fetched, local_path
from wheelhound.builds.uv import UvFailed, uv
from wheelhound.builds.wheel import Outline, needs_of
from wheelhound.runners.files.inputs import content_of_folder


@dataclass(frozen=True)
class Wanted:
    """What is to be resolved."""

    subject: str  # the package under test, which is never pinned
    needs: tuple[str, ...]  # its own requirements
    added: tuple[str, ...]  # the user's and the suite's
    as_of: str | None = None
    preferred: tuple[str, ...] = ()
    exactly: Exactly | None = None
    never_compiled: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dependencies:
    """A set of pins, and a digest of the files that they stand for today."""

    pins: tuple[str, ...]
    content: str
    parts: tuple[tuple[str, str], ...] = ()  # each package's name, and the same digest for it alone


def by_name(pins: Sequence[str]) -> dict[str, str]:
    return {pin if pin[0] == "-" else re.split("[ =@]", pin)[0]: pin for pin in pins}


def pin_changes(before: Sequence[str], after: Sequence[str]) -> dict[str, str]:
    """Return a line such as `numpy 1.26 → 2.0` for each package whose pin differs."""
    old, new = by_name(before), by_name(after)

    def version(pins: dict[str, str], name: str) -> str:
        return pins.get(name, "none").rpartition("==")[2]

    return {
        name: f"{name} {version(old, name)} → {version(new, name)}"
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    }


def declared(wheel: Outline, package: str | None, python: Interpreter) -> tuple[str, ...]:
    """Return what the wheel needs on this interpreter, with the extras in `package[extra]`."""
    needs = needs_of(wheel.requires, (package or "").partition("[")[2], python.markers)
    return tuple(sorted({*projects.of(wheel.name).undeclared, *needs}))


def resolve(wanted: Wanted, python: Interpreter, index_url: str | None, scratch: Path) -> tuple[str, ...]:
    """Return the pins, or raise NoBuild if there are none that fit."""
    try:
        return resolve_pins(
            wanted.needs,
            python,
            scratch,
            as_of=wanted.as_of,
            added=wanted.added,
            preferred=wanted.preferred,
            excluded=wanted.subject,
            index_url=index_url,
            exactly=wanted.exactly,
            never_compiled=wanted.never_compiled,
        )
    except UvFailed as error:
        raise NoBuild(f"its dependencies cannot be resolved. Check --with and --python.\n{error}") from None


def identify(
    pins: tuple[str, ...], python: Interpreter, index_url: str | None, scratch: Path
) -> Dependencies:
    """Find what the pins stand for. A local, nightly or `latest` build changes without a change of version."""
    if not pins:
        return Dependencies(pins, "")
    (scratch / "pins.in").write_text("\n".join(pins), encoding="utf-8")
    command = ["pip", "compile", "pins.in", "--python", python.path, "--no-deps", "--format", "pylock.toml"]
    command.append("--no-universal")
    try:
        lock = uv(
            command,
            cwd=scratch,
            doing="look up dependencies",
            variables=settings.for_uv(index_url),
            image=python.image,
        )
    except UvFailed as error:
        raise NoBuild(f"its dependencies cannot be found. Check --with and --python.\n{error}") from None
    packages, named = tomllib.loads(lock).get("packages", []), by_name(pins)
    marks = [_mark(package, scratch) for package in packages]
    names = [package["name"] for package in packages]
    parts = tuple(
        (name, digest(name, named.get(name), mark)) for name, mark in zip(names, marks, strict=True)
    )
    return Dependencies(pins, digest([pin for pin in pins if pin[0] != "-"], marks), parts)


def _mark(package: dict[str, Any], scratch: Path) -> object:
    """Return what changes with the files of one package of a pylock.toml."""
    if folder := package.get("directory"):
        return content_of_folder(scratch / folder["path"])
    marks: list[object] = [package.get("vcs")]
    for file in package.get("wheels") or filter(None, map(package.get, ("archive", "sdist"))):
        location = file.get("url") or str(scratch / file["path"])
        if path := local_path(location):
            with path.open("rb") as stream:
                marks.append(hashlib.file_digest(stream, "sha256").hexdigest())
        elif "archive" in package or not file.get("hashes"):
            marks.append([file.get("hashes"), _validator(location)])  # uv's hash may come from its cache
        else:
            marks.append(file["hashes"])
    return marks


def _validator(url: str) -> str:
    with suppress(UsageError):  # it takes a login that only uv has
        return fetched(lambda: RemoteFile(url, lambda size: None).version, url)
    return ""
