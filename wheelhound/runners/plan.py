"""A suite as the commands to run."""

import os
import re
import shlex
from pathlib import Path

from pydantic import ValidationError

from wheelhound._core.config import Config, Suite, explain
from wheelhound._core.errors import UsageError
from wheelhound._core.model import Record

WALL_TIME = "time"


class Command(Record):
    test: str
    argv: list[str]


class Plan(Record):
    name: str
    cwd: str
    commands: list[Command]
    per_test: bool = False  # the command reports each of its tests, through `kernels.protocol`
    needs: list[str] = []
    timeout: float | None = None
    match: str | None = None
    metric: str | None = None
    url: str | None = None


def _is_pytest(argv: list[str]) -> bool:
    program = os.path.basename(argv[0])
    return program in ("pytest", "py.test") or (
        bool(re.fullmatch(r"python[\d.]*|coverage", program)) and "-m\0pytest\0" in "\0".join([*argv, ""])
    )


def plan(name: str, suite: Suite) -> Plan:
    cwd = Path(suite.cwd).absolute()
    if not cwd.is_dir():
        raise UsageError(f"The folder {cwd} of suite {name} does not exist. Correct its `cwd`.")
    assert suite.command
    pytest = _is_pytest(suite.command)
    return Plan(
        name=name,
        cwd=str(cwd),
        commands=[Command(test=shlex.join(suite.command), argv=suite.command)],
        per_test=pytest,
        needs=["pytest"] if pytest else [],
        timeout=suite.timeout,
        match=suite.match,
        metric=suite.metric,
        url=suite.url,
    )


def choose(config: Config, names: list[str], command: list[str], **overrides: str | None) -> list[Plan]:
    """The command, else the named suites, else every configured suite."""
    if names and command:
        raise UsageError("Give either --suite or a command after `--`, not both.")
    known = config.suites
    for name in names:
        if name not in known:
            raise UsageError(f"No suite is named {name}. Known: {', '.join(known) or 'none'}.")
    suites = {"command": Suite(command=command)} if command else {n: known[n] for n in names or config.suites}
    if not suites:
        raise UsageError("Nothing to test. Put a command after `--`, or name a suite with --suite.")
    given = {key: value for key, value in overrides.items() if value is not None}
    try:
        return [
            plan(name, Suite.model_validate(s.model_dump(exclude_unset=True) | given))
            for name, s in suites.items()
        ]
    except ValidationError as error:
        raise UsageError(explain(error)) from None
