"""Call uv, and tell its refusals from the faults of the network and the machine."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

from wheelhound._core.errors import MachineError, UsageError
from wheelhound._core.text import tail
from wheelhound.builds.containers.image import Image
from wheelhound.builds.containers.tools import run_tool

_NOT_THE_BUILDS_FAULT = re.compile(
    r"(?i)error sending request|failed to fetch|failed to download `|dns error|connection (refused|reset)"
    r"|operation timed out|HTTP status server error|no space left on device|cannot allocate memory"
    r"|Failed to establish a new connection|ReadTimeoutError|Could not resolve host"  # pip's, curl's and git's
)
_NO_LOGIN = re.compile(
    r"lack\s+of\s+valid\s+authentication|\(40(1\s+Unauthorized|3\s+Forbidden)\)|Missing credentials for"
)


class UvFailed(Exception):
    """uv refused the request itself; the network and the machine were fine."""

    def __init__(self, output: str) -> None:
        super().__init__(tail(re.sub(r"(?m)^warning: .*\n", "", output), 12))
        self.output = output


def check(output: str, doing: str) -> None:
    """Raise an error if a failed command's output shows a cause that is no build's."""
    if _NO_LOGIN.search(output):
        raise UsageError(
            f"Cannot {doing}: an index refuses the login. Put one in ~/.netrc or in its URL.\n{tail(output, 8)}"
        )
    if _NOT_THE_BUILDS_FAULT.search(output):
        raise MachineError(f"Cannot {doing}:\n{tail(output, 8)}\nRun the same command again later.")


def uv(
    arguments: Sequence[str],
    *,
    cwd: Path,
    doing: str,
    variables: dict[str, str] | None = None,
    image: Image | None = None,
    remarks: bool = False,
) -> str:
    """Return what uv prints, or its `remarks`. In an `image`, it sees that Python, and builds there."""
    foreign = ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONHOME", "UV_PYTHON", "UV_EXCLUDE_NEWER")
    env = {key: value for key, value in os.environ.items() if key not in foreign} | (variables or {})
    command = [find_uv_bin(), "--color", "never", "--no-progress", *arguments]
    if image:
        own = {
            key: value
            for key, value in env.items()
            if re.match("UV_|SSL_CERT_FILE|NETRC|.*_(?i:proxy)$", key)
        }
        ended = run_tool(image, command, cwd, {"NETRC": str(Path.home() / ".netrc")} | own)
        code, stdout, stderr = ended.code, ended.stdout, ended.stderr
    else:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        code, stdout, stderr = done.returncode, done.stdout, done.stderr
    if code:
        check(stderr, doing)
        if code < 0:
            raise MachineError(f"Cannot {doing}: uv was killed. Run the same command again.")
        raise UvFailed(stderr)
    return stderr if remarks else stdout
