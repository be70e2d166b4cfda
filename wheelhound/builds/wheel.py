"""A wheel in the store, and what it says about itself."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from email.parser import HeaderParser
from functools import cached_property
from typing import Protocol, Self

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelhound import projects
from wheelhound._core.errors import NoBuild
from wheelhound._core.model import Build
from wheelhound._core.secrets import MASK, without_login
from wheelhound._core.text import digest
from wheelhound.builds.archive import Archive
from wheelhound.builds.store import Layer
from wheelhound.projects import common

_ASSIGNMENT = re.compile(r"""(?m)^((?:\w+ *(?::[^=\n]*)?= *)+)['"]([^'"\n]*)['"]""")


class Outline(Layer):
    """What a wheel says about itself."""

    url: str  # without its login; empty for a wheel that was built here
    dist_info: str
    name: str
    version: str
    requires: list[str]
    modules: list[str]
    commit: str | None
    facts: dict[str, str]
    own: list[str] = []  # siblings that were built into it
    lacks: list[str] = []  # submodules and files that it was built without
    build_seconds: float | None = None  # if it was built here

    @cached_property
    def content(self) -> str:
        """A digest of its files."""
        return digest(self.files)

    def but(self, **changes: object) -> Self:
        changed = super().but(**changes)
        vars(changed).pop("content", None)  # the copy has other files, perhaps
        return changed

    def is_stamp(self, path: str) -> bool:
        """Tell whether a file differs between any two builds, whatever the change."""
        return path.partition("/")[0].endswith(".dist-info") or path.partition("/")[2] in common.VERSION_FILES


class Wheel(Outline):
    """A wheel whose files are in the store."""

    served_as: str  # the server's validator, to notice a replaced file
    whole_checked: bool = False
    provisional: bool = False  # made here of parts that may change, so each command makes it anew
    verbatim: bool = False  # release 0.1.0 masked passwords inside this record, and did not set this

    @property
    def may_be_masked(self) -> bool:
        if self.verbatim:
            return False
        return MASK in self.model_dump_json() or any("://" in line for line in self.requires)


def empty_wheel() -> Wheel:
    """Return what is installed where there is no package under test."""
    unnamed = dict.fromkeys(("url", "dist_info", "name", "version", "served_as"), "")
    return Wheel.model_validate(unnamed | {"requires": [], "modules": [], "commit": None, "facts": {}})


class Wheels(Protocol):
    """A way to look into builds' wheels. Each method raises NoBuild where there is none."""

    def outline(self, build: Build, will_run: bool = False) -> Outline:
        """Return what a wheel says about itself. Unless it `will_run`, it is downloaded only if that is needed."""

    def sources(self, build: Build, paths: Sequence[str]) -> dict[str, str]:
        """Return the text of these files of a wheel."""

    def recorded_commit(self, build: Build) -> str | None:
        """Return the commit that a wheel records, if that takes no large download."""


def needs_of(requires: Iterable[str], extras: str, markers: Mapping[str, str]) -> list[str]:
    """Return the requirements that hold with these extras and on this interpreter, without their markers."""
    chosen, needed = ["", *re.findall(r"[\w.-]+", extras)], []
    for line in requires:
        try:
            # Old releases have `>=5.1.*`, which installers once read as `>=5.1`.
            requirement = Requirement(re.sub(r"([<>]=? *[\d.]+)\.\*", r"\1", line))
        except InvalidRequirement:
            needed.append(line)  # uv reads the loose forms of old releases
            continue
        marker, requirement.marker = requirement.marker, None
        if not marker or any(marker.evaluate({**markers, "extra": extra}) for extra in chosen):
            needed.append(str(requirement))
    return needed


def commit_in(version: str) -> str | None:
    """Return the commit that a version such as 1.0.dev3+g1a2b3c4 holds."""
    found = re.search(
        r"(?:[+.]g(?:it)?(?!20\d{6}\b)|\+(?=[0-9a-f]{11,}$)(?=.*[a-f])|\+git20\d{6}\.)([0-9a-f]{7,40})\b",
        version,
    )
    return found[1] if found else None


def describe(archive: Archive, url: str, files: dict[str, str], read: Callable[[str], str]) -> Outline:
    """Return the outline of an archive with these files. `read` gives the text of one."""
    metadata = HeaderParser().parsestr(read(f"{archive.dist_info}/METADATA"))
    if not metadata["Name"]:
        raise NoBuild(f"{url} is not a wheel: its METADATA has no name")
    importable = (re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", p) for p in files if p.endswith((".py", ".so")))
    tops = {re.sub(r"\..*\.so$|\.(py|so)$", "", path.partition("/")[0]) for path in importable}
    # Some wheels ship their `tests` by mistake; the user's own folder of that name shadows nothing.
    modules = sorted(
        top for top in tops - {"tests", "test", "examples", "docs", "tools"} if top.isidentifier()
    )
    name, version = canonicalize_name(metadata["Name"]), metadata["Version"] or ""
    recorded: dict[str, str] = {}
    own = [module for module in modules if canonicalize_name(module) == name] or modules
    for path in (f"{module}/{file}" for module in own for file in common.VERSION_FILES):
        if path in files:
            for names, value in _ASSIGNMENT.findall(read(path)):
                recorded |= dict.fromkeys((n.strip("_") for n in re.findall(r"(\w+) *[:=]", names)), value)
    claims = [recorded.get(key, "").removeprefix("g") for key in common.COMMIT_NAMES]
    claims.append(commit_in(version) or "")
    return Outline(
        url=without_login(url),
        files=files,
        dist_info=archive.dist_info,
        name=name,
        version=version,
        requires=metadata.get_all("Requires-Dist") or [],
        modules=modules,
        commit=next((claim for claim in claims if re.fullmatch("[0-9a-f]{7,64}", claim)), None),
        facts={
            label: recorded[key]
            for key, label in projects.of(name).build_facts.items()
            if recorded.get(key) not in (None, "", "False", "None", "0")
        },
    )


def differing_files(before: Outline, after: Outline) -> list[str]:
    """Return the files that differ, apart from version stamps."""
    paths = before.files.keys() | after.files.keys()
    changed = (path for path in paths if before.files.get(path) != after.files.get(path))
    return sorted(path for path in changed if not before.is_stamp(path) and not after.is_stamp(path))
