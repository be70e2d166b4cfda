"""The files that a suite may read, so that a changed test never reuses old outcomes."""

import hashlib
import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wheelhound._core.home import OUTPUT_MARK
from wheelhound.runners.plan import Plan

_MOST_FILES = 20_000
_HASHED_BYTES = 1 << 20
_CODE = (".py", ".sh", ".toml", ".ini", ".cfg")
_NEVER_READ = (".log", ".pyc")
_AN_OUTPUT = "output"
# A venv, a cache, Wheelhound's home, or one of its reports.
_FOREIGN_MARKS = {"pyvenv.cfg", "CACHEDIR.TAG", "journal.sqlite", OUTPUT_MARK}


def named(plan: Plan) -> list[Path]:
    """The files and folders that the commands name."""
    words = {word.rpartition("=")[2].partition("::")[0] for c in plan.commands for word in c.argv[1:]}
    words |= {command.argv[0] for command in plan.commands if "/" in command.argv[0]}
    words |= {value for value in (plan.spec or {}).values() if isinstance(value, str)}
    paths = (os.path.normpath(os.path.join(plan.cwd, word)) for word in sorted(words) if word)
    return [Path(path) for path in paths if os.path.isfile(path) or os.path.isdir(path)]


def _walk(roots: list[Path]) -> Iterator[str]:
    """Breadth first, so that the limit cuts the files furthest from the test."""
    queue = deque(map(str, dict.fromkeys(roots)))
    seen = set(queue)
    while queue:
        with suppress(OSError):
            folder = queue.popleft()
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            if Path(folder) not in roots and _FOREIGN_MARKS & {entry.name for entry in entries}:
                continue
            for entry in entries:
                if entry.name.startswith(".") or entry.name in ("__pycache__", "node_modules"):
                    continue
                if entry.is_dir(follow_symlinks=False) and entry.path not in seen:
                    queue.append(entry.path)
                elif entry.is_file() and not entry.name.endswith(_NEVER_READ):
                    yield entry.path


def files(plan: Plan) -> list[str]:
    mentioned = named(plan)
    found = dict.fromkeys(str(path) for path in mentioned if path.is_file())
    if plan.spec is not None:  # a built-in suite reads nothing else
        return list(found)
    for script in [path for path in mentioned if path.suffix == ".py"]:
        found |= dict.fromkeys(map(str, sorted(script.parent.glob("*.py"))))
    for path in _walk([*(path for path in mentioned if path.is_dir()), Path(plan.cwd)]):
        if len(found) >= _MOST_FILES:
            break
        found[path] = None
    return list(found)


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


class Inputs:
    """A snapshot. Data files that appear or change while tests run are their outputs."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._stamps = {path: _stamp(path) for path in files(plan)}
        self.contents: dict[str, str] = {}
        for path, stamp in self._stamps.items():
            with suppress(OSError):
                small = os.path.getsize(path) <= _HASHED_BYTES
                self.contents[path] = (
                    hashlib.sha256(Path(path).read_bytes()).hexdigest()[:16] if small else stamp
                )

    def notice_outputs(self) -> bool:
        """Tell whether there are new ones."""
        data = (p for p in files(self._plan) if not p.endswith(_CODE) and self.contents.get(p) != _AN_OUTPUT)
        written = [path for path in data if _stamp(path) != self._stamps.get(path)]
        self.contents |= dict.fromkeys(written, _AN_OUTPUT)
        return bool(written)

    def continues(self, earlier: dict[str, str], killed_in_a_run: bool) -> bool:
        """Whether these are the same inputs. If so, what was known to be output stays known."""
        outputs = {path for path, mark in earlier.items() if mark == _AN_OUTPUT}
        for path in (earlier.keys() | self.contents.keys()) - outputs:
            if path.endswith(_CODE) or (path in earlier and path in self.contents):
                if earlier.get(path) != self.contents.get(path):
                    return False
            elif path in self.contents:
                # A new empty file is most likely where the shell sends our own output.
                if not (killed_in_a_run or self._stamps[path].startswith("0 ")):
                    return False
                outputs.add(path)
        self.contents |= dict.fromkeys(outputs, _AN_OUTPUT)
        return True
