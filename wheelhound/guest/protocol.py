"""How a suite of many tests talks to the runner: one JSON line per event, so a crash loses nothing."""

from __future__ import annotations

import json
import os
import re
from typing import Any

_REPEAT = re.compile(r" \(\d+\)$")
_EVENTS = os.environ.get("WHEELHOUND_EVENTS")  # now, since a test may clear the environment


def emit(event: str, **fields: Any) -> None:
    """`collecting` names each file; `planned` lists the tests; each then has a `start` and a `result`."""
    line = json.dumps(dict(fields, event=event)) + "\n"
    if _EVENTS:
        with open(_EVENTS, "ab", buffering=0) as stream:  # one write, since processes may report side by side
            stream.write(line.encode())


def selection() -> dict[str, Any]:
    """What the runner asks of this start of the command. `runners/suites/per_test.py` has the keys."""
    path = os.environ.get("WHEELHOUND_SELECTION")
    if not path:
        return {"only": None, "done": []}
    with open(path) as stream:
        return dict(json.load(stream))


def numbered(test: str, count: int) -> str:
    """The name of a test when one command runs it for the `count`th time."""
    return test if count == 1 else f"{test} ({count})"


def unnumbered(test: str) -> str:
    return _REPEAT.sub("", test)


def wanted(tests: list[str]) -> list[str]:
    """Those of the tests that this run is for, and that no earlier start of the command has dealt with."""
    asked = selection()
    only, done = set(map(unnumbered, asked["only"] or ())), set(asked["done"])
    return [
        test
        for test in tests
        if test not in done and (not only or unnumbered(test) in only or test.partition("::")[0] in only)
    ]


def spec() -> dict[str, Any]:
    """A built-in suite's settings."""
    with open(os.environ["WHEELHOUND_SPEC"]) as stream:
        return dict(json.load(stream))
