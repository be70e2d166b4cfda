"""Wheelhound's public Python API. It keeps working in every later release; other modules may not."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wheelhound._core import config as _config
from wheelhound._core.errors import MachineError, UsageError, WheelhoundError
from wheelhound._core.results import Finding, Result
from wheelhound.reports.output import Output as _Output
from wheelhound.runners.suites.choose import choose as _choose
from wheelhound.runners.workspace import Workspace as _Workspace
from wheelhound.workflows.bisect import bisect as _bisect

__all__ = ["Finding", "MachineError", "Result", "UsageError", "WheelhoundError", "bisect"]


def bisect(
    command: Sequence[str] = (),
    *,
    good: str | None = None,
    bad: str | None = None,
    suite: str | None = None,
    scan: bool = False,
    match: str | None = None,
    metric: str | None = None,
    fresh: bool = False,
    config: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Result:
    """Do what `wheelhound bisect` does, silently. The result's attributes are the keys of its JSON.

    `settings` are top-level keys of `wheelhound.toml` with `_` for `-`, and `with_` for `with`.
    Raises UsageError where the command exits with 2, and MachineError where it exits with 3.
    """
    if isinstance(command, str):
        raise UsageError('Give the command as a list of words, as in ["python", "check.py"].')
    given = {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in settings.items()
    }
    loaded = _config.load(Path(config) if config else None, given)
    suites = _choose(loaded, [suite] if suite else [], list(command), match=match, metric=metric)
    with _Workspace(loaded) as workspace:
        result = _bisect(workspace, suites, good, bad, scan=scan, fresh=fresh)
        if out:
            _Output(result, loaded.lang).write(Path(out), workspace.home.logs)
    if result.incomplete:
        raise MachineError(result.incomplete)
    return result
