"""Resolve a wheel's dependencies to pins."""

import hashlib
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from wheelhound import projects
from wheelhound._core.errors import NoBuild, UsageError
from wheelhound._core.text import digest
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.transport import RemoteFile, fetched, local_path
from wheelhound.builds.uv import UvFailed, index_variables, uv
from wheelhound.builds.wheel import Outline
from wheelhound.runners.files.inputs import content_of_folder


@dataclass(frozen=True)
class Wanted:
    """What is to be resolved."""

    subject: str  # the package under test, which is never pinned
    needs: tuple[str, ...]  # its own requirements
    added: tuple[str, ...]  # the user's and the suite's
    as_of: str | None = None
    preferred: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dependencies:
    """A set of pins, and a digest of the files that they stand for today."""

    pins: tuple[str, ...]
    content: str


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
    extras = ["", *re.findall(r"[\w.-]+", (package or "").partition("[")[2])]
    needed = list(projects.of(wheel.name).undeclared)
    for line in wheel.requires:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            needed.append(line)  # uv reads the loose forms of old releases
            continue
        marker, requirement.marker = requirement.marker, None
        if not marker or any(marker.evaluate(python.markers | {"extra": extra}) for extra in extras):
            needed.append(str(requirement))
    return tuple(sorted(set(needed)))


def _cutoffs(released: str | None, python: Interpreter, lines: Sequence[str]) -> Iterator[list[str]]:
    """Yield uv's options for each attempt, the most faithful to the date first."""
    if released:
        # Nothing from before the interpreter's own release has wheels for it. 3.11 came in October 2022.
        born = datetime(2011 + python.version[1], 12, 1, tzinfo=UTC)
        start = max(datetime.fromisoformat(released), born)
        dates = [f"{start + timedelta(days):%Y-%m-%dT%H:%M:%SZ}" for days in (1, 180, 730)]
        for date in dates:
            yield ["--exclude-newer", date, "--only-binary", ":all:"]
        yield ["--exclude-newer", dates[0]]
        # What the user added may be newer, or on an index without dates. Still date the wheel's own needs.
        yield [
            f"--exclude-newer-package={name}={dates[0]}"
            for line in lines
            for name in re.findall(r"^[\w.-]+", line)
        ]
    yield []


def resolve(wanted: Wanted, python: Interpreter, index_url: str | None, scratch: Path) -> tuple[str, ...]:
    """Return the pins, or raise NoBuild if there are none that fit."""
    lines = wanted.needs + wanted.added
    if not lines:
        return ()
    (scratch / "wanted.in").write_text("\n".join(_as_requirement(line) for line in lines), encoding="utf-8")
    (scratch / "excluded.txt").write_text(wanted.subject)
    command = ["pip", "compile", "wanted.in", "--python", python.path, "--excludes", "excluded.txt"]
    command += [
        "--output-file",
        "pins.txt",
        "--no-header",
        "--no-annotate",
        "--emit-index-url",
        "--emit-find-links",
    ]
    own_sources = any(re.match(r"-[if]|--(extra-)?index-url|--find-links", line) for line in lines)
    for cutoff in _cutoffs(wanted.as_of, python, wanted.needs):
        (scratch / "pins.txt").write_text("\n".join(pin for pin in wanted.preferred if "==" in pin))
        try:
            text = uv(
                command + cutoff,
                cwd=scratch,
                doing="resolve dependencies",
                variables=index_variables(index_url),
            )
        except UvFailed as error:
            refusal = error
        else:
            return tuple(pin for pin in text.splitlines() if pin.strip() and (own_sources or pin[0] != "-"))
    raise NoBuild(f"its dependencies cannot be resolved. Check --with and --python.\n{refusal}")


def identify(
    pins: tuple[str, ...], python: Interpreter, index_url: str | None, scratch: Path
) -> Dependencies:
    """Find what the pins stand for. A local, nightly or `latest` build changes without a change of version."""
    if not pins:
        return Dependencies(pins, "")
    (scratch / "pins.in").write_text("\n".join(pins), encoding="utf-8")
    command = ["pip", "compile", "pins.in", "--python", python.path, "--no-deps", "--format", "pylock.toml"]
    try:
        lock = uv(command, cwd=scratch, doing="look up dependencies", variables=index_variables(index_url))
    except UvFailed as error:
        raise NoBuild(f"its dependencies cannot be found. Check --with and --python.\n{error}") from None
    marks = [_mark(package, scratch) for package in tomllib.loads(lock).get("packages", [])]
    return Dependencies(pins, digest([pin for pin in pins if pin[0] != "-"], marks))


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


def _as_requirement(line: str) -> str:
    return Path(line).as_uri() if line.startswith("/") else line
