"""Turn what a command printed, and how it ended, into a test's outcome."""

import math
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from wheelhound._core.crashes import split_stack
from wheelhound._core.faults import machine_fault, missing_library
from wheelhound._core.model import Failure, Fault, Outcome, Values
from wheelhound._core.process import Exit
from wheelhound._core.secrets import redact, without_login
from wheelhound._core.signatures import accuracy, read_failure
from wheelhound._core.text import digest, tail

WALL_TIME = "time"
_UNTESTABLE = 125
_KEPT_PRINTED = 32_000


@dataclass(frozen=True)
class OutcomeReader:
    """Output is judged as it was printed. Secrets are masked only in the text that an outcome keeps."""

    package: str
    tidy: Callable[[str], str]
    match: str | None
    metric: str | None

    def of_command(self, test: str, ended: Exit, expected_error: str | None = None) -> Outcome:
        """Return the outcome of a whole command. With `expected_error`, it must fail, and its output match."""
        outcome = self._of_output(test, ended.output, ended.code, ended.seconds, ended.timed_out)
        if expected_error is not None:
            return _as_expected(outcome, expected_error, self.tidy(ended.output))
        return outcome.but(printed=_printed(self.tidy(ended.stdout))) if outcome.status == "pass" else outcome

    def of_death(self, test: str, ended: Exit) -> Outcome:
        """Return the outcome of a test on which its process had not reported when it ended."""
        return self._of_output(test, ended.output, ended.code or 1, ended.seconds, ended.timed_out)

    def of_event(self, event: dict[str, Any]) -> Outcome:
        """Return the outcome in a `result` event of `guest.protocol`."""
        code = event.get("code") or {"pass": 0, "untestable": _UNTESTABLE}.get(event["status"], 1)
        seconds, hung = event.get("seconds", 0.0), event.get("hung", False)
        outcome = self._of_output(event["test"], event.get("output", ""), code, seconds, hung)
        if outcome.failure and event.get("collection"):
            outcome.failure.on_import = True
        outcome.values = [Values(**values) for values in event.get("values", [])]
        outcome.details |= event.get("details", {})
        return outcome

    def _of_output(self, test: str, output: str, code: int, seconds: float, timed_out: bool) -> Outcome:
        output = self.tidy(output)
        shown = redact(output[-200_000:])
        printed, stack = split_stack(shown) if code else (shown, "")
        text = f"{tail(printed, 28)}\n{stack}".strip() if stack else tail(shown, 40 if code else 8)
        outcome = Outcome(test=test, status="pass", seconds=round(seconds, 4), text=text)
        if (line := accuracy(shown)) and accuracy(outcome.text) != line:
            outcome.text = f"{line}\n…\n{outcome.text}"
        if self.match:
            outcome.matched = bool(re.search(self.match, output, re.MULTILINE))
        if self.metric:
            outcome.metric = _metric(self.metric, output, seconds if code == 0 else None)
        if code == _UNTESTABLE:
            outcome.status = "untestable"
        elif code and not timed_out and (fault := machine_fault(split_stack(output)[0], code, self.package)):
            outcome.status, outcome.details = "fault", {"fault": fault}
            if fault is Fault.MISSING_LIBRARY:
                outcome.details["library"] = missing_library(output)
        elif code or timed_out:
            # The message is cut to length, so it is read from text that is masked already.
            message = read_failure(shown, code, timed_out, self.package).message
            failure = read_failure(output, code, timed_out, self.package).but(message=message)
            outcome.status, outcome.failure = "fail", failure
        return outcome


def masked(stdout: str) -> str:
    """Return an output without its secrets. A line that had a login gets a checksum in its place."""
    lines = stdout.split("\n") if "://" in stdout else [stdout]
    for number, line in enumerate(lines):
        if without_login(line) != line:
            lines[number] += f" [{zlib.crc32(line.encode()) % 10_000}]"
    return redact("\n".join(lines))


def _printed(stdout: str) -> str:
    """Mask it, and cut it to length, so that two outputs which differ still do."""
    printed = masked(stdout)
    rest = printed[_KEPT_PRINTED:]
    return printed[:_KEPT_PRINTED] + (f"\n[and more: {digest(rest)}]" if rest else "")


def _as_expected(outcome: Outcome, pattern: str, output: str) -> Outcome:
    if outcome.status == "pass":
        message = f"the expected error did not come: {pattern}".rstrip(": ")
        failure = Failure(kind="exit", name="0", message=message)
        return outcome.but(status="fail", failure=failure, text=f"{outcome.text}\n{message}".strip())
    if outcome.failure and outcome.failure.kind != "hang" and re.search(pattern, output, re.MULTILINE):
        return outcome.but(status="pass", failure=None)
    return outcome


def _metric(pattern: str, output: str, seconds: float | None) -> float | None:
    if pattern == WALL_TIME:
        return seconds
    for found in reversed(list(re.finditer(pattern, output, re.MULTILINE))):
        with suppress(ValueError, TypeError):
            number = float(found[1] if found.re.groups else found[0])
            return number if math.isfinite(number) else None
    return None
