"""Where pip would put each file of a wheel, and the files that it would write besides."""

import base64
import configparser
import csv
import io
import posixpath
import re
from functools import lru_cache
from pathlib import Path

from installer.scripts import InvalidScript, Script
from installer.utils import parse_entrypoints

from wheelhound._core.errors import NoBuild
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.store import Store
from wheelhound.builds.wheel import Wheel

_ENTRY_POINTS = re.compile(r"[^/]+\.dist-info/entry_points\.txt")


@lru_cache(maxsize=1 << 15)  # most files are the same in the next build
def _row(site: str, path: str, name: str) -> str:
    """RECORD's line for a file, with the hash from its object's name if it has one."""
    sha256 = base64.urlsafe_b64encode(bytes.fromhex(name[:64])).decode().rstrip("=")
    line = io.StringIO()
    inner = path.removeprefix(f"{site}/")
    csv.writer(line).writerow(
        [posixpath.relpath(path, site) if inner == path else inner, name and f"sha256={sha256}", ""]
    )
    return line.getvalue()


class Layout:
    """Paths are relative to the venv at `root`."""

    def __init__(self, store: Store, wheel: Wheel, python: Interpreter, root: Path) -> None:
        self.wheel, self._store, self._python, self._site = wheel, store, python, python.site_packages
        self.stored = {self._destination(path): name for path, name in wheel.files.items()}
        self.scripts = self._scripts(str(root / "bin/python"))
        self._outside = [path for path in (*self.stored, *self.scripts) if not path.startswith(self._site)]
        installer, record = (f"{self._site}/{wheel.dist_info}/{name}" for name in ("INSTALLER", "RECORD"))
        self.records: dict[str, bytes] = {}
        if wheel.name:
            self.records = {
                installer: b"wheelhound\n",
                record: self._record([*self.scripts, installer, record]),
            }

    def claims(self, path: str) -> bool:
        """Whether the wheel has a file or a folder there, outside site-packages."""
        return any(own == path or own.startswith(f"{path}/") for own in self._outside)

    def _destination(self, path: str) -> str:
        top, _, inner = path.partition("/")
        if not (top.endswith(".data") and inner):
            return f"{self._site}/{path}"
        scheme, _, inner = inner.partition("/")
        folders = {
            "purelib": f"{self._site}/",
            "platlib": f"{self._site}/",
            "scripts": "bin/",
            "headers": f"include/site/{self._python.library}/{self.wheel.name}/",
            "data": "",
        }
        if scheme not in folders or not inner:
            raise NoBuild(f"the wheel's entry {path} is in no known .data folder")
        return folders[scheme] + inner

    def _scripts(self, python: str) -> dict[str, bytes]:
        wheel, scripts = self.wheel, {}
        shebang = Script("x", "x", "x", "console").generate(python, "posix")[1].partition(b"\n# -*-")[0]
        for path, name in wheel.files.items():
            if ".data/scripts/" in path and "/" not in path.partition(".data/scripts/")[0]:
                data = Path(self._store.path(name)).read_bytes()
                if data.startswith(b"#!python"):
                    data = shebang + b"\n" + data.partition(b"\n")[2]
                scripts[self._destination(path)] = data
        # A wheel that was built here may hold its siblings too.
        for entry_points in (name for path, name in wheel.files.items() if _ENTRY_POINTS.fullmatch(path)):
            try:
                for entry in parse_entrypoints(self._store.text(entry_points)):
                    name, data = Script(*entry).generate(python, "posix")
                    if "/" in name:
                        raise NoBuild(f"the wheel is refused: its script {name!r} leaves its folder")
                    scripts[f"bin/{name}"] = data
            except (AssertionError, ValueError, InvalidScript, configparser.Error):
                raise NoBuild("the wheel's entry_points.txt is invalid") from None
        return scripts

    def _record(self, unhashed: list[str]) -> bytes:
        names = self.stored | dict.fromkeys(unhashed, "")
        return "".join([_row(self._site, path, name) for path, name in names.items()]).encode()
