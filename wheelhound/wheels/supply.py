"""From a build to its wheel in the store: cached, downloaded or built."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from wheelhound._core.config import Environment
from wheelhound._core.errors import NoBuild, UsageError
from wheelhound._core.model import Build
from wheelhound._core.progress import Progress
from wheelhound._core.secrets import without_login
from wheelhound._core.text import digest
from wheelhound.wheels.download import Download
from wheelhound.wheels.index import pick_wheel
from wheelhound.wheels.interpreter import Interpreter
from wheelhound.wheels.store import Store
from wheelhound.wheels.wheel import Outline, Wheel

_REMEMBERED = 8


class Abandoned(Exception):
    """A prefetch is no longer wanted."""


class Supply:
    def __init__(
        self, store: Store, environment: Environment, python: Interpreter, progress: Progress
    ) -> None:
        self._store, self._environment, self._python, self._progress = store, environment, python, progress
        self._current: set[str] = set()  # checked against the server by this process
        self._recent: dict[str, Wheel] = {}
        self._outlines: dict[str, Outline | None] = {}
        self._tags = python.tag_ranks().keys()
        self._lock = threading.Lock()
        self._bytes = 0

    def key(self, build: Build) -> str:
        """Never the wheel's name or version: every wheel of a pipeline shares those."""
        checkout = build.checkout and (build.checkout.model_dump(), self._environment.env)
        package = self._environment.package
        return digest(without_login(build.wheel or ""), build.sha256, checkout, package, self._python.abi)

    def take_bytes(self) -> int:
        """How much was downloaded since the last call."""
        with self._lock:
            taken, self._bytes = self._bytes, 0
        return taken

    def distrust(self) -> None:
        """Check each wheel's files again before its next use."""
        self._recent = {}

    def outline(self, build: Build) -> Outline:
        """What the wheel says about itself, if possible without downloading it."""
        key = self.key(build)
        if build.checkout or self._environment.verify_wheels or self._store.knows(key):
            return self.wheel(build)
        if key not in self._outlines:
            with self._downloading(build, *self._locate(build), None) as download:
                self._outlines[key] = download.outline()
        outline = self._outlines[key] or self.wheel(build)
        self._check(build, outline)
        return outline

    def wheel(self, build: Build, abandon: threading.Event | None = None) -> Wheel:
        key = self.key(build)
        if (recent := self._recent.get(key)) and self._store.touch(key):
            self._check(build, recent)
            return recent
        with self._store.home.lock(f"layer-{key[:3]}"), self._store.using(key) as scratch:
            known = self._store.load(key, Wheel)
            if known and not self._store.complete(known):
                known = None
            if known and self._environment.verify_wheels and build.sha256 and not known.whole_checked:
                known = None
            if not (known and (key in self._current or build.sha256)):
                known = self._obtain(build, known, scratch, abandon)
                self._store.save(key, known, scratch)
                self._current.add(key)
        self._recent = dict([*self._recent.items(), (key, known)][-_REMEMBERED:])
        self._check(build, known)
        return known

    def _obtain(
        self, build: Build, known: Wheel | None, scratch: Path, abandon: threading.Event | None
    ) -> Wheel:
        try:
            with self._downloading(build, *self._locate(build), abandon) as download:
                return download.fetch(scratch, known, self._environment.verify_wheels)
        except NoBuild:
            if known and (known.url or (build.checkout and build.checkout.commit)):
                return known  # the store has expired it since, or it was built here
            if not build.checkout:
                raise
        if abandon:
            raise Abandoned  # a build from source would take the test's processor
        from wheelhound.wheels.source_build import build_wheel  # GitPython cannot be imported without git

        self._progress.say(f"building {build.name} from source")
        path = build_wheel(build.checkout, self._python, self._environment.env, scratch)
        with self._downloading(build, str(path), None, None) as download:
            return download.fetch(scratch, None, whole=False).model_copy(update={"url": ""})

    def _locate(self, build: Build) -> tuple[str, str | None]:
        """The wheel's URL, and its hash if listed."""
        if not build.wheel:
            raise NoBuild(f"it has no wheel for Python {self._python.short} on this machine")
        url, listed = pick_wheel(build.wheel, self._environment.package, self._python)
        return url, build.sha256 or listed

    @contextmanager
    def _downloading(
        self, build: Build, url: str, sha256: str | None, abandon: threading.Event | None
    ) -> Iterator[Download]:
        def watch(done: int, total: int) -> None:
            if abandon and abandon.is_set():
                raise Abandoned
            self._progress.download(build.name, done, total)

        download = Download(self._store, url, sha256, watch)
        try:
            yield download
        finally:
            self._progress.download(build.name, download.bytes, download.bytes)
            with self._lock:
                self._bytes += download.bytes

    def _check(self, build: Build, wheel: Outline) -> None:
        package = self._environment.package
        if package and wheel.name != canonicalize_name(package.partition("[")[0]):
            raise UsageError(f"{wheel.url} holds {wheel.name}, not {package}. Correct --package.")
        # A wheel built here has its commit by construction, whatever a checked-in version file says.
        if wheel.url and build.commit and wheel.commit and not build.commit.startswith(wheel.commit):
            raise NoBuild(f"the wheel at {wheel.url} records commit {wheel.commit}, not {build.commit}")
        try:
            tags = parse_wheel_filename(wheel.url.rpartition("/")[2].replace("%2B", "+"))[3]
        except InvalidWheelFilename:
            return
        if not tags & self._tags:
            raise UsageError(
                f"{wheel.url} does not fit Python {self._python.short} on this machine. Change --python."
            )
