"""Assemble the venv for one run from the store's files, and learn what the run did to them."""

import base64
import configparser
import csv
import os
import posixpath
import shutil
import struct
from contextlib import suppress
from pathlib import Path

from installer.scripts import InvalidScript, Script
from installer.utils import parse_entrypoints

from wheelhound import kernels
from wheelhound._core.errors import NoBuild
from wheelhound._core.home import remove_tree
from wheelhound.wheels.interpreter import Interpreter
from wheelhound.wheels.store import STAMP, Damaged, Layer, Store, untouched
from wheelhound.wheels.wheel import Wheel

_HOOKS = {
    "_wheelhound.pth": "import _wheelhound.import_proof\n",
    "_wheelhound-0.dist-info/METADATA": "Metadata-Version: 2.1\nName: wheelhound-hooks\nVersion: 0\n",
    "_wheelhound-0.dist-info/entry_points.txt": "[pytest11]\nwheelhound = _wheelhound.pytest_plugin\n",
}


class Venv:
    def __init__(self, store: Store, python: Interpreter, root: Path, copy: bool) -> None:
        """With `copy`, the run gets its own files, and may write to them."""
        self._store, self._python, self.root, self._copy = store, python, root, copy
        self.site_packages = root / python.site_packages
        self._cache_tag = f"cpython-{python.short.replace('.', '')}"
        self._inodes: dict[str, int] = {}  # of each linked object
        self._uncompiled: dict[str, str] = {}  # where bytecode would appear: its source object

    def assemble(self, base: Layer, wheel: Wheel) -> None:
        """Make the folder hold exactly these files. Links that an earlier run left are kept if they are right."""
        placed = {self._destination(wheel, path): name for path, name in wheel.files.items()}
        files = base.files | placed
        held = self._store.inodes()
        for path, name in list(files.items()):
            if path.endswith(".py"):
                folder, _, file = path.rpartition("/")
                bytecode = f"{folder}/__pycache__/{file[:-3]}.{self._cache_tag}.pyc"
                if self._bytecode_name(name) in held:
                    files[bytecode] = self._bytecode_name(name)
                else:
                    self._uncompiled[bytecode] = name
        folders = {""}
        for folder in {path.rpartition("/")[0] for path in (*files, *base.links)}:
            while folder not in folders:
                folders.add(folder)
                folder = folder.rpartition("/")[0]
        if clash := folders & files.keys():
            raise NoBuild(f"the wheel has a file and a folder both named {min(clash)}")
        self.root.mkdir(exist_ok=True)
        self._prune("", files, folders, {} if self._copy else held)
        for folder in sorted(folders):
            os.mkdir(f"{self.root}/{folder}")
        for path, name in files.items():
            self._place(name, f"{self.root}/{path}")
        for path, target in base.links.items():
            if not os.path.lexists(self.root / path):
                os.symlink(target, self.root / path)
        self._write_record(wheel, placed, self._write_scripts(wheel))
        self._add_hooks()

    def _prune(self, folder: str, files: dict[str, str], folders: set[str], held: dict[str, int]) -> None:
        """Delete what does not belong, and strike what is already right from `files` and `folders`."""
        folders.discard(folder)
        for entry in list(os.scandir(f"{self.root}/{folder}")):
            path = f"{folder}/{entry.name}" if folder else entry.name
            if entry.is_dir(follow_symlinks=False):
                if path in folders and os.access(entry.path, os.R_OK | os.W_OK | os.X_OK):
                    self._prune(path, files, folders, held)
                else:
                    remove_tree(Path(entry.path))
            elif path in files and held.get(files[path]) == entry.inode():
                self._inodes[files.pop(path)] = entry.inode()
            else:
                os.unlink(entry.path)

    def _bytecode_name(self, source: str) -> str:
        return f"{source}.{self._cache_tag}.pyc"

    def _destination(self, wheel: Wheel, path: str) -> str:
        top, _, inner = path.partition("/")
        if not (top.endswith(".data") and inner):
            return f"{self._python.site_packages}/{path}"
        scheme, _, inner = inner.partition("/")
        folders = {
            "purelib": f"{self._python.site_packages}/",
            "platlib": f"{self._python.site_packages}/",
            "scripts": "bin/",
            "headers": f"include/site/{self._python.library}/{wheel.name}/",
            "data": "",
        }
        if scheme not in folders or not inner:
            raise NoBuild(f"the wheel's entry {path} is in no known .data folder")
        return folders[scheme] + inner

    def _place(self, name: str, target: str) -> None:
        source = self._store.path(name)
        try:
            status = os.stat(source)
            if not untouched(status, name):
                self._store.drop(name)
                raise FileNotFoundError
            if not self._copy:
                with suppress(OSError):  # no hard links here, or too many to this file
                    os.link(source, target)
                    self._inodes[name] = status.st_ino
                    return
            shutil.copy2(source, target)
        except FileNotFoundError:
            if not name.endswith(".pyc"):
                raise Damaged from None

    def _write(self, path: Path, data: bytes, mode: int = 0o644) -> None:
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)  # never write through a link
        path.write_bytes(data)
        path.chmod(mode)

    def _write_scripts(self, wheel: Wheel) -> list[str]:
        python, written = str(self.root / "bin/python"), []
        shebang = Script("x", "x", "x", "console").generate(python, "posix")[1].partition(b"\n# -*-")[0]
        for path, name in wheel.files.items():
            if path.partition("/")[2].startswith("scripts/") and path.partition("/")[0].endswith(".data"):
                data = Path(self._store.path(name)).read_bytes()
                if data.startswith(b"#!python"):
                    data = shebang + b"\n" + data.partition(b"\n")[2]
                written.append(self._destination(wheel, path))
                self._write(self.root / written[-1], data, 0o755)
        if entry_points := wheel.files.get(f"{wheel.dist_info}/entry_points.txt"):
            try:
                for entry in parse_entrypoints(self._store.text(entry_points)):
                    name, data = Script(*entry).generate(python, "posix")
                    if "/" in name:
                        raise NoBuild(f"the wheel is refused: its script {name!r} leaves its folder")
                    written.append(f"bin/{name}")
                    self._write(self.root / written[-1], data, 0o755)
            except (AssertionError, ValueError, InvalidScript, configparser.Error):
                raise NoBuild("the wheel's entry_points.txt is invalid") from None
        return written

    def _write_record(self, wheel: Wheel, placed: dict[str, str], scripts: list[str]) -> None:
        site = self._python.site_packages
        hashes = {
            path: "sha256=" + base64.urlsafe_b64encode(bytes.fromhex(name[:64])).decode().rstrip("=")
            for path, name in placed.items()
        }
        own = [f"{site}/{wheel.dist_info}/{name}" for name in ("INSTALLER", "RECORD")]
        self._write(self.root / own[0], b"wheelhound\n")
        (self.root / own[1]).unlink(missing_ok=True)
        with (self.root / own[1]).open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows(
                (
                    path[len(site) + 1 :] if path.startswith(site) else posixpath.relpath(path, site),
                    sha256,
                    "",
                )
                for path, sha256 in (hashes | dict.fromkeys(scripts + own, "")).items()
            )

    def _add_hooks(self) -> None:
        for path, text in _HOOKS.items():
            self._write(self.site_packages / path, text.encode())
        for file in Path(kernels.__file__).parent.glob("*.*"):
            self._write(self.site_packages / "_wheelhound" / file.name, file.read_bytes())

    def was_written_to(self) -> bool:
        """Whether this run, or one beside it, wrote into a shared file. Such files leave the store."""
        written = False
        for name, inode in self._inodes.items():
            try:
                status = os.stat(self._store.path(name))
            except FileNotFoundError:
                written = True
                continue
            if not untouched(status, name):
                self._store.drop(name)
            written |= status.st_ino != inode or not untouched(status, name)
        return written

    def keep_bytecode(self) -> None:
        """Store what the run compiled from unchanged sources, for every later build that has them."""
        for path, source in self._uncompiled.items():
            compiled = f"{self.root}/{path}"
            with suppress(OSError, struct.error):
                with open(compiled, "rb") as stream:
                    flags, stamp, size = struct.unpack("<4xIII", stream.read(16))
                if (flags, stamp, size) == (0, STAMP, os.stat(self._store.path(source)).st_size):
                    self._store.adopt(compiled, self._bytecode_name(source))
