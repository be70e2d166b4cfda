"""The folders that hold all state and caches."""

import os
import shutil
import sqlite3
import stat
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from wheelhound._core.errors import MachineError, UsageError

JOURNAL_VERSION = 1
CACHE_VERSION = 1
OUTPUT_MARK = ".wheelhound"


def unreadable(journal: Path, reason: str) -> MachineError:
    """Return the error for a journal that cannot be used."""
    return MachineError(
        f"Cannot use the journal {journal}: {reason}. If the disk is full, free some space. If the file is "
        "damaged, restore it from a backup, or move it aside with its -wal and -shm files: the cache and the "
        "filed issues stay, and `watch` starts from a new baseline."
    )


class Home:
    """The state and cache folders, made if need be. One that a newer release wrote is refused."""

    def __init__(self, root: Path | None = None, has_journal: bool = True) -> None:
        """A cluster's worker has no journal, and must not open one that another host may be writing."""
        chosen = root or os.environ.get("WHEELHOUND_HOME")
        self.state = Path(chosen).absolute() if chosen else platformdirs.user_data_path("wheelhound")
        self.cache = self.state / "cache" if chosen else platformdirs.user_cache_path("wheelhound")
        self.journal = self.state / "journal.sqlite"
        self.logs = self.state / "logs"
        self._work = self.cache / "work"
        self._refuse_newer(has_journal)
        for folder in (self.logs, self._work, self.cache / "locks"):
            folder.mkdir(parents=True, exist_ok=True)
        (self.cache / f"format-{CACHE_VERSION}").touch()

    def _refuse_newer(self, has_journal: bool) -> None:
        newer = any(int(mark.name[7:]) > CACHE_VERSION for mark in self.cache.glob("format-[0-9]*"))
        if has_journal and self.journal.exists():
            try:
                with closing(sqlite3.connect(self.journal, timeout=60)) as database:
                    newer |= database.execute("PRAGMA user_version").fetchone()[0] > JOURNAL_VERSION
            except sqlite3.Error as error:
                raise unreadable(self.journal, str(error)) from None
        if newer:
            raise UsageError(
                f"{self.state} was written by a newer Wheelhound, and is left untouched. "
                "Upgrade, or set WHEELHOUND_HOME to another folder."
            )

    def lock(self, name: str) -> FileLock:
        """An operating-system lock, so a killed process never leaves it held."""
        return FileLock(self.cache / "locks" / name)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder on the cache's file system. If its owner is killed, `sweep` removes it."""
        with self.lock("work"):
            folder = Path(tempfile.mkdtemp(dir=self._work, prefix="w"))
            owner = FileLock(folder / "owner", thread_local=False)
            owner.acquire()
        try:
            yield folder
        finally:
            for child in folder.iterdir():
                if child.is_dir():
                    remove_tree(child)
            with self.lock("work"):
                owner.release()
                remove_tree(folder)

    def sweep(self) -> list[Path]:
        """Remove the scratch folders of dead processes, and return those of living ones."""
        living = []
        with self.lock("work"):
            for folder in self._work.iterdir():
                try:
                    with FileLock(folder / "owner", timeout=0):
                        remove_tree(folder)
                except Timeout:
                    living.append(folder)
        return living


def remove_tree(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # a test left a read-only folder
        with suppress(OSError):
            folder.chmod(stat.S_IRWXU)
        for parent, children, _ in os.walk(folder):
            for child in (Path(parent, name) for name in children):
                with suppress(OSError):
                    if not child.is_symlink():
                        child.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


def empty_folder(folder: Path) -> None:
    """Delete the files under a folder, or make it. Removing a folder would wait for the disk."""
    try:
        for child in folder.iterdir():
            if child.is_dir() and not child.is_symlink():
                empty_folder(child)
            else:
                child.unlink()
    except OSError:
        remove_tree(folder)
        folder.mkdir()


def mark_as_output(folder: Path) -> None:
    """Keep a folder that we write from being taken for a test's input."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / OUTPUT_MARK).touch()


def write_whole(path: Path, text: str) -> None:
    """Readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
