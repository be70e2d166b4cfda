"""A per-commit wheel store at PaddlePaddle's real size, served on loopback.

It derives a git history, and one wheel per commit, from one real wheel. As between real releases,
each build changes libpaddle.so, many change libphi_core.so, and a few Python files differ. One
commit swaps exact GELU for its tanh approximation, which accuracy_check.py detects; up to two more
break layer_norm and std, for qa_suite.py. Wheels are
spliced from shared pieces on request, so 256 of them take the disk space of one.
"""

from __future__ import annotations

import base64
import hashlib
import random
import re
import struct
import subprocess
import threading
import time
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

WHEEL_NAME = "paddlepaddle-0.0.0-cp311-cp311-linux_x86_64.whl"
DIST_INFO = "paddlepaddle-0.0.0.dist-info"
BINDINGS, KERNELS = "paddle/base/libpaddle.so", "paddle/libs/libphi_core.so"
VERSION = "paddle/version/__init__.py"
FAULTS = {  # what each culprit appends to a file
    "paddle/nn/functional/activation.py": (
        b"\n_gelu = gelu\ndef gelu(x, approximate=False, name=None):\n    return _gelu(x, True)\n"
    ),
    "paddle/nn/functional/norm.py": (
        b"\n_layer_norm = layer_norm\nlayer_norm = lambda x, shape: _layer_norm(x, shape, epsilon=0.1)\n"
    ),
    "paddle/tensor/stat.py": b"\n_std = std\nstd = lambda x: _std(x, unbiased=False)\n",
}


@dataclass(frozen=True)
class Member:
    """One zip entry, already deflated."""

    name: str
    deflated: tuple[bytes, ...]
    crc: int
    size: int
    sha256: bytes


class Appendable:
    """A file deflated once, from which variants that differ by a suffix are cheap to make."""

    def __init__(self, name: str, data: bytes) -> None:
        packer = zlib.compressobj(6, wbits=-15)
        self.body = packer.compress(data) + packer.flush(zlib.Z_FULL_FLUSH)
        self.name, self.size = name, len(data)
        self.crc, self.digest = zlib.crc32(data), hashlib.sha256(data)

    def variant(self, suffix: bytes = b"") -> Member:
        digest = self.digest.copy()
        digest.update(suffix)
        deflated = (self.body, zlib.compress(suffix, wbits=-15))
        crc = zlib.crc32(suffix, self.crc)
        return Member(self.name, deflated, crc, self.size + len(suffix), digest.digest())


def splice(members: list[Member]) -> list[bytes]:
    """Return the pieces of a zip archive that holds the members and their RECORD."""
    rows = [
        f"{m.name},sha256={base64.urlsafe_b64encode(m.sha256).rstrip(b'=').decode()},{m.size}\n"
        for m in members
    ]
    record = "".join(rows) + f"{DIST_INFO}/RECORD,,\n"
    pieces, directory, offset = [], [], 0
    for m in [*members, Appendable(f"{DIST_INFO}/RECORD", record.encode()).variant()]:
        name, packed = m.name.encode(), sum(map(len, m.deflated))
        fields = struct.pack("<5H3I2H", 20, 0, 8, 0, 0x21, m.crc, packed, m.size, len(name), 0)
        place = struct.pack("<3H2I", 0, 0, 0, 0o100755 << 16, offset)
        directory.append(b"PK\1\2\x14\3" + fields + place + name)
        pieces += [b"PK\3\4" + fields + name, *m.deflated]
        offset += 30 + len(name) + packed
    listing, count = b"".join(directory), len(directory)
    end = struct.pack("<4H2IH", 0, 0, count, count, len(listing), offset, 0)
    return [*pieces, listing, b"PK\5\6" + end]


class HeavyStore:
    """The history, its wheels and their server. `culprits` has the index of each fault's commit."""

    def __init__(
        self, wheel: Path, repo: Path, count: int, seed: int, mb_per_s: float, faults: int = 1
    ) -> None:
        rng = random.Random(seed)
        self.files = dict(self._read(wheel))
        sources = sorted(n for n in self.files if n.endswith(".py") and n != VERSION)
        self.touched = [rng.sample(sources, 2) for _ in range(count)]
        self.culprits = dict(zip(FAULTS, rng.sample(range(1, count), faults), strict=False))
        for path, culprit in self.culprits.items():
            self.touched[culprit][0] = path
        self.commits = self._write_history(repo)
        self.bytes_served, self._rate, self._free_at = 0, mb_per_s * 1e6, 0.0
        self._lock = threading.Lock()
        self.pieces = lru_cache(maxsize=None)(self._pieces)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("H", (Handler,), {"store": self}))
        self.url = f"http://127.0.0.1:{self._server.server_port}/{{commit}}/{WHEEL_NAME}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def pace(self, size: int) -> None:
        """Count the bytes, and hold all connections together to one link's bandwidth."""
        with self._lock:
            self.bytes_served += size
            self._free_at = max(self._free_at, time.monotonic() - 0.05) + size / self._rate
            wait = self._free_at - time.monotonic()
        time.sleep(max(wait, 0))

    @staticmethod
    def _read(wheel: Path):
        with zipfile.ZipFile(wheel) as archive:
            for old in archive.namelist():
                if old.endswith(("/", ".dist-info/RECORD")):
                    continue
                name, data = re.sub(r"^paddlepaddle-[\d.]+\.", "paddlepaddle-0.0.0.", old), archive.read(old)
                if name.endswith(".dist-info/METADATA"):
                    data = re.sub(rb"(?m)^Version: .*", b"Version: 0.0.0", data, count=1)
                yield name, Appendable(name, data)

    def _write_history(self, repo: Path) -> list[str]:
        stream = []
        for i, paths in enumerate(self.touched):
            subject = f"Update {Path(paths[1]).stem} (#{70000 + i})"
            stream.append(
                f"commit refs/heads/develop\ncommitter Dev <dev@example.com> {1763500000 + i * 3600} +0000\n"
                f"data {len(subject)}\n{subject}\n"
            )
            stream += [f"M 644 inline python/{p}\ndata {len(str(i))}\n{i}\n" for p in paths]
        git = ["git", "-C", str(repo)]
        subprocess.run(["git", "init", "-q", "-b", "develop", str(repo)], check=True)
        subprocess.run([*git, "fast-import", "--quiet"], input="".join(stream), text=True, check=True)
        subprocess.run([*git, "reset", "-q", "--hard"], check=True)
        return subprocess.check_output([*git, "rev-list", "--reverse", "develop"], text=True).split()

    def _pieces(self, commit: str) -> list[bytes]:
        index = self.commits.index(commit)
        suffix = {p: b"\n# %d\n" % i for i in range(index + 1) for p in self.touched[i]}
        suffix[BINDINGS], suffix[KERNELS] = commit.encode(), b"%d" % (index // 4)
        suffix[VERSION] = f"\ncommit = '{commit}'\n".encode()
        for path, culprit in self.culprits.items():
            if index >= culprit:
                suffix[path] += FAULTS[path]
        return splice([f.variant(suffix.get(name, b"")) for name, f in self.files.items()])


class Handler(BaseHTTPRequestHandler):
    """GET and HEAD with one byte range and 20 ms of latency, like an object store."""

    protocol_version = "HTTP/1.1"
    store: HeavyStore

    def handle(self) -> None:
        with suppress(ConnectionError):  # a client hangs up on a prefetch that it no longer wants
            super().handle()

    def do_GET(self) -> None:
        time.sleep(0.02)
        commit, _, name = self.path.lstrip("/").partition("/")
        if commit not in self.store.commits or name != WHEEL_NAME:
            self.send_error(404)
            return
        pieces = self.store.pieces(commit)
        size = sum(map(len, pieces))
        start, stop = 0, size
        if asked := re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", "")):
            first, last = asked.groups()
            start = int(first) if first else max(size - int(last), 0)
            stop = min(int(last) + 1, size) if first and last else size
            if start >= stop:
                self.send_error(416)
                return
        self.send_response(206 if asked else 200)
        if asked:
            self.send_header("Content-Range", f"bytes {start}-{stop - 1}/{size}")
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("ETag", f'"{commit}"')
        self.send_header("Content-Length", str(stop - start))
        self.end_headers()
        if self.command == "GET":
            self._send(pieces, start, stop)

    do_HEAD = do_GET

    def _send(self, pieces: list[bytes], start: int, stop: int) -> None:
        offset = 0
        for piece in pieces:
            wanted = memoryview(piece)[max(start - offset, 0) : max(stop - offset, 0)]
            offset += len(piece)
            for at in range(0, len(wanted), 1 << 20):
                chunk = wanted[at : at + (1 << 20)]
                self.store.pace(len(chunk))
                self.wfile.write(chunk)

    def log_message(self, *args: object) -> None:
        pass
