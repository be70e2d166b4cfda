"""Run one command in a new container, and leave none behind."""

import fcntl
import json
import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from wheelhound import guest
from wheelhound._core import process
from wheelhound._core.errors import MachineError, UsageError
from wheelhound._core.text import tail
from wheelhound.builds.containers.image import Image

_ENTRY = str(Path(guest.__file__).with_name("container_entry.py"))
_KILLED = 137
OPEN = ("--network=host", "--ipc=host", "--pids-limit=-1")  # as free as a process of the host


def volume(path: str, inside: str | None = None, writable: bool = False) -> str:
    """Return the option that shows a file or folder in a container, by default at its own path."""
    if ":" in path:
        raise UsageError(f"A container engine cannot mount {path}, because of the colon. Rename it.")
    return f"--volume={path}:{inside or path}:{'rw' if writable else 'ro'}"


def volumes(writable: Iterable[str], read_only: Iterable[str] = ()) -> list[str]:
    """Return the options for those of these paths that exist, and that no other of them holds."""
    modes = {os.path.normpath(path): False for path in read_only}
    modes |= {os.path.normpath(path): True for path in writable}
    return [
        volume(path, writable=mode)
        for path, mode in sorted(modes.items())
        if os.path.exists(path)
        and not any(modes.get(str(parent), -1) >= mode for parent in Path(path).parents)
    ]


def run(
    image: Image,
    argv: Sequence[str],
    *,
    cwd: Path | str,
    env: Mapping[str, str],
    options: Sequence[str],
    scratch: Path,
    attached: bool = False,
    **limits: Any,
) -> process.Exit:
    """Do what `process.run` does, in the image. The command gets exactly `env`, and the engine the `options`."""
    name = f"wheelhound-{uuid.uuid4().hex[:12]}"
    # In a file, so that no variable shows in a process listing or in the engine's records.
    with tempfile.NamedTemporaryFile("w", dir=scratch) as order:
        json.dump([list(argv), dict(env), str(cwd), "" if attached else name], order)
        order.flush()
        fcntl.flock(order, fcntl.LOCK_EX)
        command = [*image.command, f"--name={name}", *options, *(["--interactive"] if attached else [])]
        command += [volume(_ENTRY, "/.wheelhound/entry.py"), volume(order.name, "/.wheelhound/order")]
        command += ["--workdir=/", f"--entrypoint={image.python}", image.id]
        ended = process.run(
            [*command, "-I", "-S", "/.wheelhound/entry.py", "/.wheelhound/order"],
            cwd=scratch,
            env=os.environ,
            scratch=scratch,
            attached=attached,
            stop=[image.engine, "rm", "--force", name],
            **limits,
        )
    said = re.search(rf"\n{name} (\d+) (-?\d+) ([\d.]+)\n", ended.stderr)
    if attached or ended.timed_out:
        return ended
    if not said and ended.code == _KILLED:
        return replace(ended, code=-9)
    if not said:
        raise MachineError(
            f"{os.path.basename(image.engine)} failed to run {image.name}, which says nothing about the build. "
            f"Mend it and run the same command again.\n{tail(ended.stderr, 6)}"
        )
    if error := int(said[1]):
        raise OSError(error, os.strerror(error), argv[0])
    return replace(ended, code=int(said[2]), seconds=float(said[3]), stderr=ended.stderr.replace(said[0], ""))
