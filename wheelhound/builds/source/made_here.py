"""A commit's wheel in the store, when no server has one."""

import time
from collections.abc import Callable
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelhound._core.config import Environment
from wheelhound._core.errors import NoBuild
from wheelhound._core.model import Build, Checkout
from wheelhound._core.progress import Progress
from wheelhound._core.text import digest
from wheelhound.builds.archive import crc32
from wheelhound.builds.download import Download
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.source import overlay
from wheelhound.builds.source.siblings import Siblings
from wheelhound.builds.source.workshop import Workshop
from wheelhound.builds.store import Store
from wheelhound.builds.wheel import Wheel


class MadeHere:
    """For one environment. `wheel_of` gives the wheel that a commit is laid over."""

    def __init__(
        self,
        store: Store,
        environment: Environment,
        python: Interpreter,
        progress: Progress,
        wheel_of: Callable[[Build], Wheel],
    ) -> None:
        self._store, self._environment, self._python = store, environment, python
        self._progress, self._wheel_of = progress, wheel_of
        self._workshop = Workshop(store.home, environment, python)
        self._siblings = Siblings(environment.package, environment.index_url, python)
        self._failures: dict[str, str] = {}  # so that no command tries a build twice

    def key(self, checkout: Checkout) -> object:
        """Return all that decides the wheel of a checkout."""
        unset = set() if checkout.tools_of else {"tools_of"}
        return checkout.model_dump(exclude=unset), self._workshop.settings()

    def wheel(self, build: Build, checkout: Checkout, scratch: Path) -> Wheel:
        """Return the build's wheel, with the siblings that it takes from the same commit."""
        if build.over:
            wheel = self._laid_over(build.over, checkout, scratch)
        else:
            wheel = self._built(build.name, checkout, None, scratch)
        if not wheel.requires:
            return wheel
        monorepo = self._workshop.monorepo(checkout)
        return self._siblings.joined(
            wheel, monorepo, lambda name: self._built(build.name, checkout, name, scratch)
        )

    def close(self) -> None:
        self._workshop.close()

    def forget(self) -> None:
        """Try failed builds again, and look at the index and the repository anew."""
        environment, self._failures = self._environment, {}
        self._siblings = Siblings(environment.package, environment.index_url, self._python)
        self._workshop.forget()

    def _built(self, name: str, checkout: Checkout, sibling: str | None, scratch: Path) -> Wheel:
        package = sibling or self._environment.package
        key = digest("built", self.key(checkout), package, self._python.abi)
        if key in self._failures:
            raise NoBuild(self._failures[key])
        known = self._store.load(key, Wheel)
        if known and not known.provisional and self._store.complete(known):
            return known
        self._progress.say(f"building {f'{sibling} of ' if sibling else ''}{name} from source")
        started = time.monotonic()
        try:
            with self._workshop.building(checkout, sibling, scratch) as built:
                wheel = Download(self._store, str(built.path), None, lambda done, total: None).fetch(
                    scratch, None, False
                )
            if package and wheel.name != canonicalize_name(package.partition("[")[0]):
                raise NoBuild(
                    f"it builds {wheel.name}, not {package}. Correct --package, or give --subdirectory."
                )
        except NoBuild as error:
            self._failures[key] = str(error)
            raise
        wheel = wheel.but(url="", lacks=built.lacks, provisional=bool(built.lacks or not checkout.commit))
        wheel = wheel.but(build_seconds=time.monotonic() - started)
        self._store.save(key, wheel, scratch)
        return wheel

    def _laid_over(self, base: Build, checkout: Checkout, scratch: Path) -> Wheel:
        if not (base.commit and checkout.commit):
            raise NoBuild(f"the commit of {base.name} is not known")

        def store(data: bytes) -> str:
            return self._store.add([data], scratch, False, crc32(data))

        wheel, repository = self._wheel_of(base), self._workshop.repository(checkout)
        files = overlay.overlaid(wheel, repository, base.commit, checkout.commit, store)
        requires = overlay.requirements(
            wheel, self._workshop.monorepo(checkout), self._environment.subdirectory
        )
        return wheel.but(files=files, requires=requires, url="", commit=None, provisional=True)
