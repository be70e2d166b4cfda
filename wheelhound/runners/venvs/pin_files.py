"""Read a file of pins, as it is or as a commit had it."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelhound._core.errors import UsageError
from wheelhound._core.home import Home
from wheelhound._core.text import read_text
from wheelhound.builds.git import Repository
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.uv import UvFailed, uv
from wheelhound.runners.venvs.requirements import requirement_lines

FOR_TESTS = ("test", "tests", "testing")  # the extras and groups that tests are taken to need
_FORMS = "pip freeze's output, a requirements.txt, a uv.lock or a pylock.toml"
_EXPORT = "export --frozen --no-hashes --no-emit-project --no-editable --no-header --no-annotate"


@dataclass(frozen=True)
class PinFile:
    lines: list[str]
    written: str | None = None  # the time of its commit


class PinFiles:
    """A REF is a PATH, or REVISION:PATH in the repository of the working directory."""

    def __init__(self, home: Home, python: Interpreter) -> None:
        self._home, self._python = home, python

    def read(self, ref: str) -> PinFile:
        if (path := Path(ref).expanduser()).is_file():
            return PinFile(self._lines(ref, path.absolute()))
        repository, commit, inner = self._in_git(ref)
        # A requirements file may include others.
        wanted = [
            p for p in repository.tree(commit) if p == inner or re.search(r"(?i)(req|constr).*\.(txt|in)$", p)
        ]
        with self._home.scratch() as scratch:
            for name, data in repository.contents(commit, wanted).items():
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(data)
            lines = self._lines(ref, scratch / inner)
            lines = [line for each in lines for line in _at_home(each, scratch, repository.path.absolute())]
        return PinFile(lines, repository.time(commit).isoformat())

    def earlier(self, ref: str) -> list[str]:
        """Return REFs of a file's earlier states, newest first, if git has any."""
        with suppress(UsageError):
            repository, commit, inner = self._in_git(f"HEAD:{ref}" if Path(ref).is_file() else ref)
            return [f"{each[:10]}:{inner}" for each in repository.touching(commit, inner)]
        return []

    def _in_git(self, ref: str) -> tuple[Repository, str, str]:
        revision, _, path = ref.rpartition(":")
        if not (revision and path):
            raise UsageError(
                f"{ref} is neither a date nor a file. With --dependencies, give a date such as 2025-03-31, "
                f"or {_FORMS}, also as REVISION:PATH."
            )
        try:
            repository = Repository(".", self._home)
        except UsageError:
            raise UsageError(f"There is no file {ref}, and no git repository here to take it from.") from None
        commit, root = repository.resolve(revision), repository.path.resolve()
        from_here = (
            [str(Path(path).resolve().relative_to(root))] if Path(path).resolve().is_relative_to(root) else []
        )
        for inner in [*from_here, path]:
            if inner in repository.tree(commit):
                return repository, commit, inner
        raise UsageError(f"{revision} has no file {path}. Check the path.")

    def _lines(self, ref: str, path: Path) -> list[str]:
        text = read_text(path, "a file of pins")
        try:
            if (
                re.search(r"(?m)^\[\[packages?\]\]|^lock-version|^requires-python", text)
                or path.name == "uv.lock"
            ):
                return self._locked(text, path.parent)
            lines = [re.sub(r"^(-e|--editable)[ =]+", "", line) for line in requirement_lines(path)]
            if unreadable := next((line for line in lines if not _is_requirement(line)), None):
                raise ValueError(f"`{unreadable[:100]}` is no requirement")
            if not lines:
                raise ValueError("it lists no package")
        except (UvFailed, ValueError) as error:
            raise UsageError(f"Cannot read {ref}: {error}\nGive {_FORMS}.") from None
        return lines

    def _locked(self, text: str, folder: Path) -> list[str]:
        table, python = tomllib.loads(text), self._python
        with self._home.scratch() as scratch:
            if "lock-version" in table:
                (scratch / "pylock.toml").write_text(text, encoding="utf-8")
                command = ["pip", "install", "--dry-run", "--target", "none", "--python", python.path]
                command += ["-r", "pylock.toml"]
                said = uv(command, cwd=scratch, doing="read the lock file", image=python.image, remarks=True)
                listed = re.sub(r"(?m)==\S+ \(from (.*)\)$", r" @ \1", said)
                lines = re.findall(r"(?m)^ \+ (.*)$", listed)
            else:
                (scratch / "uv.lock").write_text(text, encoding="utf-8")
                command = [*_EXPORT.split(), *_for_tests(table), "--project", "."]
                said = uv(command, cwd=scratch, doing="read the lock file")
                (scratch / "pins.txt").write_text(said, encoding="utf-8")
                lines = list(requirement_lines(scratch / "pins.txt"))
            return [line for each in lines for line in _at_home(each, scratch, folder)]


def _for_tests(lock: dict[str, Any]) -> Iterator[str]:
    """Yield uv's options for those extras and groups of a uv.lock's project that are named for tests."""
    for package in lock.get("package", ()):
        if "." in package.get("source", {}).values():
            yield from (
                f"--extra={name}" for name in FOR_TESTS if name in package.get("optional-dependencies", ())
            )
            yield from (
                f"--group={name}" for name in FOR_TESTS if name in package.get("dev-dependencies", ())
            )


def _is_requirement(line: str) -> bool:
    return bool(re.match(r"-[a-z]|--[a-z]|/|[a-z+]+://|[A-Za-z0-9][\w.-]*\s*($|[\[<>;@(]|[=!~]=)", line))


def _at_home(line: str, copy: Path, home: Path) -> Iterator[str]:
    """Yield a line with its local paths led from a copy back to the real folder."""
    if line.startswith(("-c", "--constraint")) and copy.as_uri() in line:
        return  # that file has moved on since
    yield line.replace(copy.as_uri(), home.as_uri())
