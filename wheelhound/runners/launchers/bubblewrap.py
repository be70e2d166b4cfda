"""Confine a stranger's code with bubblewrap: no network, no home folder, nothing writable but a small /tmp."""

import glob
import os
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from wheelhound._core.errors import UsageError
from wheelhound.runners.launchers.launcher import Launch

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys/devices/system/cpu")
_SETTINGS = ("/etc/ld.so.cache", "/etc/alternatives", "/etc/localtime", "/etc/os-release", "/etc/fonts")
_TEMPORARY_BYTES = 512 << 20
_MOST_PROCESSES = 64
_WORK = "/tmp/work"


@dataclass(frozen=True)
class Bubblewrap:
    """Starts commands on a read-only venv, with a copy of the files in their folder."""

    memory: int  # in bytes, for all of a command's processes together
    is_sealed: ClassVar[bool] = True

    def launch(self, argv: list[str], venv: Path, cwd: Path, env: dict[str, str]) -> Launch:
        return Launch(*_confined(argv, venv, cwd, env), _Warden(self.memory))


def _walls() -> list[str]:
    command = [
        "bwrap",
        "--unshare-all",
        "--unshare-user",
        "--disable-userns",
        "--die-with-parent",
        "--new-session",
    ]
    command += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    for folder in ("/tmp", "/dev/shm"):
        command += ["--size", str(_TEMPORARY_BYTES), "--tmpfs", folder]
    for path in (*_SYSTEM, *_SETTINGS):
        command += ["--ro-bind-try", path, path]
    return command


def require() -> None:
    """Raise UsageError unless the sandbox works on this machine."""
    problem = "bubblewrap is not installed"
    if shutil.which("bwrap"):
        tried = subprocess.run([*_walls(), "true"], capture_output=True, text=True)
        if tried.returncode == 0:
            return
        problem = f"bubblewrap does not work here ({tried.stderr.strip()})"
    raise UsageError(
        f"A report's code is a stranger's, and {problem}. Install bubblewrap 0.8 or later, "
        "or read the code with --dry-run and then pass --no-sandbox."
    )


def _confined(
    argv: list[str], venv: Path, cwd: Path, env: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    prefix = Path(os.path.realpath(venv / "bin/python")).parents[1]
    # Not the interpreter's whole prefix, which may be ~/.local or the home folder itself.
    visible: list[Path | str] = [
        venv,
        prefix / "bin",
        prefix / "lib",
        *filter(os.path.isabs, env.get("LD_LIBRARY_PATH", "").split(":")),
    ]
    command = _walls()
    for path in visible:
        if not Path.home().is_relative_to(path):
            command += ["--ro-bind-try", str(path), str(path)]
    for device in glob.glob("/dev/nvidia*"):
        command += ["--dev-bind", device, device]
    for file in cwd.iterdir():
        command += ["--ro-bind", str(file), f"{_WORK}/{file.name}"]
    command += ["--remount-ro", "/", "--remount-ro", "/dev", "--chdir", _WORK]
    inside = {key: value for key, value in env.items() if not key.lower().endswith("_proxy")}
    inside |= {
        "HOME": "/tmp",
        "TMPDIR": "/tmp",
        "XDG_CACHE_HOME": "/tmp/.cache",
        "PATH": f"{venv}/bin:/usr/bin:/bin",
    }
    return [shutil.which("bwrap") or "bwrap", *command[1:], *argv], inside


class _Warden:
    """Watches the memory of all the processes together, which a limit on each could not."""

    def __init__(self, memory: int) -> None:
        self._memory, self._next = memory, 0.0

    def __call__(self, pid: int) -> bool:
        import psutil

        if time.monotonic() < self._next:
            return False
        self._next, used, family = time.monotonic() + 0.05, 0, []
        with suppress(psutil.Error):
            family = psutil.Process(pid).children(recursive=True)[1:]  # the first is bubblewrap itself
        for member in family:
            with suppress(psutil.Error):
                used += member.memory_info().rss
        return len(family) > _MOST_PROCESSES or used > self._memory
