"""Ways to make a wheel in a checkout."""

import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from packaging.utils import canonicalize_name
from uv import find_uv_bin

from wheelhound._core.errors import MachineError, NoBuild
from wheelhound._core.text import digest, plain, shortened, tail
from wheelhound.builds import uv
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.source.monorepo import BUILD_FILES, table
from wheelhound.builds.source.tools import Tools

_DEFAULT_REQUIRES = ["setuptools>=40.8.0", "wheel"]
_TELLING_LINES = (
    re.compile(r"(?m)^.*(?::\d+(?::\d+)?: (?:fatal )?error|: fatal error|undefined reference|ERROR: ).*$"),
    re.compile(r"(?m)^[\w.]*(?:Error|Exception): .*$"),
)


@dataclass(frozen=True)
class Order:
    """One wheel to make."""

    project: Path  # the folder to build in
    package: str | None
    tools: Tools
    as_of: str | None  # the time whose build tools are used; None is today
    variables: dict[str, str]
    scratch: Path


class Builder(Protocol):
    def requirements(self, project: Path) -> list[str]:
        """Return what must be installed to build, as far as files say."""

    def build(self, order: Order) -> Path:
        """Make the wheel and return its path. Raise NoBuild if the sources do not build."""


def failure(output: str) -> NoBuild:
    """Return the error for a failed build. Its first line says what went wrong."""
    output = plain(output).strip()
    telling = next((found for pattern in _TELLING_LINES if (found := pattern.findall(output))), None)
    headline = telling[0] if telling else output.rpartition("\n")[2]
    return NoBuild(f"it does not build: {shortened(headline.strip(), 300)}\n{tail(output, 12)}")


def _run(order: Order, argv: Sequence[str], cwd: Path, more: Mapping[str, str] = {}) -> None:
    ended = order.tools.run(argv, cwd, order.variables | dict(more), order.scratch)
    if ended.code:
        uv.check(ended.output, "build from source")
        if (ended.code < 0 and not ended.timed_out) or "Killed signal terminated program" in ended.output:
            raise MachineError("The build from source was killed. Run the same command again.")
        raise failure(ended.output or f"it ended with exit code {ended.code}")


def _declared(project: Path) -> list[str]:
    file = project / "pyproject.toml"
    text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else None
    requires = table(text, "build-system").get("requires", _DEFAULT_REQUIRES)
    return list(map(str, requires))


class BackendBuilder:
    """The project's own build backend, in the kept venv of tools."""

    def __init__(self, python: Interpreter) -> None:
        self._python = python
        self._asked: dict[str, set[str]] = {}  # what the backend asks for besides, by its settings

    def requirements(self, project: Path) -> list[str]:
        return _declared(project)

    def build(self, order: Order) -> Path:
        from build import BuildBackendException, BuildException, ProjectBuilder
        from pyproject_hooks import BuildBackendWarning

        warnings.simplefilter("ignore", BuildBackendWarning)  # the hooks repeat each backend's on our stderr

        def runner(
            cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
        ) -> None:
            _run(order, cmd, Path(cwd or order.project), extra_environ or {})

        try:
            backend = ProjectBuilder(order.project, order.tools.python, runner)
            self._install(order, lambda: backend.get_requires_for_build("wheel"))
            return Path(backend.build("wheel", order.scratch / "built"))
        except uv.UvFailed:
            return self._with_uv(order)
        except BuildBackendException as error:
            if isinstance(error.exception, NoBuild | MachineError):
                raise error.exception from None
            raise failure(f"{error}\n{getattr(error.exception, 'traceback', '')}") from None
        except BuildException as error:
            raise failure(str(error)) from None

    def _install(self, order: Order, ask: Callable[[], set[str]]) -> None:
        tools, declared = order.tools, self.requirements(order.project)
        files = [order.project / name for name in BUILD_FILES]
        key = digest([file.read_bytes() for file in files if file.is_file()], order.as_of)
        if key not in self._asked:
            tools.install(tools.resolve(declared, order.as_of))
            self._asked[key] = ask()
        tools.install(tools.resolve([*declared, *self._asked[key]], order.as_of))

    def _with_uv(self, order: Order) -> Path:
        """The tools are on no index. uv also reads the project's own `tool.uv` for where they are."""
        out = order.scratch / "built"
        command = [find_uv_bin(), "build", "--wheel", "--python", self._python.path, "--out-dir", str(out)]
        _run(order, [*command, str(order.project)], order.project)
        return min(out.glob("*.whl"))


@dataclass(frozen=True)
class CommandBuilder:
    """The user's shell command. It finds `python`, `pip`, `build`, `uv` and the declared tools on its PATH."""

    command: str
    python: Interpreter

    def requirements(self, project: Path) -> list[str]:
        return [*_declared(project), "pip", "build"]

    def build(self, order: Order) -> Path:
        tools, wanted = order.tools, tuple[str, ...]()
        for requirements in (["pip"], _declared(order.project), self.requirements(order.project)):
            with suppress(uv.UvFailed):  # the command may well bring its own
                wanted = tools.resolve(requirements, order.as_of)
        tools.distrust()  # the last build's command may have installed anything
        tools.install(wanted, with_system_packages=True)
        Path(tools.python).with_name("uv").unlink(missing_ok=True)
        Path(tools.python).with_name("uv").symlink_to(find_uv_bin())
        tree = next(
            folder for folder in (order.project, *order.project.parents) if (folder / ".git").is_dir()
        )
        before = _wheels(tree)
        _run(order, ["/bin/sh", "-c", self.command], order.project)
        made = sorted(_wheels(tree) - before, reverse=True)
        name = canonicalize_name((order.package or "").partition("[")[0])
        own = [path for _, path in made if not name or canonicalize_name(path.name.partition("-")[0]) == name]
        if not own:
            wanted_wheel = f"wheel of {name}" if name else "wheel"
            raise NoBuild(
                f"it does not build: --builder left no {wanted_wheel} in the checkout. Have it write to dist/."
            )
        return own[0]


def _wheels(tree: Path) -> set[tuple[int, Path]]:
    """Return each wheel under a folder, with its time."""
    paths = (
        Path(parent, name) for parent, _, names in os.walk(tree) for name in names if name.endswith(".whl")
    )
    return {(path.lstat().st_mtime_ns, path) for path in paths}
