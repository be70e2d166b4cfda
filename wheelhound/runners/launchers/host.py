"""Start commands as they are, with the user's own rights."""

import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar

from wheelhound._core import environ, process
from wheelhound._core.errors import UsageError
from wheelhound.runners.launchers.launcher import Launch, missing


class Host:
    is_sealed: ClassVar[bool] = False

    def inherited(self) -> dict[str, str]:
        return environ.inherited()

    def run(self, launch: Launch) -> process.Exit:
        check_program(launch)
        return start(launch)


def start(launch: Launch, oversteps: Callable[[int], bool] | None = None) -> process.Exit:
    return process.run(
        launch.argv,
        cwd=launch.cwd,
        env=launch.env,
        timeout=launch.timeout,
        scratch=launch.venv.parent,
        heartbeat=launch.heartbeat,
        oversteps=oversteps,
        cancel=launch.cancel,
        attached=launch.attached,
    )


def check_program(launch: Launch) -> None:
    """Raise an error unless the program exists, and would use the venv's Python if it uses any."""
    name = launch.argv[0]
    found = shutil.which(os.path.join(launch.cwd, name) if "/" in name else name, path=launch.env["PATH"])
    if found is None:
        raise missing(name)
    if found.startswith(str(launch.venv)):
        return
    first_line = b""
    with suppress(OSError), open(found, "rb") as stream:
        first_line = stream.readline(300)
    if re.search(r"/python[\d.]*$|/shims/", found) or re.match(rb"#!\s*\S*/python", first_line):
        raise UsageError(
            f"{found} would run on the host's Python, not on the build. "
            "Start the command with `python`, or install the tool with --with."
        )
