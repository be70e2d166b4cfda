"""Resolve a wheel's dependencies to pins."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelhound._core import projects
from wheelhound._core.errors import NoBuild
from wheelhound.wheels.interpreter import Interpreter
from wheelhound.wheels.uv import UvFailed, index_variables, uv
from wheelhound.wheels.wheel import Outline


def declared(wheel: Outline, package: str | None, python: Interpreter) -> list[str]:
    """What the wheel needs on this interpreter, with the extras in `package[extra]`."""
    extras = ["", *re.findall(r"[\w.-]+", (package or "").partition("[")[2])]
    needed = list(projects.project(wheel.name).undeclared)
    for line in wheel.requires:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            needed.append(line)  # uv reads the loose forms of old releases
            continue
        marker, requirement.marker = requirement.marker, None
        if not marker or any(marker.evaluate(python.markers | {"extra": extra}) for extra in extras):
            needed.append(str(requirement))
    return sorted(set(needed))


def satisfied(requirements: Iterable[str], pins: list[str]) -> bool:
    versions = {re.split("[ =@]", pin)[0]: pin.partition("==")[2] for pin in pins}
    try:
        wanted = [(Requirement(line), canonicalize_name(Requirement(line).name)) for line in requirements]
    except InvalidRequirement:
        return False
    return all(
        name in versions and (not versions[name] or need.specifier.contains(versions[name], prereleases=True))
        for need, name in wanted
    )


def _cutoffs(released: str | None, python: Interpreter, lines: list[str]) -> Iterator[list[str]]:
    """uv's options for each attempt, the most faithful to the date first."""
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


def resolve(
    needs: list[str],
    added: list[str],
    subject: str,
    released: str | None,
    preferred: list[str],
    python: Interpreter,
    index_url: str | None,
    scratch: Path,
) -> list[str]:
    """Pins as of `released`, as close to `preferred` as may be. Never a pin of the package under test."""
    lines = needs + added
    if not lines:
        return []
    (scratch / "wanted.in").write_text("\n".join(_as_requirement(line) for line in lines), encoding="utf-8")
    (scratch / "excluded.txt").write_text(subject)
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
    for cutoff in _cutoffs(released, python, needs):
        (scratch / "pins.txt").write_text("\n".join(pin for pin in preferred if "==" in pin))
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
            return [pin for pin in text.splitlines() if pin.strip() and (own_sources or pin[0] != "-")]
    raise NoBuild(f"its dependencies cannot be resolved. Check --with and --python.\n{refusal}")


def _as_requirement(line: str) -> str:
    return Path(line).as_uri() if line.startswith("/") else line
