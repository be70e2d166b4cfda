"""Confine a stranger's code with bubblewrap: no network, no home folder, nothing writable but a small /tmp."""

import glob
import os
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from wheelhound._core import environ
from wheelhound._core.errors import UsageError
from wheelhound._core.process import Exit
from wheelhound.runners.launchers import host, sandbox
from wheelhound.runners.launchers.launcher import Launch

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys/devices/system/cpu")
_SETTINGS = ("/etc/ld.so.cache", "/etc/alternatives", "/etc/os-release", "/etc/fonts")
# From version 560, NVIDIA's library looks there for its kernel modules. WSL2 has /dev/dxg in their place.
_GPU_FILES = ("/sys/module/nvidia*",)
_GPU_DEVICES = ("/dev/nvidia*", "/dev/dxg")
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_MOST_PROCESSES = 64


@dataclass(frozen=True)
class Bubblewrap:
    """Starts commands on a read-only venv, with a copy of the files in their folder."""

    memory: int  # in bytes, for all of a command's processes together
    is_sealed: ClassVar[bool] = True

    def inherited(self) -> dict[str, str]:
        return environ.inherited()

    def run(self, launch: Launch) -> Exit:
        host.check_program(launch)
        argv, env = _confined(launch.argv, launch.venv, launch.cwd, launch.env)
        return host.start(replace(launch, argv=argv, env=env), _Warden(self.memory))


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
        command += ["--size", str(sandbox.TEMPORARY_BYTES), "--tmpfs", folder]
    for path in (*_SYSTEM, *_SETTINGS):
        command += ["--ro-bind-try", path, path]
    # Libraries read the time zone's name from this link, and a bound file would have none.
    return [*command, "--symlink", "/usr/share/zoneinfo/UTC", "/etc/localtime"]


def obstacle() -> str | None:
    """Return what keeps the sandbox from working on this machine, and its remedy."""
    said = None
    if shutil.which("bwrap"):
        tried = subprocess.run([*_walls(), "true"], capture_output=True, text=True)
        if tried.returncode == 0:
            return None
        said = tried.stderr.strip()
    is_restricted = _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1"
    return _obstacle(said, is_restricted)


def require() -> None:
    """Raise UsageError unless the sandbox works on this machine."""
    if why := obstacle():
        raise UsageError(
            f"A report's code is a stranger's, and {why}. Or give --container IMAGE as the "
            "sandbox; or read the code with --dry-run, and then pass --no-sandbox."
        )


def _obstacle(said: str | None, is_restricted: bool) -> str:
    """Return what is wrong and its remedy, given what bubblewrap said and whether AppArmor restricts it."""
    if said is None:
        return "bubblewrap is not installed. Install version 0.8 or later"
    if "Unknown option" in said:
        return f"this bubblewrap is too old ({said}), as Ubuntu 22.04's is. Install version 0.8 or later"
    if is_restricted:
        return (
            f"AppArmor keeps bubblewrap from making namespaces ({said}), as on Ubuntu 24.04. "
            "Give /usr/bin/bwrap an AppArmor profile with the rule `userns,`"
        )
    return f"bubblewrap does not work here ({said}). Allow unprivileged user namespaces"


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
    for path in (path for pattern in _GPU_FILES for path in glob.glob(pattern)):
        command += ["--ro-bind", path, path]
    for device in (path for pattern in _GPU_DEVICES for path in glob.glob(pattern)):
        command += ["--dev-bind", device, device]
    for file in cwd.iterdir():
        command += ["--ro-bind", str(file), f"{sandbox.WORK}/{file.name}"]
    command += ["--remount-ro", "/", "--remount-ro", "/dev", "--chdir", sandbox.WORK]
    inside = sandbox.variables(env) | {"PATH": f"{venv}/bin:/usr/bin:/bin"}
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
