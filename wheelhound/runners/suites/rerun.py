"""The shell line that runs one test alone, as its script would have."""

import os
import re
import shlex

from wheelhound._core.secrets import is_secret, redact
from wheelhound.runners.shell import Shell
from wheelhound.runners.suites.events import Event

# Those that shells, make, Python and the test runners set by themselves.
_AUTOMATIC = re.compile(r"_?|PATH|(OLD)?PWD|SHLVL|LC_CTYPE|M(AKE|FLAGS)\w*|(WHEELHOUND|PYTEST_XDIST)_\w+")


def rerun_line(launch: Event, shell: Shell) -> str | None:
    """Return the line for a test's launch, to be run in the suite's folder. None if it reported too little."""
    if not launch.get("address"):
        return None
    cwd, start = os.path.realpath(shell.cwd), os.path.realpath(launch["cwd"])

    def portable(word: str) -> str:
        word = shell.tidy(word)
        for spelling in {shell.cwd, cwd}:
            word = re.sub(rf"(?<![^=:]){re.escape(spelling)}(?![^/:])", os.path.relpath(cwd, start), word)
        return shlex.quote(word)

    variables = [
        f"{name}={portable(value)}"
        for name, value in sorted(launch["variables"].items())
        if shell.variables.get(name) != value
        and name.isidentifier()
        and not (_AUTOMATIC.fullmatch(name) or is_secret(name, value))
    ]
    line = " ".join([*variables, *map(portable, launch["runner"] + launch["address"])])
    return redact(line if start == cwd else f"(cd {shlex.quote(os.path.relpath(start, cwd))} && {line})")
