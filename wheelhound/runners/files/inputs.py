"""The files that a suite is given, so that a changed test never reuses old outcomes."""

import hashlib
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from wheelhound._core.text import digest
from wheelhound.runners.files.leftovers import MOST_NEARBY, may_be_left
from wheelhound.runners.files.run_times import Spans
from wheelhound.runners.files.walk import FOREIGN_MARKS, is_folder, walk

_HASHED_BYTES = 1 << 20
_CODE = (".py", ".sh", ".toml", ".ini", ".cfg")
_NEVER_READ = (".log", ".pyc", ".swp", "nohup.out")
_MARKS = FOREIGN_MARKS | {"CACHEDIR.TAG"}


def listing(named: Sequence[str], folders: Sequence[str], spans: Spans) -> tuple[list[str], list[str]]:
    """Return the user's files and the runs' leftovers, among those `named`, beside a named script, and in `folders`."""
    given, left = dict.fromkeys(filter(os.path.isfile, named)), []
    for script in [Path(path) for path in given if path.endswith(".py")]:
        given |= dict.fromkeys(map(str, sorted(script.parent.glob("*.py"))))

    def enters(folder: os.DirEntry[str]) -> bool:
        return not (folder.is_symlink() and spans.writers(folder))

    for _, entries in walk(folders, MOST_NEARBY, enters, marks=_MARKS):
        for entry in entries:
            if is_folder(entry) or entry.name.endswith(_NEVER_READ) or not os.path.isfile(entry):
                continue
            if may_be_left(entry.name) and not entry.name.endswith(_CODE) and spans.writers(entry):
                given.pop(entry.path, None)
                left.append(entry.path)
            else:
                given[entry.path] = None
    return list(given), left


def _stamp(path: str) -> str:
    """Changes with any write, even one that puts the modification time back."""
    with suppress(OSError):
        status = os.stat(path)
        return f"{status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
    return ""


def _mark(path: str) -> str:
    with suppress(OSError):
        if os.path.getsize(path) <= _HASHED_BYTES:
            return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:16]
    return _stamp(path)


def _is_our_output(path: str) -> bool:
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return True
    return False


class Inputs:
    """A suite's files as the user left them."""

    def __init__(self, given: Collection[str], left: Collection[str], earlier: dict[str, str]) -> None:
        """A file that runs have since written over counts as it was in the `earlier` marks."""
        self._stamps = {path: _stamp(path) for path in given if path.endswith(_CODE)}
        self.marks = {path: _mark(path) for path in given if not _is_our_output(path)}
        self.marks |= {path: earlier[path] for path in left if path in earlier}
        self._digest = digest(self.marks)

    def digest(self) -> str:
        """Return a digest of them all. Code that has been edited since counts as it is now."""
        edited = {path: _mark(path) for path, stamp in self._stamps.items() if _stamp(path) != stamp}
        return digest(self.marks | edited) if edited else self._digest


def content_of_folder(project: Path) -> str:
    """Return a digest of a local project's sources, without what building it leaves there."""

    def enters(folder: os.DirEntry[str]) -> bool:
        is_output = folder.name in ("build", "dist") and Path(folder).parent == project
        return not (is_output or folder.name == "__pycache__" or folder.name.endswith(".egg-info"))

    entries = (
        entry for _, found in walk([str(project)], 10 * MOST_NEARBY, enters, marks=_MARKS) for entry in found
    )
    return digest(
        {e.path: _mark(e.path) for e in entries if not e.name.endswith(_NEVER_READ) and os.path.isfile(e)}
    )
