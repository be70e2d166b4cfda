"""Files addressed by content, and the layers (a wheel, a set of dependencies) that list them."""

import hashlib
import os
import stat
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from wheelhound._core.home import Home
from wheelhound._core.model import Record
from wheelhound.builds import writeback
from wheelhound.builds.archive import crc32

# A file enters the store with this time. A write through any hard link changes it.
STAMP = 1_000_000_000
# A renewed time ends in these nanoseconds, so that a write still shows.
_RENEWED, _PER_MILLISECOND = 271_828, 10**6


class Layer(Record):
    """A tree of stored files."""

    files: dict[str, str] = {}  # path: object
    links: dict[str, str] = {}  # path: the symbolic link's target


L = TypeVar("L", bound=Layer)


@dataclass(frozen=True)
class Usage:
    bytes: int
    layers: int


class Damaged(Exception):
    """A stored file was changed or removed. It has been dropped, so fetching again mends it."""


def object_name(sha256: str, crc: int, executable: bool) -> str:
    """With the CRC in the name, a stale RECORD cannot pass one file off as another that we hold."""
    return f"{sha256}-{crc:08x}{'x' if executable else ''}"


def untouched(status: os.stat_result, name: str) -> bool:
    """Tell whether an object has the time and the mode that we gave it."""
    mode = 0o755 if name.endswith("x") else 0o644
    is_our_time = status.st_mtime_ns == STAMP * 10**9 or status.st_mtime_ns % _PER_MILLISECOND == _RENEWED
    return is_our_time and status.st_mode & 0o777 == mode


def _pieces(path: str | Path) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as stream:
        while piece := stream.read(1 << 20):
            yield piece


class Store:
    """The cache's files. Several processes may use it at once."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._objects, self._layers = str(home.cache / "objects"), home.cache / "layers"
        for folder in (Path(self._objects), self._layers):
            folder.mkdir(exist_ok=True)
        self._verified: set[str] = set()
        self._in_every_venv: set[str] | None = None
        self._known_sizes: dict[str, int] = {}  # an object's size never changes
        self.has_grown = True  # by this process, since `evict` last found it within its cap

    def path(self, name: str) -> str:
        return f"{self._objects}/{name}"

    def inodes(self, names: Iterable[str]) -> dict[str, int]:
        """Return the inodes of those objects that are there."""
        return {name: status.st_ino for name, status in self._statuses(names)}

    def _statuses(self, names: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
        """Ask for each by name: a listing would take longer as the cache grows."""
        folder = os.open(self._objects, os.O_RDONLY)
        try:
            for name in names:
                with suppress(FileNotFoundError):
                    yield name, os.stat(name, dir_fd=folder)
        finally:
            os.close(folder)

    def has(self, name: str) -> bool:
        """Tell whether the object is there and sound. Its content is hashed once per process."""
        try:
            sound = untouched(os.stat(self.path(name)), name)
            if sound and name not in self._verified:
                digest = hashlib.sha256()
                for piece in _pieces(self.path(name)):
                    digest.update(piece)
                sound = name.startswith(digest.hexdigest())
        except FileNotFoundError:
            return False
        if sound:
            self._verified.add(name)
        else:
            self.drop(name)
        return sound

    def unchanged(self, inodes: dict[str, int]) -> bool:
        """Tell whether each object is still this inode, and untouched. Those that were touched are dropped."""
        sound = {}
        for name, status in self._statuses(inodes):
            if untouched(status, name):
                sound[name] = status.st_ino
            else:
                self.drop(name)
        return sound == inodes

    def renew(self, names: set[str]) -> None:
        """Give a venv's objects the time of a fresh install, so that `make` and JIT caches see them as new.

        Those that every venv so far has had keep the time of the first: nothing made from them has gone stale.
        """
        shared = set[str]() if self._in_every_venv is None else self._in_every_venv & names
        self._in_every_venv = names if self._in_every_venv is None else shared
        now = (time.time_ns() // _PER_MILLISECOND - 1) * _PER_MILLISECOND + _RENEWED
        clock = self.home.cache / "locks" / "clock"
        clock.open("ab").close()
        os.utime(clock, ns=(now, now))
        if clock.stat().st_mtime_ns % _PER_MILLISECOND != _RENEWED:
            return  # this file system's times are too coarse to show a write afterwards
        folder = os.open(self._objects, os.O_RDONLY)
        try:
            for name in names - shared:
                with suppress(FileNotFoundError):
                    if untouched(os.stat(name, dir_fd=folder), name):
                        os.utime(name, ns=(now, now), dir_fd=folder)
        finally:
            os.close(folder)

    def drop(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path(name))

    def add(self, pieces: Iterable[bytes], scratch: Path, executable: bool, crc: int) -> str:
        """Store a file and return its name, which starts with its SHA-256."""
        draft, digest = f"{scratch}/{threading.get_ident()}", hashlib.sha256()
        with suppress(FileNotFoundError):  # this thread's last file
            os.unlink(draft)
        with open(draft, "xb") as stream:
            for piece in pieces:
                digest.update(piece)
                stream.write(piece)
        name = object_name(digest.hexdigest(), crc, executable)
        self._take(draft, name)
        return name

    def _take(self, draft: str, name: str) -> None:
        if self.adopt(draft, name) or (not self.has(name) and self.adopt(draft, name)):
            self._verified.add(name)

    def adopt(self, draft: str, name: str) -> bool:
        """Link a file in, unless that name is taken: a run may be using the one that is there."""
        os.chmod(draft, 0o755 if name.endswith("x") else 0o644)
        os.utime(draft, (STAMP, STAMP))
        try:
            os.link(draft, self.path(name))
        except FileExistsError:
            return False
        except OSError:  # this file system has no hard links
            os.replace(draft, self.path(name))
        self.has_grown = True
        return True

    def adopt_tree(self, root: Path) -> Layer:
        """Store a folder's files as they lie. Nothing else may have a link to them."""
        layer = Layer()
        for parent, folders, files in os.walk(root):
            folders[:] = [name for name in folders if name != "__pycache__"]
            for path in (f"{parent}/{name}" for name in folders + files):
                relative, mode = path[len(str(root)) + 1 :], os.lstat(path).st_mode
                if stat.S_ISLNK(mode):
                    layer.links[relative] = os.readlink(path)
                elif stat.S_ISREG(mode):
                    digest, crc = hashlib.sha256(), 0
                    for piece in _pieces(path):
                        digest.update(piece)
                        crc = crc32(piece, crc)
                    layer.files[relative] = object_name(digest.hexdigest(), crc, bool(mode & 0o100))
                    self._take(path, layer.files[relative])
        return layer

    def content(self, name: str) -> bytes:
        return Path(self.path(name)).read_bytes()

    def text(self, name: str) -> str:
        return Path(self.path(name)).read_text(encoding="utf-8", errors="replace")

    def load(self, key: str, kind: type[L]) -> L | None:
        path = self._layers / f"{key}.json"
        try:
            layer = kind.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        return layer if self.touch(key) else None

    def knows(self, key: str) -> bool:
        return (self._layers / f"{key}.json").exists()

    def touch(self, key: str) -> bool:
        """Mark a layer as just used, if it is still there."""
        try:
            os.utime(self._layers / f"{key}.json")
        except FileNotFoundError:
            return False
        return True

    def complete(self, layer: Layer) -> bool:
        return all([self.has(name) for name in layer.files.values()])  # noqa: C419  (drop every bad one)

    def save(self, key: str, layer: Layer, scratch: Path) -> None:
        (scratch / "layer").write_text(layer.model_dump_json(), encoding="utf-8")
        (scratch / "layer").replace(self._layers / f"{key}.json")

    @contextmanager
    def using(self, *keys: str) -> Iterator[Path]:
        """A scratch folder. While it lasts, these layers are safe from eviction."""
        with self.home.scratch() as scratch, self.pinned(scratch, *keys):
            yield scratch

    @contextmanager
    def pinned(self, scratch: Path, *keys: str) -> Iterator[None]:
        """The same, for a scratch folder that the caller has."""
        marks = [scratch / f"{key}.using" for key in keys]
        with self.home.lock("evict"):
            for mark in marks:
                mark.touch()
        try:
            yield
        finally:
            for mark in marks:
                mark.unlink()

    def write_back(self, layer: Layer) -> None:
        """Send the layer's large files to the disk now, gently."""
        names = set(layer.files.values())
        known = self._known_sizes
        sizes = {name: known[name] for name in names if name in known}
        sizes |= {name: status.st_size for name, status in self._statuses(names - sizes.keys())}
        for name, size in sizes.items():
            if size > writeback.PIECE:
                writeback.pace(self.path(name))

    def usage(self) -> Usage:
        return Usage(sum(self._sizes().values()), len(list(self._layers.glob("*.json"))))

    def _sizes(self) -> dict[str, int]:
        known = self._known_sizes
        sizes = {name: known.get(name, 0) for name in os.listdir(self._objects)}
        unknown = [name for name, size in sizes.items() if not size]
        self._known_sizes = sizes | {name: status.st_size for name, status in self._statuses(unknown)}
        return self._known_sizes

    def evict(self, cap: int) -> None:
        """Drop the least recently used layers that are not in use, until the files fit in `cap` bytes."""
        self.has_grown = False  # before the listing, since another thread may add a file meanwhile
        if sum(self._sizes().values()) <= cap:
            return
        self.has_grown = True  # what is in use now may be free the next time
        with self.home.lock("evict"):
            in_use: set[str] = set()
            for scratch in self.home.sweep():
                with suppress(FileNotFoundError):
                    in_use.update(mark.stem for mark in scratch.glob("*.using"))
            sizes = self._sizes()
            # Bytecode is named after its source, and goes with it.
            family: dict[str, list[str]] = {}
            for name in sizes:
                family.setdefault(name.partition(".")[0], []).append(name)
            layers = sorted(self._layers.glob("*.json"), key=lambda path: path.stat().st_mtime_ns)
            users = Counter(name for path in layers for name in self._listed(path))
            total = sum(sizes.values())

            def release(names: Iterable[str]) -> int:
                doomed = [member for name in names if not users[name] for member in family.pop(name, ())]
                for member in doomed:
                    self.drop(member)
                return sum(sizes[member] for member in doomed)

            # A layer in use but not yet saved is being fetched, and may count on any file.
            if not all(map(self.knows, in_use)):
                return
            total -= release(list(family))
            for path in layers:
                if total > cap and path.stem not in in_use:
                    names = self._listed(path)
                    path.unlink()
                    users.subtract(names)
                    total -= release(names)

    @staticmethod
    def _listed(path: Path) -> set[str]:
        try:
            return set(Layer.model_validate_json(path.read_bytes()).files.values())
        except ValidationError:
            return set()
