"""The crontab line that runs `watch`."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from wheelhound._core import environ
from wheelhound._core.errors import MachineError, UsageError
from wheelhound._core.home import Home
from wheelhound._core.secrets import is_secret
from wheelhound._core.text import digest

_LONGEST_COMMAND = 990  # Debian's cron takes no more
_FILES = re.compile(
    r"(UV|PIP)_CONFIG_FILE|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|(PIP|SSL)_(CLIENT_)?CERT|NETRC"
)
_NETWORK = re.compile(
    rf"{_FILES.pattern}|WHEELHOUND_HOME|XDG_(DATA|CACHE|CONFIG)_HOME|(?i:\w+_proxy)"
    r"|(UV|PIP)_\w*(INDEX|FIND_LINKS|_HOST|TIMEOUT|NATIVE_TLS|SYSTEM_CERTS)\w*"
)
_WHEN = re.compile(r"@(hourly|daily|weekly|monthly)|([\w*/,-]+ +){4}[\w*/,-]+")


def _tag(config: Path) -> str:
    return f"# wheelhound:{digest(str(config))[:8]}"


def left_out() -> list[str]:
    """Return the variables that a tick would use, and that hold a secret."""
    return sorted(
        name for name, value in os.environ.items() if _NETWORK.fullmatch(name) and is_secret(name, value)
    )


def line(config: Path, when: str) -> str:
    """cron's environment is nearly empty, so the line carries what a tick needs. Never a token."""
    if not _WHEN.fullmatch(when.strip()):
        raise UsageError(f"{when!r} is not a cron schedule. Give five fields, as in '17 * * * *', or @daily.")
    tools = (shutil.which(name) for name in ("git", "nvidia-smi", "bwrap"))
    path = dict.fromkeys(
        [*(os.path.dirname(tool) for tool in tools if tool), "/usr/local/bin", "/usr/bin", "/bin"]
    )
    variables = {k: v for k, v in os.environ.items() if _NETWORK.fullmatch(k) and not is_secret(k, v)}
    variables |= {
        k: os.path.abspath(os.path.expanduser(v)) for k, v in variables.items() if v and _FILES.fullmatch(k)
    }
    variables |= environ.tuning() | {"PATH": os.pathsep.join(path)}
    if "WHEELHOUND_HOME" in variables:
        variables["WHEELHOUND_HOME"] = str(Home().state)
    words = [
        "env",
        *(f"{k}={v}" for k, v in variables.items()),
        sys.executable,
        "-P",
        "-m",
        "wheelhound",
        "watch",
    ]
    command = f"cd {shlex.quote(str(config.parent))} && {shlex.join([*words, '--config', config.name])}"
    if "\n" in command or "\\%" in command or len(command.encode()) > _LONGEST_COMMAND - 30:
        raise UsageError(
            "The paths and variables do not fit on a crontab line. Use a systemd timer (docs/watch.md)."
        )
    # In a crontab, a bare % ends the command.
    return f"{when.strip()} {command} {_tag(config)}".replace("%", "\\%")


def replace(config: Path, new: str | None) -> bool:
    """Put `new` in place of this configuration's line, and tell whether there was one."""
    if not shutil.which("crontab"):
        raise UsageError(
            "There is no `crontab` program. Install cron, or use a systemd timer (docs/watch.md)."
        )
    listed = subprocess.run(["crontab", "-l"], capture_output=True, env=os.environ | {"LC_ALL": "C"})
    if listed.returncode and b"no crontab" not in listed.stderr:
        raise MachineError(
            f"Cannot read the crontab, so it is left alone: {listed.stderr.decode(errors='replace')}"
        )
    lines = listed.stdout.splitlines()
    others = [each for each in lines if not each.rstrip().endswith(_tag(config).encode())]
    wanted = others + ([os.fsencode(new)] if new else [])
    if wanted != lines:
        written = subprocess.run(
            ["crontab", "-"], input=b"".join(each + b"\n" for each in wanted), capture_output=True
        )
        if written.returncode:
            raise UsageError(
                f"crontab refused the line: {written.stderr.decode(errors='replace')}Check --when."
            )
    return len(others) < len(lines)
