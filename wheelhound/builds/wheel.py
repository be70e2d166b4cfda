"""A wheel in the store, and what it says about itself."""

import re
from collections.abc import Callable
from email.parser import HeaderParser
from functools import cached_property

from packaging.utils import canonicalize_name

from wheelhound import projects
from wheelhound._core.errors import NoBuild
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

    @cached_property
    def content(self) -> str:
        """A digest of its files."""
        return digest(self.files)

    def is_stamp(self, path: str) -> bool:
        """Tell whether a file differs between any two builds, whatever the change."""
        return path.startswith(self.dist_info) or path.partition("/")[2] in common.VERSION_FILES


class Wheel(Outline):
    """A wheel whose files are in the store."""

    served_as: str  # the server's validator, to notice a replaced file
    whole_checked: bool = False
    verbatim: bool = False  # release 0.1.0 masked passwords inside this record, and did not set this

    @property
    def may_be_masked(self) -> bool:
        if self.verbatim:
            return False
        return MASK in self.model_dump_json() or any("://" in line for line in self.requires)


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
    claims += re.findall(r"(?:[+.]g|\+(?=[0-9a-f]{11,}$)(?=.*[a-f]))([0-9a-f]{7,40})\b", version)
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
