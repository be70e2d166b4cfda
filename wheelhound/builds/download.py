"""Bring a wheel into the store, fetching only the files that the store lacks."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from wheelhound._core.errors import NoBuild
from wheelhound._core.retry import Transient
from wheelhound.builds.archive import MAX_UNPACKED_BYTES, Archive, Member, spans
from wheelhound.builds.store import Store, object_name
from wheelhound.builds.transport import (
    Corrupt,
    LocalFile,
    NeedsWhole,
    RemoteFile,
    Source,
    fetched,
    local_path,
)
from wheelhound.builds.wheel import Outline, Wheel, describe

_CONNECTIONS = 4


def _listed(archive: Archive, hashes: dict[str, str]) -> dict[str, str]:
    """Return the object that each file should be, by the wheel's own word. Each venv gets a RECORD of its own."""
    return {
        name: object_name(hashes.get(name, ""), member.crc, member.executable)
        for name, member in archive.members.items()
        if name != f"{archive.dist_info}/RECORD"
    }


class Download:
    """One wheel. `watch(done, total)` sees the bytes arrive, and may raise to abandon it."""

    def __init__(self, store: Store, url: str, sha256: str | None, watch: Callable[[int, int], None]) -> None:
        self._store, self._url, self._sha256, self._watch = store, url, sha256, watch
        self._lock = threading.Lock()
        self._failed = False
        self.bytes = self.size = self._expected = 0

    def fetch(self, scratch: Path, known: Wheel | None, whole: bool) -> Wheel:
        """Return the stored wheel: `known`, if the server still has the same file. `whole` checks the index's hash."""

        def attempt() -> Wheel:
            try:
                return self._attempt(scratch, known, whole)
            except NeedsWhole:
                return self._attempt(scratch, known, True)

        return fetched(attempt, self._url)

    def outline(self) -> Outline | None:
        """Read the outline with a few small requests. Return None if the server sends only whole files."""

        def attempt() -> Outline | None:
            origin = self._origin()
            self.size = origin.size
            with suppress(NeedsWhole):
                if origin.has_ranges:
                    archive = Archive(origin)
                    return describe(
                        archive, self._url, _listed(archive, archive.recorded_hashes()), archive.text
                    )
            return None

        return fetched(attempt, self._url)

    def _origin(self) -> LocalFile | RemoteFile:
        path = local_path(self._url)
        return LocalFile(path) if path else RemoteFile(self._url, self._count)

    def _count(self, size: int) -> None:
        with self._lock:
            self.bytes += size
        if self._failed:
            raise Transient("abandoned")
        self._watch(self.bytes, max(self._expected, self.bytes + 1))

    def _attempt(self, scratch: Path, known: Wheel | None, whole: bool) -> Wheel:
        self._failed = False
        origin = self._origin()
        if known and origin.version and known.served_as == origin.version:
            return known
        source: Source = origin
        whole = whole or not origin.has_ranges
        if whole:
            source = self._whole(origin, scratch)
        archive = Archive(source)
        hashes = archive.recorded_hashes()
        if not hashes and not whole and isinstance(origin, RemoteFile):
            archive, whole = Archive(self._whole(origin, scratch)), True
        files = self._unpack(archive, hashes, scratch, whole)
        outline = describe(archive, self._url, files, lambda path: self._store.text(files[path]))
        return Wheel(**dict(outline), served_as=origin.version, whole_checked=whole, verbatim=True)

    def _whole(self, origin: LocalFile | RemoteFile, scratch: Path) -> LocalFile:
        copy, digest = scratch / "whole.whl", hashlib.sha256()
        self._expected = self.bytes + origin.size
        with copy.open("wb") as stream:
            for chunk in origin.whole() if isinstance(origin, RemoteFile) else origin.read(0, origin.size):
                digest.update(chunk)
                stream.write(chunk)
                if stream.tell() > MAX_UNPACKED_BYTES:
                    raise NoBuild(f"the wheel is over the limit of {MAX_UNPACKED_BYTES >> 30} GB")
        if self._sha256 and digest.hexdigest() != self._sha256.lower():
            raise Corrupt("the wheel's SHA-256 is not the one that the index lists")
        return LocalFile(copy)

    def _unpack(
        self, archive: Archive, hashes: dict[str, str], scratch: Path, is_whole: bool
    ) -> dict[str, str]:
        files, lacking = {}, []
        for name, expected in _listed(archive, hashes).items():
            if name in hashes and self._store.has(expected):
                files[name] = expected
            else:
                lacking.append(archive.members[name])
        requests = spans(lacking)
        self._expected = self.bytes + sum(span[-1].stop - span[0].start for span in requests)
        errors: list[BaseException] = []

        def store(member: Member, pieces: Iterator[bytes]) -> str:
            stored = self._store.add(pieces, scratch, member.executable, member.crc)
            # pip installs a wheel whose RECORD is wrong. Whole, it can be held to the index's hash instead.
            if not (is_whole or stored.startswith(hashes.get(member.name, ""))):
                raise NeedsWhole
            return stored

        def unpack(span: list[Member]) -> None:
            try:
                if not self._failed:
                    files.update({m.name: store(m, pieces) for m, pieces in archive.unpack(span)})
            except BaseException as error:
                errors.append(error)
                self._failed = True

        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            try:
                list(pool.map(unpack, requests))
            except BaseException:
                self._failed = True
                raise
        if errors:
            raise Transient("the wheel vanished midway") if isinstance(errors[0], NoBuild) else errors[0]
        return dict(sorted(files.items()))
