"""Assemble a venv from the store's files for one run after another, and learn what each did to them."""

import os
import shutil
from collections import defaultdict
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from wheelhound._core.errors import NoBuild
from wheelhound._core.home import remove_tree
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.store import STAMP, Damaged, Layer, Store, untouched
from wheelhound.builds.wheel import Wheel
from wheelhound.runners.venvs.bytecode import Bytecode
from wheelhound.runners.venvs.layout import Layout

Listing = dict[str, str]  # one folder's entries: an object, or one of these two
_FOLDER, _OWN = "folder", "own"


def _by_folder(files: dict[str, str]) -> dict[str, Listing]:
    folders: dict[str, Listing] = defaultdict(dict)
    for path, name in files.items():
        folder, _, file = path.rpartition("/")
        folders[folder][file] = name
    for folder in list(folders):
        while folder:
            parent, _, child = folder.rpartition("/")
            if folders[parent].get(child) == _FOLDER:
                break
            if folders[parent].setdefault(child, _FOLDER) != _FOLDER:
                raise NoBuild(f"the wheel has a file and a folder both named {folder}")
            folder = parent
    return folders


def _seal(path: str) -> tuple[int, ...]:
    """Changes with the folder's mode, and when an entry is added, removed or renamed."""
    status = os.lstat(path)
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns


class Venv:
    """A folder that holds one build after another. Mending it is many times quicker than making a new one."""

    def __init__(self, store: Store, python: Interpreter, bytecode: Bytecode, root: Path) -> None:
        self._store, self._python, self._bytecode, self.root = store, python, bytecode, root
        self._layout: Layout | None = None
        # Folders of links only, as we left them.
        self._sealed: dict[str, tuple[Listing, tuple[int, ...]]] = {}
        self._inodes: dict[str, int] = {}  # of each linked object
        self._uncompiled: dict[str, str] = {}  # each source without bytecode: its object

    def assemble(self, base: Layer, wheel: Wheel, copy: bool) -> None:
        """Make the folder hold exactly these files, as if just installed. With `copy`, they may be written to."""
        if self._layout is None or self._layout.wheel is not wheel:
            try:
                self._layout = Layout(self._store, wheel, self._python, self.root)
            except FileNotFoundError:
                raise Damaged from None
        layout = self._layout
        files, self._uncompiled = base.files | layout.stored, {}
        bytecode = {path: self._bytecode.object_of(files[path]) for path in files if path.endswith(".py")}
        held = self._store.inodes({*files.values(), *bytecode.values()})
        self._store.renew(set(files.values()))
        for path, compiled in bytecode.items():
            if compiled in held:
                files[self._bytecode.path_of(path)] = compiled
            else:
                self._uncompiled[path] = files[path]
        written = layout.scripts | layout.records
        # A wheel's own data may take the place of a link, such as lib64.
        links = [link for link in base.links if link not in files and not layout.claims(link)]
        folders = _by_folder(files | dict.fromkeys([*links, *written], _OWN))
        replaced = {name for name, _ in self._inodes.items() - held.items()}
        sealed, self._sealed, self._inodes = {} if copy else self._sealed, {}, {}
        self.root.mkdir(exist_ok=True)
        for folder, listing in sorted(folders.items()):  # parents first
            place = f"{self.root}/{folder}".rstrip("/")
            if sealed.get(folder) == (listing, _seal(place)) and replaced.isdisjoint(listing.values()):
                self._sealed[folder] = sealed[folder]
                self._inodes |= {name: held[name] for name in listing.values() if name != _FOLDER}
            elif self._mend(place, listing, held, copy):
                # A time long past, so that even a change within this tick of the clock shows.
                os.utime(place, (STAMP, STAMP))
                self._sealed[folder] = listing, _seal(place)
        for path in links:
            os.symlink(base.links[path], self.root / path)
        for path, data in written.items():
            (self.root / path).write_bytes(data)
            (self.root / path).chmod(0o755 if path in layout.scripts else 0o644)

    def _mend(self, place: str, listing: Listing, held: dict[str, int], copy: bool) -> bool:
        """Delete what does not belong, and add what lacks. Tell whether all its files are now links."""
        lacking = dict(listing)
        os.chmod(place, 0o755)  # a test may have locked it
        for entry in list(os.scandir(place)):
            name = listing.get(entry.name, "")
            if entry.is_dir(follow_symlinks=False):
                if name == _FOLDER:
                    del lacking[entry.name]
                else:
                    remove_tree(Path(entry.path))
            elif not copy and held.get(name) == entry.inode():
                self._inodes[lacking.pop(entry.name)] = entry.inode()
            else:
                os.unlink(entry.path)
        all_linked = True
        for entry_name, name in lacking.items():
            if name == _FOLDER:
                os.mkdir(f"{place}/{entry_name}")
            else:
                all_linked &= name != _OWN and self._place(name, f"{place}/{entry_name}", copy)
        return all_linked

    def _place(self, name: str, target: str, copy: bool) -> bool:
        """Tell whether it became a link."""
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
                    return True
            shutil.copy2(source, target)
        except FileNotFoundError:
            if not name.endswith(".pyc"):
                raise Damaged from None
        return False

    def compiling(self) -> AbstractContextManager[None]:
        """Meanwhile, compile the wheel's own sources that lack bytecode, less its tests."""
        own = self._layout.stored if self._layout else {}
        paths = (path for path in self._uncompiled if path in own and "/tests/" not in path)
        return self._bytecode.compiling_beside(
            {self._uncompiled[path]: f"{self.root}/{path}" for path in paths}
        )

    def was_written_to(self) -> bool:
        """Tell whether this run, or one beside it, wrote into a shared file."""
        return not self._store.unchanged(self._inodes)

    def keep_bytecode(self) -> None:
        """Compile the sources that the last run had to compile, for every later run."""
        self._bytecode.compile(
            source
            for path, source in self._uncompiled.items()
            if os.access(f"{self.root}/{self._bytecode.path_of(path)}", os.F_OK)
        )
