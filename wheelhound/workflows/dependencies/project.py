"""The project in a folder: what it requires, and whether it is to be installed itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelhound._core.toml import read_toml
from wheelhound.runners.venvs.pin_files import FOR_TESTS
from wheelhound.runners.venvs.requirements import requirement_lines


@dataclass(frozen=True)
class Project:
    requirements: list[str]
    stated: list[str]  # what it asks of other packages
    constraints: list[str]
    url: str | None = None  # of the folder, if that is a package


def _group(groups: dict[str, Any], name: str, parents: tuple[str, ...] = ()) -> Iterator[str]:
    for entry in groups.get(name, ()) if name not in parents else ():
        if isinstance(entry, str):
            yield entry
        else:
            yield from _group(groups, entry.get("include-group", ""), (*parents, name))


def project_in(folder: Path) -> Project | None:
    """Return it with what its tests need: the extra or group named for tests, or else the `dev` group."""
    table = read_toml(folder / "pyproject.toml") if (folder / "pyproject.toml").is_file() else {}
    stated, groups = table.get("project", {}), table.get("dependency-groups", {})
    for_uv, extras = table.get("tool", {}).get("uv", {}), stated.get("optional-dependencies", {})
    for_tests = [line for name in FOR_TESTS for line in _group(groups, name)]
    for_tests = for_tests or [*_group(groups, "dev"), *for_uv.get("dev-dependencies", ())]
    lines = [*stated.get("dependencies", ()), *(line for name in FOR_TESTS for line in extras.get(name, ()))]
    constraints = for_uv.get("constraint-dependencies", [])
    # As uv has it, a project without a build system is an application, and is not installed.
    if ("build-system" in table and for_uv.get("package", True)) or (folder / "setup.py").is_file():
        itself = f"{folder.as_uri()}[{','.join(FOR_TESTS)}]"
        return Project([itself, *for_tests], [*lines, *for_tests], constraints, folder.as_uri())
    if not lines and (folder / "requirements.txt").is_file():
        lines = list(requirement_lines(folder / "requirements.txt"))
    lines += for_tests
    return Project(lines, lines, constraints) if lines else None
