"""From a build to its wheel in the store: cached, downloaded or built."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from wheelhound._core.config import Environment
from wheelhound._core.errors import CorruptWheel, NoBuild, UsageError
from wheelhound._core.model import Build
from wheelhound._core.process import Cancelled
from wheelhound._core.progress import Progress
from wheelhound._core.secrets import without_login
from wheelhound._core.text import digest
from wheelhound.builds.download import Download
from wheelhound.builds.index import pick_wheel
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.mixing import mixed
from wheelhound.builds.source.made_here import MadeHere
from wheelhound.builds.store import Layer, Store
from wheelhound.builds.wheel import Outline, Wheel, empty_wheel

_REMEMBERED = 8
_SMALL_BYTES = 8 << 20


class Supply:
    """One environment's wheels. A cached one is used only while its source still has the same file."""

    def __init__(
        self,
        store: Store,
        environment: Environment,
        python: Interpreter,
        progress: Progress,
    ) -> None:
        self._made_here = MadeHere(store, environment, python, progress, self.wheel)
        self._store, self._environment, self._python, self._progress = store, environment, python, progress
        self._current: set[str] = set()  # checked against the server by this process
        self._recent: dict[str, Wheel] = {}
        self._outlines: dict[str, Outline | None] = {}
        self._tags = python.tag_ranks().keys()
        self._lock = threading.Lock()
        self._bytes = 0

    def key(self, build: Build) -> str:
        """Return the build's key in the store. It is never the wheel's name, which a whole pipeline shares."""
        if mix := build.mix:
            return digest(self.key(mix.base), self.key(mix.donor), mix.parts)
        checkout = build.checkout and self._made_here.key(build.checkout)
        package = self._environment.package
        image = [self._python.image.id] if self._python.image else []  # another glibc may take another wheel
        key = digest(
            without_login(build.wheel or ""), build.sha256, checkout, package, self._python.abi, *image
        )
        return digest(key, self.key(build.over), build.over.commit) if build.over else key

    def close(self) -> None:
        self._made_here.close()

    def take_bytes(self) -> int:
        """Return how much was downloaded since the last call."""
        with self._lock:
            taken, self._bytes = self._bytes, 0
        return taken

    def distrust(self) -> None:
        """Check each wheel again before its next use: its files, and its source."""
        self._recent, self._current, self._outlines = {}, set(), {}
        self._made_here.forget()

    def has(self, build: Build) -> bool:
        return build.is_empty or self._store.knows(self.key(build))

    def outline(self, build: Build, will_run: bool = False) -> Outline:
        """Return what the wheel says about itself. Unless it `will_run`, it is downloaded only if that is needed."""
        key = self.key(build)
        if (
            build.checkout
            or build.is_empty
            or build.mix
            or self._environment.verify_wheels
            or self._store.knows(key)
        ):
            return self.wheel(build)
        if will_run and key not in self._outlines:
            return self.wheel(build)
        if key not in self._outlines:
            with self._downloading(build, *self.locate(build), None) as download:
                self._outlines[key] = download.outline()
        outline = self._outlines[key] or self.wheel(build)
        self._check(build, outline)
        return outline

    def recorded_commit(self, build: Build) -> str | None:
        """Return the commit that a wheel records, unless a large one would have to be downloaded for that."""
        if known := self._store.load(self.key(build), Wheel):
            return known.commit
        with self._downloading(build, *self.locate(build), None) as download:
            outline, is_small = download.outline(), download.size <= _SMALL_BYTES
        outline = outline or (self.wheel(build) if is_small else None)
        return outline.commit if outline else None

    def wheel(self, build: Build, cancel: threading.Event | None = None) -> Wheel:
        """Return the stored wheel, or raise NoBuild. With `cancel` it is a prefetch, which may raise Cancelled."""
        if build.is_empty:
            return empty_wheel()
        key = self.key(build)
        if (recent := self._recent.get(key)) and self._store.touch(key):
            self._check(build, recent)
            return recent
        # An overlay or a mix takes its base's lock inside its own, and a long build must hold up no download.
        kind = "overlay" if build.over else "source" if build.is_from_source else "layer"
        kind = "mix" if build.mix else kind
        with self._store.home.lock(f"{kind}-{key[:3]}"), self._store.using(key) as scratch:
            known = self._store.load(key, Wheel)
            if known and (known.may_be_masked or not self._store.complete(known)):
                known = None
            if known and self._environment.verify_wheels and build.sha256 and not known.whole_checked:
                known = None
            if not (known and (key in self._current or build.sha256)):
                known = self._obtain(build, known, scratch, cancel)
                self._store.save(key, known, scratch)
                self._current.add(key)
        self._recent = dict([*self._recent.items(), (key, known)][-_REMEMBERED:])
        self._check(build, known)
        return known

    def texts(self, build: Build, paths: Sequence[str]) -> dict[str, str]:
        """Return the text of these files of the build's wheel, with its own line endings."""
        files = self.wheel(build).files
        return {
            path: self._store.content(files[path]).decode(errors="replace") for path in paths if path in files
        }

    def _obtain(
        self, build: Build, known: Wheel | None, scratch: Path, cancel: threading.Event | None
    ) -> Wheel:
        if mix := build.mix:
            return mixed(self.wheel(mix.base), self.wheel(mix.donor), mix.parts, self._store, scratch)
        try:
            with self._downloading(build, *self.locate(build), cancel) as download:
                return download.fetch(scratch, known, self._environment.verify_wheels)
        except NoBuild:
            if not build.checkout:
                raise
        if known and not known.url and not known.provisional and build.checkout.commit:
            return known  # it was built here
        if cancel:
            raise Cancelled  # a build from source would take the test's processor
        return self._made_here.wheel(build, build.checkout, scratch)

    def locate(self, build: Build) -> tuple[str, str | None]:
        """Return the wheel's URL with its login, and its hash if listed."""
        if not build.wheel:
            raise NoBuild(f"it has no wheel for Python {self._python.short} on this machine")
        url, listed = pick_wheel(build.wheel, self._environment.package, self._python)
        return url, build.sha256 or listed

    @contextmanager
    def _downloading(
        self, build: Build, url: str, sha256: str | None, cancel: threading.Event | None
    ) -> Iterator[Download]:
        def watch(done: int, total: int) -> None:
            if cancel and cancel.is_set():
                raise Cancelled
            self._progress.download(build.name, done, total)

        download = Download(self._store, url, sha256, watch)
        try:
            yield download
        except CorruptWheel:
            key = digest("corrupt", self.key(build))
            if self._store.knows(key):
                raise NoBuild(f"the wheel at {url} stays corrupt") from None
            if not cancel:
                with self._store.home.scratch() as scratch:
                    self._store.save(key, Layer(files={}), scratch)
            raise
        finally:
            self._progress.download(build.name, download.bytes, download.bytes)
            with self._lock:
                self._bytes += download.bytes

    def _check(self, build: Build, wheel: Outline) -> None:
        package = self._environment.package
        if package and wheel.name != canonicalize_name(package.partition("[")[0]):
            raise UsageError(f"{wheel.url} holds {wheel.name}, not {package}. Correct --package.")
        # A wheel built here has its commit by construction, whatever a checked-in version file says.
        # A release's commit was found from its files.
        is_claimed = wheel.url and not build.released
        if is_claimed and build.commit and wheel.commit and not build.commit.startswith(wheel.commit):
            raise NoBuild(f"the wheel at {wheel.url} records commit {wheel.commit}, not {build.commit}")
        try:
            tags = parse_wheel_filename(wheel.url.rpartition("/")[2].replace("%2B", "+"))[3]
        except InvalidWheelFilename:
            return
        if not tags & self._tags:
            raise UsageError(
                f"{wheel.url} does not fit Python {self._python.short} on this machine. Change --python."
            )
