"""Ways to make a commit's wheel from its sources."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from uv import find_uv_bin

from wheelhound._core import environ, process
from wheelhound._core.errors import MachineError, NoBuild
from wheelhound._core.model import Checkout
from wheelhound._core.secrets import is_secret
from wheelhound._core.text import plain, tail
from wheelhound.builds import uv
from wheelhound.builds.interpreter import Interpreter

_BUILD_SECONDS = 12 * 3600


class Builder(Protocol):
    def settings(self) -> object:
        """Return what decides the wheel besides the sources and the Python. It is part of the cache's key."""

    def build(self, checkout: Checkout, scratch: Path) -> Path:
        """Make the wheel under `scratch` and return its path. Raise NoBuild if the sources do not build."""


@dataclass(frozen=True)
class UvBuilder:
    """`uv build` in a fresh checkout."""

    python: Interpreter
    variables: dict[str, str]

    def settings(self) -> object:
        return {name: os.environ[name] for name in ("CC", "CXX") if name in os.environ} | self.variables

    def build(self, checkout: Checkout, scratch: Path) -> Path:
        from wheelhound.builds.checkout import check_out  # GitPython cannot be imported without git

        tree, out = scratch / "source", scratch / "built"
        check_out(checkout, tree)
        settings = {k: v for k, v in os.environ.items() if k.startswith("UV_")} | uv.index_variables()
        env = (
            environ.inherited() | {k: v for k, v in settings.items() if not is_secret(k, v)} | self.variables
        )
        command = [
            find_uv_bin(),
            "build",
            "--wheel",
            "--python",
            self.python.path,
            "--out-dir",
            str(out),
            str(tree),
        ]
        ended = process.run(command, cwd=tree, env=env, timeout=_BUILD_SECONDS, scratch=scratch)
        wheels = sorted(out.glob("*.whl"))
        if ended.code or not wheels:
            uv.check(ended.output, "build from source")
            if ended.code < 0 and not ended.timed_out:
                raise MachineError("The build from source was killed. Run the same command again.")
            raise NoBuild(f"it does not build:\n{tail(plain(ended.output), 8)}")
        return wheels[0]
