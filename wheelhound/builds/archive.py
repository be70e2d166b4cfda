"""Read a wheel's directory and chosen members, without reading the rest."""

import base64
import csv
import io
import struct
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from wheelhound._core.errors import NoBuild
from wheelhound.builds.transport import Corrupt, Source

try:
    from isal import isal_zlib as zlib
except ImportError:  # isal has no build for this processor
    import zlib  # type: ignore[no-redef]

MAX_FILES = 200_000
MAX_UNPACKED_BYTES = 32 << 30
_MAX_LISTING_BYTES = 64 << 20
# Paddle's directory and RECORD together take 0.6 MB at the end of the wheel.
_TAIL_BYTES = 768 << 10
# One request costs about as long as 2 MB takes to arrive; bytes count too, so bridge much less.
_BRIDGED_BYTES = 256 << 10
_SPAN_BYTES = 16 << 20
_PIECE = 1 << 20
crc32 = zlib.crc32


@dataclass(frozen=True)
class Member:
    name: str
    start: int
    stop: int  # where the next member starts
    packed: int
    size: int
    crc: int
    deflated: bool
    executable: bool


class _Seekable(io.RawIOBase):
    """A source as a file for `zipfile`, with its end read once."""

    def __init__(self, source: Source) -> None:
        self._source, self._at = source, 0
        self._tail_start = max(source.size - _TAIL_BYTES, 0)
        self._tail = b"".join(source.read(self._tail_start, source.size))

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        target = offset + (0, self._at, self._source.size)[whence]
        if target < 0:
            raise zipfile.BadZipFile("an offset points before the start")
        self._at = target
        return target

    def read(self, size: int | None = -1) -> bytes:
        stop = self._source.size if size is None or size < 0 else min(self._at + size, self._source.size)
        if stop - self._at > _MAX_LISTING_BYTES:
            raise NoBuild(f"the wheel's directory is over the limit of {_MAX_LISTING_BYTES >> 20} MB")
        data = b"".join(self.chunks(self._at, stop))
        self._at += len(data)
        return data

    def chunks(self, start: int, stop: int) -> Iterator[bytes]:
        if start < min(stop, self._tail_start):
            yield from self._source.read(start, min(stop, self._tail_start))
        if stop > self._tail_start:
            yield self._tail[max(start - self._tail_start, 0) : stop - self._tail_start]


class _Cursor:
    def __init__(self, chunks: Iterator[bytes], at: int) -> None:
        self._chunks, self._held, self.at = chunks, memoryview(b""), at

    def take(self, size: int) -> Iterator[memoryview]:
        while size > 0:
            if not self._held:
                self._held = memoryview(next(self._chunks, b""))
            if not self._held:
                raise Corrupt("the wheel ends too early")
            piece, self._held = self._held[:size], self._held[size:]
            size, self.at = size - len(piece), self.at + len(piece)
            yield piece

    def skip(self, size: int) -> None:
        for _ in self.take(size):
            pass


class Archive:
    def __init__(self, source: Source) -> None:
        self._file = _Seekable(source)
        try:
            listing = zipfile.ZipFile(self._file)
        except (zipfile.BadZipFile, ValueError, NotImplementedError, OverflowError, struct.error) as error:
            raise Corrupt(f"the wheel is corrupt ({error})") from None
        entries = sorted(listing.infolist(), key=lambda entry: entry.header_offset)
        if len(entries) > MAX_FILES or sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
            raise NoBuild(
                f"the wheel is over the limit of {MAX_FILES:,} files or {MAX_UNPACKED_BYTES >> 30} GB"
            )
        bounds = pairwise([*(entry.header_offset for entry in entries), listing.start_dir])
        self.members = {
            entry.filename: _member(entry, start, stop)
            for entry, (start, stop) in zip(entries, bounds, strict=True)
            if entry.file_size or not entry.filename.endswith("/")
        }
        folders = {name.partition("/")[0] for name in self.members if name.partition("/")[2] == "METADATA"}
        described = [folder for folder in folders if folder.endswith(".dist-info")]
        if len(described) != 1:
            raise NoBuild("the file is not a wheel: it needs exactly one .dist-info/METADATA")
        self.dist_info = described[0]

    def text(self, name: str) -> str:
        """One member, or nothing if it is missing or absurdly large."""
        member = self.members.get(name)
        if member is None or member.size > _MAX_LISTING_BYTES:
            return ""
        return b"".join(b"".join(pieces) for _, pieces in self.unpack([member])).decode(errors="replace")

    def recorded_hashes(self) -> dict[str, str]:
        """SHA-256 by member, for the members that RECORD gives one."""
        lines = self.text(f"{self.dist_info}/RECORD").splitlines()
        try:
            rows = [row for row in csv.reader(lines) if row[1:] and row[1].startswith("sha256=")]
            return {row[0]: _hexadecimal(row[1][7:]) for row in rows}
        except (csv.Error, ValueError):
            return {}

    def unpack(self, span: list[Member]) -> Iterator[tuple[Member, Iterator[bytes]]]:
        """Stream neighbouring members with one request. Use up each one's pieces before the next."""
        chunks = self._file.chunks(span[0].start, span[-1].stop)
        cursor = _Cursor(chunks, span[0].start)
        for member in span:
            cursor.skip(member.start - cursor.at)
            magic, name_size, extra_size = struct.unpack("<4s22xHH", b"".join(cursor.take(30)))
            if magic != b"PK\3\4" or cursor.at + name_size + extra_size + member.packed > member.stop:
                raise Corrupt(f"the wheel is corrupt at {member.name}")
            # No checksum covers names, but each is written twice.
            name = b"".join(cursor.take(name_size))
            if member.name not in (name.decode(errors="replace"), name.decode("cp437")):
                raise Corrupt(f"the wheel is corrupt at {member.name}")
            cursor.skip(extra_size)
            yield member, _checked(member, cursor.take(member.packed))
        for _ in chunks:  # a reply that is read to its end keeps the connection
            pass


def _hexadecimal(recorded: str) -> str:
    # Some build tools write hexadecimal in place of the base64 that the standard asks for.
    raw = bytes.fromhex(recorded) if len(recorded) == 64 else base64.urlsafe_b64decode(recorded + "==")
    return raw.hex()


def _member(entry: zipfile.ZipInfo, start: int, stop: int) -> Member:
    name = entry.filename
    if {"", ".", ".."} & set(name.split("/")) or "\\" in name:
        raise NoBuild(f"the wheel is refused: its entry {name!r} leaves its folder")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
        raise NoBuild(f"the wheel is refused: {name} is encrypted, or compressed with other than deflate")
    if not 0 <= start < stop:
        raise Corrupt(f"the wheel is corrupt at {name}")
    deflated, executable = (
        entry.compress_type == zipfile.ZIP_DEFLATED,
        bool(entry.external_attr >> 16 & 0o111),
    )
    return Member(name, start, stop, entry.compress_size, entry.file_size, entry.CRC, deflated, executable)


def _inflated(packed: Iterator[memoryview]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-15)
    for chunk in packed:
        piece = inflater.decompress(chunk, _PIECE)
        while piece:
            yield piece
            piece = b"" if inflater.eof else inflater.decompress(inflater.unconsumed_tail, _PIECE)


def _checked(member: Member, packed: Iterator[memoryview]) -> Iterator[bytes]:
    size = crc = 0
    try:
        for piece in _inflated(packed) if member.deflated else map(bytes, packed):
            size, crc = size + len(piece), crc32(piece, crc)
            if size > member.size:
                break
            yield piece
    except zlib.error as error:  # type: ignore[misc]
        raise Corrupt(f"the wheel is corrupt at {member.name} ({error})") from None
    if (size, crc) != (member.size, member.crc):
        raise Corrupt(f"the wheel is corrupt at {member.name}")


def spans(members: list[Member]) -> list[list[Member]]:
    """Group members into requests, the longest first."""
    groups: list[list[Member]] = []
    for member in sorted(members, key=lambda member: member.start):
        last = groups[-1] if groups else None
        if (
            last
            and member.start - last[-1].stop <= _BRIDGED_BYTES
            and member.stop - last[0].start <= _SPAN_BYTES
        ):
            last.append(member)
        else:
            groups.append([member])
    return sorted(groups, key=lambda group: group[0].start - group[-1].stop)
