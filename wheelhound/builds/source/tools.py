"""What a build runs with: a venv of its requirements, and a compiler cache."""

import os
import platform
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from wheelhound._core import environ, process
from wheelhound._core.home import remove_tree
from wheelhound._core.secrets import is_secret
from wheelhound.builds import pins, settings, uv
from wheelhound.builds.containers import sharing
from wheelhound.builds.containers.tools import run_tool
from wheelhound.builds.interpreter import Interpreter

_BUILD_SECONDS = 12 * 3600
# Debian's Pythons call the compilers by their full names.
_COMPILERS: tuple[str, ...] = ("cc", "c++", "clang", "clang++", "gcc", "g++")
_COMPILERS += tuple(f"{platform.machine()}-linux-gnu-{name}" for name in ("gcc", "g++"))


class Tools:
    """They stay in one `folder` from build to build, so that their bytecode and their headers' paths do too."""

    def __init__(self, python: Interpreter, folder: Path) -> None:
        self._python, self._folder, self._venv = python, folder, folder / "tools"
        self.python = str(self._venv / "bin/python")
        self._resolved: dict[tuple[frozenset[str], str | None], tuple[str, ...]] = {}
        self._held: tuple[str, ...] | None = None

    def resolve(self, requirements: Iterable[str], as_of: str | None) -> tuple[str, ...]:
        """Return the pins of these requirements at a time, or raise UvFailed."""
        key = frozenset(requirements), as_of
        if key not in self._resolved:
            self._resolved[key] = pins.resolve(sorted(key[0]), self._python, self._folder, as_of=as_of)
        return self._resolved[key]

    def install(self, wanted: tuple[str, ...], with_system_packages: bool = False) -> None:
        """Make the venv hold exactly these pins, or raise UvFailed."""
        if wanted == self._held:
            return
        if self._held is None:
            remove_tree(self._venv)
            options = ["--system-site-packages"] if with_system_packages else []
            create = ["venv", "--no-project", *options, "--python", self._python.path, str(self._venv)]
            uv.uv(create, cwd=self._folder, doing="make a venv", image=self._python.image)
        self._held = None
        (self._folder / "tools.txt").write_text("\n".join(wanted), encoding="utf-8")
        sync = ["pip", "sync", "tools.txt", "--python", self.python, "--allow-empty-requirements"]
        uv.uv(
            [*sync, "--no-require-hashes"],
            cwd=self._folder,
            doing="install build tools",
            variables=settings.for_uv(),
            image=self._python.image,
        )
        self._held = wanted

    def distrust(self) -> None:
        """Have the venv made anew next time."""
        self._held = None

    def run(self, argv: Sequence[str], cwd: Path, given: Mapping[str, str], scratch: Path) -> process.Exit:
        """Run one command of a build. `given` has the user's --env."""
        passed = {k: v for k, v in os.environ.items() if k.startswith(("UV_", "PIP_", "CCACHE_", "SCCACHE_"))}
        passed = {k: v for k, v in (passed | settings.for_uv()).items() if not is_secret(k, v)} | dict(given)
        if image := self._python.image:
            env = self._activated({"PATH": sharing.variables(image, {})["PATH"]} | passed)
            # The checkout borrows its objects, and a backend's hooks answer in a temporary folder.
            borrowed = (path.read_text() for path in self._folder.glob("*/.git/objects/info/alternates"))
            named = sharing.shareable(image, sharing.mentioned([*borrowed, *given.values()]))
            hooks = [word for word in argv if word.endswith("_in_process.py")]
            return run_tool(image, argv, cwd, env, [self._folder, scratch, *map(Path, named + hooks)])
        env = self._activated(self._with_compiler_cache(environ.inherited() | passed))
        return process.run(argv, cwd=cwd, env=env, timeout=_BUILD_SECONDS, scratch=scratch)

    def _activated(self, env: dict[str, str]) -> dict[str, str]:
        return env | {
            "PATH": f"{self._venv / 'bin'}{os.pathsep}{env['PATH']}",
            "VIRTUAL_ENV": str(self._venv),
        }

    def _with_compiler_cache(self, env: dict[str, str]) -> dict[str, str]:
        ccache, sccache = (shutil.which(name, path=env["PATH"]) for name in ("ccache", "sccache"))
        # Both have a mode that trusts a list of headers, and so misses a new one that shadows an old.
        strict = {"CCACHE_NODIRECT": "1", "CCACHE_SLOPPINESS": "", "SCCACHE_DIRECT": "false"}
        portable = {"CCACHE_BASEDIR": str(self._folder), "CCACHE_NOHASHDIR": "1"}
        env = ({"RUSTC_WRAPPER": sccache} if sccache else {}) | portable | env | strict
        if not (cache := ccache or sccache):
            return env
        # On PATH under the compilers' own names, it serves every build system alike.
        shims = self._folder / "compilers"
        shims.mkdir(exist_ok=True)
        for name in {*_COMPILERS, *(env.get(key, "cc") for key in ("CC", "CXX"))}:
            real = shutil.which(name, path=env["PATH"]) if re.fullmatch(r"[\w+.-]+", name) else None
            if real and "ccache" not in os.path.realpath(real) and not (shims / name).exists():
                if ccache:
                    (shims / name).symlink_to(cache)
                else:
                    (shims / name).write_text(f'#!/bin/sh\nexec {shlex.join([cache, real])} "$@"\n')
                    (shims / name).chmod(0o755)
        return env | {"PATH": f"{shims}{os.pathsep}{env['PATH']}"}
