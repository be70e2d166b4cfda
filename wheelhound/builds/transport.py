"""Byte ranges of a wheel, from a server or from disk."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Protocol, TypeVar
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from requests.adapters import HTTPAdapter

from wheelhound import __version__
from wheelhound._core.errors import CorruptWheel, MachineError, NoBuild, UsageError
from wheelhound._core.retry import Transient, retried
from wheelhound.builds import settings

CHUNK = 1 << 18
MAX_PAGE_BYTES = 128 << 20
T = TypeVar("T")


class NeedsWhole(Exception):
    """The parts of a wheel cannot be trusted to fit together, so it must be fetched in one piece."""


class Corrupt(Transient):
    """All that was asked for arrived, and it is not a sound wheel."""


class Source(Protocol):
    size: int
    version: str  # changes when the file does

    def read(self, start: int, stop: int) -> Iterator[bytes]: ...


def local_path(location: str) -> Path | None:
    """Return the path that a location stands for, or None if it is on a server."""
    if location.startswith("file:"):
        return Path(url2pathname(urlsplit(location).path))
    return None if re.match("https?://", location) else Path(location)


def fetched(action: Callable[[], T], what: str) -> T:
    """Return what `action` gives within its tries. After those, the store has failed."""
    try:
        return retried(action)
    except Transient as error:
        raise (CorruptWheel if isinstance(error, Corrupt) else MachineError)(
            f"Cannot fetch {what}: {error}. No verdict was stored; run the same command again later."
        ) from None


@cache
def _session() -> requests.Session:
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=32))
    session.headers["User-Agent"] = f"wheelhound/{__version__}"
    return session


def _request(url: str, headers: dict[str, str]) -> requests.Response:
    patience = os.environ.get("UV_HTTP_TIMEOUT", "")
    reply = _session().get(
        url,
        headers=headers,
        stream=True,
        timeout=int(patience) if patience.isdigit() else 30,
        verify=settings.verification(url),
    )
    if reply.ok:
        return reply
    reply.close()
    # Object stores answer 403 for a missing key when the caller may not list the bucket.
    if reply.status_code in (403, 404, 410):
        raise NoBuild(f"nothing at {url} (HTTP {reply.status_code})")
    if reply.status_code == 401:
        raise UsageError(f"{url} needs a login (HTTP 401). Put one in ~/.netrc or in the URL.")
    wait = reply.headers.get("Retry-After", "")
    raise Transient(f"HTTP {reply.status_code}", float(wait) if wait.isdigit() else None)


@contextmanager
def _get(url: str, headers: dict[str, str]) -> Iterator[requests.Response]:
    """A refused request is tried again here. A broken connection is for the caller to try again."""
    try:
        with fetched(lambda: _request(url, headers), url) as reply:
            yield reply
    except requests.exceptions.InvalidURL as error:
        raise UsageError(f"{url} is not a valid URL ({error}). Check it.") from None
    except requests.RequestException as error:
        raise Transient(str(error)) from None


def get_page(url: str, accept: str) -> tuple[bytes, str, str]:
    """Return the body, its content type, and the URL that relative links start from."""

    def once() -> tuple[bytes, str, str]:
        with _get(url, {"Accept": accept}) as reply:
            body = bytearray()
            for chunk in reply.iter_content(CHUNK):
                body += chunk
                if len(body) > MAX_PAGE_BYTES:
                    raise UsageError(f"{url} is over the {MAX_PAGE_BYTES >> 20} MB limit for an index page.")
            return bytes(body), reply.headers.get("Content-Type", ""), reply.url

    return fetched(once, url)


class LocalFile:
    has_ranges = True

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise NoBuild(f"nothing at {path}")
        status = path.stat()
        self._path, self.size = path, status.st_size
        self.version = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def read(self, start: int, stop: int) -> Iterator[bytes]:
        with self._path.open("rb") as stream:
            stream.seek(start)
            while chunk := stream.read(min(CHUNK, stop - stream.tell())):
                yield chunk


class RemoteFile:
    def __init__(self, url: str, count: Callable[[int], None]) -> None:
        self._url, self._count = url, count
        # A one-byte GET and not HEAD, which signed URLs reject. It also shows whether ranges work.
        with _get(url, self._headers(0, 1)) as reply:
            self.size, self.version = self._describe(reply)
            self.has_ranges = reply.status_code == 206 and self.size > 0
            if self.has_ranges:
                reply.content  # noqa: B018  (reading it keeps the connection)

    @staticmethod
    def _headers(start: int, stop: int) -> dict[str, str]:
        return {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}

    @staticmethod
    def _describe(reply: requests.Response) -> tuple[int, str]:
        header = reply.headers.get
        length = header("Content-Range", "").rpartition("/")[2] or header("Content-Length", "")
        stamp = header("ETag") or header("Last-Modified")
        return int(length) if length.isdigit() else 0, f"{length} {stamp}" if stamp else ""

    def _stream(self, reply: requests.Response) -> Iterator[bytes]:
        for chunk in reply.iter_content(CHUNK):
            self._count(len(chunk))
            yield chunk

    def whole(self) -> Iterator[bytes]:
        with _get(self._url, {"Accept-Encoding": "identity"}) as reply:
            self.size, self.version = self._describe(reply)
            yield from self._stream(reply)

    def read(self, start: int, stop: int) -> Iterator[bytes]:
        with _get(self._url, self._headers(start, stop)) as reply:
            if self._describe(reply) != (self.size, self.version):
                raise NeedsWhole  # it was replaced meanwhile, or another replica answered
            if not reply.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
                raise Transient("the server sent another range than was asked for")
            yield from self._stream(reply)
