"""How a suite of many tests talks to the runner: one JSON line per event, so a crash loses nothing."""

from __future__ import annotations

import json
import os
from typing import Any


def emit(event: str, **fields: Any) -> None:
    """`collecting` names each file; `planned` lists the tests; each then has a `start` and a `result`."""
    line = json.dumps(dict(fields, event=event)) + "\n"
    path = os.environ.get("WHEELHOUND_EVENTS")
    if path:
        with open(path, "a") as stream:
            stream.write(line)


def _selection() -> dict[str, Any]:
    path = os.environ.get("WHEELHOUND_SELECTION")
    if not path:
        return {"only": None, "done": []}
    with open(path) as stream:
        return dict(json.load(stream))


def done() -> set[str]:
    """What an earlier process of this run has dealt with."""
    return set(_selection()["done"])


def wanted(tests: list[str]) -> list[str]:
    """Those of the tests that this run is for, and that are not done."""
    selection = _selection()
    only, skipped = selection["only"] and set(selection["only"]), set(selection["done"])
    return [
        t for t in tests if t not in skipped and (only is None or t in only or t.partition("::")[0] in only)
    ]


def spec() -> dict[str, Any]:
    """A built-in suite's settings."""
    with open(os.environ["WHEELHOUND_SPEC"]) as stream:
        return dict(json.load(stream))
