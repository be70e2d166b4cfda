"""Assemble a venv from the store's files for one run after another, and learn what each did to them."""

import os
import shutil
import struct
from contextlib import suppress
from pathlib import Path

from wheelhound._core.errors import NoBuild
from wheelhound._core.home import remove_tree
from wheelhound.runners.layout import Layout
from wheelhound.wheels.interpreter import Interpreter
from wheelhound.wheels.store import STAMP, Damaged, Layer, Store, untouched
from wheelhound.wheels.wheel import Wheel


class Venv:
    """Mending one for the next build is ten times quicker than making and removing one."""

    def __init__(self, store: Store, python: Interpreter, root: Path) -> None:
        self._store, self._python, self.root = store, python, root
        self._suffix = f".cpython-{python.short.replace('.', '')}.pyc"
        self._layout: Layout | None = None
        self._inodes: dict[str, int] = {}  # of each linked object
        self._uncompiled: dict[str, str] = {}  # each source without bytecode: its object

    def assemble(self, base: Layer, wheel: Wheel, copy: bool) -> None:
        """Make the folder hold exactly these files. With `copy`, the run gets its own, and may write to them."""
        if self._layout is None or self._layout.wheel is not wheel:
            self._layout = Layout(self._store, wheel, self._python, self.root)
        files, held = base.files | self._layout.stored, self._store.inodes()
        self._inodes, self._uncompiled = {}, {}
        for path in [path for path in files if path.endswith(".py")]:
            if files[path] + self._suffix in held:
                files[self._bytecode_path(path)] = files[path] + self._suffix
            else:
                self._uncompiled[path] = files[path]
        folders = {""}
        for folder in {path.rpartition("/")[0] for path in (*files, *base.links)}:
            while folder not in folders:
                folders.add(folder)
                folder = folder.rpartition("/")[0]
        if clash := folders & files.keys():
            raise NoBuild(f"the wheel has a file and a folder both named {min(clash)}")
        self.root.mkdir(exist_ok=True)
        self._prune("", files, folders, {} if copy else held)
        for folder in sorted(folders):
            os.mkdir(f"{self.root}/{folder}")
        for path, name in files.items():
            self._place(name, f"{self.root}/{path}", copy)
        for path, target in base.links.items():
            if not os.path.lexists(self.root / path):
                os.symlink(target, self.root / path)
        for written, mode in ((self._layout.scripts, 0o755), (self._layout.records, 0o644)):
            for path, data in written.items():
                (self.root / path).unlink(missing_ok=True)  # never write through a link
                (self.root / path).write_bytes(data)
                (self.root / path).chmod(mode)

    def _bytecode_path(self, source: str) -> str:
        folder, _, file = source.rpartition("/")
        return f"{folder}/__pycache__/{file[:-3]}{self._suffix}"

    def _prune(self, folder: str, files: dict[str, str], folders: set[str], held: dict[str, int]) -> None:
        """Delete what does not belong, and strike what is already right from `files` and `folders`."""
        folders.discard(folder)
        prefix = f"{folder}/" if folder else ""
        for entry in list(os.scandir(f"{self.root}/{folder}")):
            path = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                if path in folders and os.access(entry.path, os.R_OK | os.W_OK | os.X_OK):
                    self._prune(path, files, folders, held)
                else:
                    remove_tree(Path(entry.path))
            elif path in files and held.get(files[path]) == entry.inode():
                self._inodes[files.pop(path)] = entry.inode()
            else:
                os.unlink(entry.path)

    def _place(self, name: str, target: str, copy: bool) -> None:
        source = self._store.path(name)
        try:
            status = os.stat(source)
            if not untouched(status, name):
                self._store.drop(name)
                raise FileNotFoundError
            if not copy:
                with suppress(OSError):  # no hard links here, or too many to this file
                    os.link(source, target)
                    self._inodes[name] = status.st_ino
                    return
            shutil.copy2(source, target)
        except FileNotFoundError:
            if not name.endswith(".pyc"):
                raise Damaged from None

    def uncompiled(self) -> list[str]:
        """The wheel's own sources that have no bytecode yet, less its tests."""
        own = self._layout.stored if self._layout else {}
        return [f"{self.root}/{path}" for path in self._uncompiled if path in own and "/tests/" not in path]

    def was_written_to(self) -> bool:
        """Whether this run, or one beside it, wrote into a shared file."""
        return not self._store.unchanged(self._inodes)

    def keep_bytecode(self) -> None:
        """Store what was compiled from unchanged sources, for every later build that has them."""
        for path, source in self._uncompiled.items():
            compiled = f"{self.root}/{self._bytecode_path(path)}"
            if os.access(compiled, os.R_OK):
                with suppress(OSError, struct.error):
                    with open(compiled, "rb", buffering=0) as stream:
                        flags, stamp, size = struct.unpack("<4xIII", stream.read(16))
                    if (flags, stamp, size) == (0, STAMP, os.stat(self._store.path(source)).st_size):
                        self._store.adopt(compiled, source + self._suffix)
