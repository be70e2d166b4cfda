"""Turn what a command printed, and how it ended, into a test's outcome."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from wheelhound._core import secrets
from wheelhound._core.model import Failure, Outcome, Values
from wheelhound._core.process import Exit
from wheelhound._core.signatures import accuracy, machine_fault, read_failure
from wheelhound._core.text import digest, plain, tail
from wheelhound.runners.plan import WALL_TIME, Command, Plan

_UNTESTABLE = 125
_KEPT_PRINTED = 32_000


class Outcomes:
    def __init__(self, plan: Plan, venv: Path) -> None:
        self._plan, self._venv = plan, venv

    def tidy(self, text: str) -> str:
        return secrets.redact(plain(text)).replace(str(self._venv), "<venv>")

    def of_command(self, command: Command, ended: Exit) -> Outcome:
        outcome = self._of_output(command.test, ended.output, ended.code, ended.seconds, ended.timed_out)
        if command.expected_error is not None:
            return _as_expected(outcome, command.expected_error, self.tidy(ended.output))
        if outcome.status == "pass":
            printed = self.tidy(ended.stdout)
            rest = printed[_KEPT_PRINTED:]
            outcome.printed = printed[:_KEPT_PRINTED] + (f"\n[and more: {digest(rest)}]" if rest else "")
        return outcome

    def of_death(self, test: str, ended: Exit) -> Outcome:
        """The process ended before it had reported on this test."""
        return self._of_output(test, ended.output, ended.code or 1, ended.seconds, ended.timed_out)

    def _of_output(
        self, test: str, output: str, code: int, seconds: float, timed_out: bool = False
    ) -> Outcome:
        output = self.tidy(output)
        outcome = Outcome(
            test=test, status="pass", seconds=round(seconds, 4), text=tail(output, 40 if code else 8)
        )
        if (line := accuracy(output[-200_000:])) and accuracy(outcome.text) != line:
            outcome.text = f"{line}\n…\n{outcome.text}"
        if self._plan.match:
            outcome.matched = bool(re.search(self._plan.match, output, re.MULTILINE))
        if self._plan.metric:
            outcome.metric = _metric(self._plan.metric, output, seconds if code == 0 else None)
        if code == _UNTESTABLE:
            outcome.status = "untestable"
        elif code and not timed_out and (fault := machine_fault(output, code)):
            outcome.status, outcome.details = "fault", {"fault": fault}
        elif code or timed_out:
            outcome.status, outcome.failure = "fail", read_failure(output, code, timed_out)
        return outcome

    def of_event(self, event: dict[str, Any]) -> Outcome:
        code = event.get("code") or {"pass": 0, "untestable": _UNTESTABLE}.get(event["status"], 1)
        seconds, hung = event.get("seconds", 0.0), event.get("hung", False)
        outcome = self._of_output(event["test"], event.get("output", ""), code, seconds, hung)
        if outcome.failure and event.get("collection"):
            outcome.failure.on_import = True
        outcome.values = [Values(**values) for values in event.get("values", [])]
        outcome.details |= event.get("details", {})
        return outcome


def _as_expected(outcome: Outcome, pattern: str, output: str) -> Outcome:
    if outcome.status == "pass":
        message = f"the expected error did not come: {pattern}".rstrip(": ")
        outcome.status, outcome.failure = "fail", Failure(kind="exit", name="0", message=message)
        outcome.text = f"{outcome.text}\n{message}".strip()
    elif outcome.failure and outcome.failure.kind != "hang" and re.search(pattern, output, re.MULTILINE):
        outcome.status, outcome.failure = "pass", None
    return outcome


def _metric(pattern: str, output: str, seconds: float | None) -> float | None:
    if pattern == WALL_TIME:
        return seconds
    for found in reversed(list(re.finditer(pattern, output, re.MULTILINE))):
        with suppress(ValueError, TypeError):
            number = float(found[1] if found.re.groups else found[0])
            return number if math.isfinite(number) else None
    return None
