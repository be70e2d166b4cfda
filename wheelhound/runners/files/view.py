"""A private picture of the file system, without certain files. The real ones are never moved or changed."""

import os
import shutil
import tempfile
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from wheelhound._core.home import Home, remove_tree
from wheelhound.runners.files.leftovers import Leftover, Places, Survey, downloads_among, looks_downloaded
from wheelhound.runners.files.run_times import Spans
from wheelhound.runners.files.walk import is_folder

_COPIED_BYTES = 1 << 20
_TEMP_PREFIX = "wheelhound-"


class View:
    """One build's own working directory, home folder and temporary folder. At first it is the real ones."""

    def __init__(self) -> None:
        self.root = ""  # the real /a/b is {root}/a/b
        self.temp = ""
        self._mapped: list[str] = []
        self._given: set[str] = set()  # all that it held before any run
        self._cleanup = ExitStack()

    def close(self) -> None:
        self._cleanup.close()

    def reset(self) -> None:
        """Remove what runs have made in it, apart from what they seem to have downloaded."""
        for top in filter(None, (self.root, self.temp)):
            for folder, folders, files in os.walk(top, topdown=False):
                made = [name for name in folders + files if f"{folder}/{name}" not in self._given]
                real = folder.removeprefix(top)
                start = next((each for each in self._mapped if Path(real or "/").is_relative_to(each)), "")
                kept = downloads_among(real.removeprefix(start), made)
                for path in (Path(folder, name) for name in made if name not in kept):
                    with suppress(OSError):  # a folder that holds a download
                        (os.rmdir if path.is_dir() and not path.is_symlink() else os.unlink)(path)

    def _note_contents(self, top: str) -> None:
        self._given |= {f"{folder}/{name}" for folder, inner, files in os.walk(top) for name in inner + files}

    def path(self, real: str) -> str:
        """Return where a run finds what lies at this absolute path. Any other text comes back as it is."""
        inside = any(real == folder or real.startswith(f"{folder}/") for folder in self._mapped)
        return self.root + real if inside and os.path.isdir(self.root + os.path.dirname(real)) else real

    def shows(self, leftover: Leftover) -> bool:
        """Tell whether a run would find the real file."""
        return os.path.realpath(self.path(leftover.path)) == os.path.realpath(leftover.path)

    def hide(
        self,
        hidden: Collection[Leftover],
        found: Survey,
        places: Places,
        home: Home,
        opened: Collection[str] = (),
    ) -> None:
        """Mirror the folders that hold these files, without them, and add the set-up's products.

        The `opened` folders are mirrored too. All else is a link to the real thing.
        """
        self.root = str(self._cleanup.enter_context(home.scratch()) / "view")
        self._mapped = [*places.nearby, *places.homes]
        # Code that resolves its own path must not find its way out, so the suite's small files are copies.
        is_changed = opened or places.products or any(leftover.is_nearby for leftover in hidden)
        copied = set(found.nearby_folders) if is_changed else set()
        holders = {
            *copied,
            *opened,
            *map(os.path.dirname, [*places.products, *(each.path for each in hidden)]),
        }
        mirrored = holders | {str(parent) for folder in holders for parent in Path(folder).parents}
        left_out = {leftover.path for leftover in hidden}
        kept = {leftover.path for leftover in found.leftovers}
        for folder in sorted(mirrored):
            os.makedirs(self.root + folder, exist_ok=True)
            with suppress(PermissionError, FileNotFoundError):
                for entry in os.scandir(folder):
                    if entry.path not in left_out and entry.path not in mirrored:
                        _show(entry, self.root + entry.path, copy=folder in copied and entry.path not in kept)
        for folder in sorted(mirrored - {*self._mapped}, reverse=True):
            if found.spans.made(folder):
                with suppress(OSError):  # it holds something else too
                    os.rmdir(self.root + folder)
        for place, product in sorted(places.products.items()):
            target = Path(self.root + place)
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.parent.resolve().is_relative_to(
                Path(self.root).resolve()
            ):  # or another product holds it
                if target.is_dir() and not target.is_symlink():
                    remove_tree(target)
                target.unlink(missing_ok=True)
                target.symlink_to(product)
        self._note_contents(self.root)

    def hide_temp(self, hidden: Collection[str], places: Places) -> None:
        """Make a temporary folder without these entries. Its path is short, since sockets are made in it."""
        self.temp = tempfile.mkdtemp(prefix=_TEMP_PREFIX, dir=places.temp)
        self._cleanup.callback(remove_tree, Path(self.temp))
        for entry in os.scandir(places.temp):
            if entry.name not in hidden and not entry.name.startswith(_TEMP_PREFIX):
                os.symlink(entry.path, f"{self.temp}/{entry.name}")
        self._note_contents(self.temp)


def _show(entry: os.DirEntry[str], target: str, copy: bool) -> None:
    is_log = entry.name.endswith(".log")  # what runs add to it is for the user to read
    with suppress(OSError):  # then a link is as good as the file
        if (
            copy
            and not is_log
            and entry.is_file(follow_symlinks=False)
            and entry.stat().st_size <= _COPIED_BYTES
        ):
            shutil.copy2(entry.path, target)
            return
    Path(target).unlink(missing_ok=True)
    os.symlink(entry.path, target)


def left_in_temp(places: Places, spans: Spans, keep_downloads: bool) -> set[str]:
    """Return the entries of the temporary folder that changed during runs. It is too busy to look any closer."""
    left = set()
    with suppress(OSError):
        for entry in os.scandir(places.temp):
            holds_the_suite = is_folder(entry) and Path(places.cwd).is_relative_to(entry.path)
            is_kept = holds_the_suite or (keep_downloads and looks_downloaded(entry.name))
            if not is_kept and not entry.name.startswith(_TEMP_PREFIX) and spans.writers(entry):
                left.add(entry.name)
    return left
