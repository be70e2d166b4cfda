"""Build commits' wheels, in checkouts and with tools that last as long as the command."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from wheelhound._core.config import Environment, is_url
from wheelhound._core.errors import NoBuild
from wheelhound._core.home import Home
from wheelhound._core.model import Checkout
from wheelhound._core.text import digest
from wheelhound.builds.git import Repository
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.source.builders import BackendBuilder, Builder, CommandBuilder, Order
from wheelhound.builds.source.monorepo import Monorepo
from wheelhound.builds.source.tools import Tools
from wheelhound.builds.uv import UvFailed

if TYPE_CHECKING:
    from wheelhound.builds.source.worktree import Worktree


@dataclass(frozen=True)
class Built:
    path: Path
    lacks: list[str]  # the files and submodules that could not be had


class Workshop:
    """For one environment. Builds that go on at once each get a checkout of their own."""

    def __init__(self, home: Home, environment: Environment, python: Interpreter) -> None:
        self._home, self._environment, self._python = home, environment, python
        self._backend = BackendBuilder(python)
        self._repositories: dict[str, Repository] = {}
        self._idle: dict[str, list[tuple[Worktree, Tools]]] = {}  # by repository
        self._folders, self._lock = ExitStack(), threading.Lock()

    def settings(self) -> object:
        """Return what decides a wheel besides the sources and the Python. It is part of the cache's key."""
        environment = self._environment
        chosen = {"--builder": environment.builder, "--subdirectory": environment.subdirectory}
        # A script outside the checkout may be edited between commands.
        scripts = (
            Path(word).expanduser()
            for word in re.findall(r"""(?<![^\s"'=])(?:~(?=/)|/)[^\s"';&|]+""", environment.builder or "")
        )
        chosen |= {str(path): digest(path.read_bytes()) for path in scripts if path.is_file()}
        chosen["--container"] = self._python.image.id if self._python.image else None
        compilers = {name: os.environ[name] for name in ("CC", "CXX") if name in os.environ}
        return compilers | environment.env | {flag: value for flag, value in chosen.items() if value}

    def repository(self, checkout: Checkout) -> Repository:
        """Return a checkout's repository, with the login that its files may take."""
        if checkout.repo not in self._repositories:
            given = self._environment.repo
            cached = Repository(given, self._home, is_fetched=True) if given and is_url(given) else None
            is_cached = cached and str(cached.path) == checkout.repo
            self._repositories[checkout.repo] = (
                cached if cached and is_cached else Repository(checkout.repo, self._home)
            )
        return self._repositories[checkout.repo]

    def monorepo(self, checkout: Checkout) -> Monorepo:
        """Return the projects in a commit, or in the working tree."""
        repository, commit = self.repository(checkout), checkout.commit
        if commit is None:
            return _on_disk(repository.path, repository.working_files())

        def read(paths: list[str]) -> dict[str, str]:
            return {
                path: data.decode(errors="replace")
                for path, data in repository.contents(commit, paths).items()
            }

        return Monorepo(repository.tree(commit), read)

    @contextmanager
    def building(self, checkout: Checkout, sibling: str | None, scratch: Path) -> Iterator[Built]:
        """Build the package under test, or one of its siblings. The wheel is there until the block ends."""
        environment = self._environment
        builder: Builder = self._backend
        if environment.builder and not sibling:
            builder = CommandBuilder(environment.builder, self._python)
        if sibling:
            folder = self.monorepo(checkout).folder_of(sibling)
        elif environment.builder and not environment.subdirectory:
            folder = ""
        else:
            folder = self.monorepo(checkout).folder_of(environment.package, environment.subdirectory)
        with self._site(checkout) as (worktree, tools):
            lacking, project, errors = worktree.switch(checkout), worktree.path / folder, list[NoBuild]()
            for as_of in self._times(
                checkout, lambda time: tools.resolve(builder.requirements(project), time)
            ):
                if errors:
                    worktree.switch(checkout)
                order = Order(project, sibling or environment.package, tools, as_of, environment.env, scratch)
                try:
                    built = Built(builder.build(order), sorted(lacking))
                except NoBuild as error:
                    errors.append(error)
                else:
                    yield built
                    return
            said = "".join(f"\nThe {path} could not be had: {why}" for path, why in lacking.items())
            raise NoBuild(str(errors[0]).replace(f"{worktree.path}/", "") + said)

    def _times(self, checkout: Checkout, pins: Callable[[str | None], object]) -> Iterator[str | None]:
        """Yield the times whose tools are worth a try: the range's, so that all commits get the same; then others."""
        yield checkout.tools_of
        own = self.repository(checkout).time(checkout.commit).isoformat() if checkout.commit else None
        with suppress(UvFailed):
            tried = [pins(checkout.tools_of)]
            for time in (own, None):
                if pins(time) not in tried:
                    tried.append(pins(time))
                    yield time

    @contextmanager
    def _site(self, checkout: Checkout) -> Iterator[tuple["Worktree", Tools]]:
        from wheelhound.builds.source.worktree import Worktree  # GitPython cannot be imported without git

        with self._lock:
            idle = self._idle.setdefault(checkout.repo, [])
            if not idle:
                folder = self._folders.enter_context(self._home.scratch())
                idle.append(
                    (Worktree(self.repository(checkout), folder / "source"), Tools(self._python, folder))
                )
            site = idle.pop()
        try:
            yield site
        finally:
            idle.append(site)

    def forget(self) -> None:
        """Use new checkouts from now on, which have the repository's new tags."""
        self._idle, self._repositories = {}, {}

    def close(self) -> None:
        self._idle.clear()
        self._folders.close()


def _on_disk(root: Path, paths: list[str]) -> Monorepo:
    present = [path for path in paths if (root / path).is_file()]
    return Monorepo(present, lambda some: {p: (root / p).read_text("utf-8", errors="replace") for p in some})
