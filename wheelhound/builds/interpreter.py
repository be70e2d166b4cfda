"""The Python that builds run on, and the wheels that fit it."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from packaging import tags
from packaging.markers import default_environment

from wheelhound._core.errors import UsageError
from wheelhound._core.model import Record
from wheelhound.builds.containers import image as images
from wheelhound.builds.containers.image import Image
from wheelhound.builds.uv import UvFailed, uv

_ASK = (
    "import json, sys, sysconfig; "
    "print(json.dumps([sys.version_info[:3], getattr(sys, 'abiflags', ''), sys.implementation.name]))"
)
_OLD_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}  # by glibc


def released(minor: int) -> datetime:
    """Return about when a minor version of Python 3 came out. Since 3.8 there is one each October."""
    return datetime(2011 + minor, 10, 1, tzinfo=UTC)


class Interpreter(Record):
    path: str
    version: tuple[int, int, int]
    abi: str
    platforms: list[str]  # best first
    markers: dict[str, str]
    image: Image | None = None  # where `path` is, if not on this machine

    @property
    def short(self) -> str:
        return f"{self.version[0]}.{self.version[1]}"

    @property
    def full(self) -> str:
        return ".".join(map(str, self.version))

    @property
    def released(self) -> datetime:
        return released(self.version[1])

    @property
    def library(self) -> str:
        return f"python{self.short}{'t' if self.abi.endswith('t') else ''}"

    @property
    def site_packages(self) -> str:
        return f"lib/{self.library}/site-packages"

    @property
    def placeholders(self) -> dict[str, str]:
        platform = next((name for name in self.platforms if name.startswith("linux_")), self.platforms[0])
        return {
            "python_tag": f"cp{self.short.replace('.', '')}",
            "abi_tag": self.abi,
            "platform_tag": platform,
        }

    def tag_ranks(self) -> dict[tags.Tag, int]:
        version, name = self.version[:2], self.placeholders["python_tag"]
        fitting = [
            *tags.cpython_tags(version, [self.abi], self.platforms),
            *tags.compatible_tags(version, name, self.platforms),
        ]
        return {tag: rank for rank, tag in enumerate(dict.fromkeys(fitting))}


def _python(*arguments: str, doing: str) -> str:
    # pyenv's shims refuse every version but the chosen one, so offer uv the real folders.
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    folders = [f for f in os.environ.get("PATH", os.defpath).split(os.pathsep) if Path(f) != pyenv / "shims"]
    folders += [str(Path(sys.base_prefix, "bin")), *map(str, sorted(pyenv.glob("versions/3*/bin")))]
    return uv(
        ["python", *arguments], cwd=Path.cwd(), doing=doing, variables={"PATH": os.pathsep.join(folders)}
    )


def installed() -> set[int]:
    """Return the minor versions of the CPythons that builds could run on without a download."""
    found = json.loads(_python("list", "--only-installed", "--output-format", "json", doing="list Pythons"))
    parts = (each["version_parts"] for each in found if each["implementation"] == "cpython")
    return {version["minor"] for version in parts if version["major"] == 3 and version["minor"] >= 7}


def _locate(request: str) -> str:
    def python(*arguments: str) -> str:
        return _python(*arguments, doing=f"get Python {request}")

    find = ("find", "--no-project", "--system", "--", request)
    try:
        try:
            return python(*find).strip()
        except UvFailed:
            python("install", "--no-bin", "--", request)
            return python(*find).strip()
    except UvFailed as error:
        raise UsageError(
            f"Python {request} was not found. Install it, or change --python.\n{error}"
        ) from None


def find(request: str | None) -> Interpreter:
    """Return the Python of a version or a path; without one, the Python that Wheelhound runs on."""
    path = os.path.realpath(_locate(request) if request else getattr(sys, "_base_executable", sys.executable))
    version, flags, kind = json.loads(
        subprocess.check_output([path, "-E", "-S", "-c", _ASK], stderr=subprocess.PIPE)
    )
    if version < [3, 7] or kind != "cpython":
        raise UsageError(f"Builds run on CPython 3.7 and up, and {path} is not one. Change --python.")
    return _described(path, tuple(version), flags, list(tags.platform_tags()))


def find_in(image: str, request: str | None, cache: Path) -> Interpreter:
    """Return the same for an image; without a request, its default Python."""
    found, python = images.find(image, request, str(cache / "images"))
    platforms = []
    for glibc in range(int(python.libc.split(".")[1]), 4, -1):
        names = [f"manylinux_2_{glibc}", *filter(None, [_OLD_MANYLINUX.get(glibc)])]
        platforms += [f"{name}_{python.machine}" for name in names]
    described = _described(python.path, python.version, python.flags, [*platforms, f"linux_{python.machine}"])
    return described.but(image=found, markers=described.markers | {"platform_machine": python.machine})


def _described(path: str, version: tuple[int, int, int], flags: str, platforms: list[str]) -> Interpreter:
    short, full = f"{version[0]}.{version[1]}", ".".join(map(str, version))
    markers = {key: str(value) for key, value in default_environment().items()}
    markers |= {"python_version": short, "python_full_version": full, "implementation_version": full}
    abi = f"cp{version[0]}{version[1]}{flags}"
    return Interpreter(path=path, version=version, abi=abi, platforms=platforms, markers=markers)
