"""One way of failing, as `watch` follows it from build to build."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from wheelhound._core.model import Failure, Outcome, Record
from wheelhound._core.signatures import accuracy, reads_alike, same

_FAR_WORSE = 10
# NumPy, pytest.approx and torch.testing.
_LARGEST = re.compile(r"(?:Max|Greatest) absolute difference(?: among violations)?: *([\w.+-]*\w)")
_COUNT = re.compile(r"Mismatched elements: *(\d+)")


def is_one(a: Failure, b: Failure) -> bool:
    """Tell whether two failures are one. Over months, one function of the package raises errors for many reasons."""
    is_the_packages = a.kind == "exception" and a.frames and b.frames
    return same(a, b) and (not is_the_packages or reads_alike(a.message, b.message))


class Symptom(Record):
    """A failure. With `above`, only where one of its `sizes` is larger than this."""

    failure: Failure
    above: dict[str, float] = {}

    def shows_in(self, outcome: Outcome) -> bool:
        if not (outcome.failure and is_one(outcome.failure, self.failure)):
            return False
        return not self.above or any(size > self.above.get(k, math.inf) for k, size in sizes(outcome).items())

    def is_absent_from(self, outcome: Outcome) -> bool:
        """Tell whether the test got far enough to show it, and did not."""
        if outcome.failure is None:
            return outcome.status == "pass"
        return not (
            outcome.matched is False or self.shows_in(outcome) or hides(outcome.failure, self.failure)
        )


def presence(symptoms: Sequence[Symptom], outcome: Outcome) -> bool | None:
    """Tell whether an outcome shows one of these symptoms. None: it cannot tell. If none is given, all count."""
    if not symptoms:
        return {"fail": True, "pass": False}.get(outcome.status)
    if any(each.shows_in(outcome) for each in symptoms):
        return True
    return False if all(each.is_absent_from(outcome) for each in symptoms) else None


def skip_as_failure(outcome: Outcome) -> Outcome:
    """Return the outcome, with a failure of its own kind if the test did not run or was excused."""
    if outcome.details.get("expected_to_fail"):
        outcome = outcome.but(status="untestable", text="xfail")
    if outcome.status != "untestable":
        return outcome
    return outcome.but(failure=Failure(kind="untestable", message=outcome.summary), matched=None)


def hides(first: Failure, second: Failure) -> bool:
    """Tell whether one failure ends a test before it gets to where the other strikes."""
    if is_one(first, second):
        return False
    if first.kind == "untestable" or (first.on_import and not second.on_import):
        return True
    if second.on_import or not (first.site and second.site):
        return False
    for one, other in zip(first.site.split(","), second.site.split(","), strict=False):
        (file, _, line), (other_file, _, other_line) = one.rpartition(":"), other.rpartition(":")
        if one != other:
            return (
                file == other_file and line.isdigit() and other_line.isdigit() and int(line) < int(other_line)
            )
    return False


def sizes(outcome: Outcome) -> dict[str, float]:
    """Return how wrong a failure says the values are: the `largest` difference, and their `count`."""
    if line := accuracy(outcome.text):
        printed = {"largest": [line.largest], "count": [str(line.count)]}
    else:
        printed = {"largest": _LARGEST.findall(outcome.text), "count": _COUNT.findall(outcome.text)}
    found = {}
    for name, numbers in printed.items():
        with suppress(ValueError, IndexError):
            if number := abs(float(numbers[-1])):
                found[name] = math.inf if math.isnan(number) else number
    return found


def far_above(now: Mapping[str, float], then: Mapping[str, float]) -> dict[str, float]:
    """Return, for each size that has grown tenfold, a limit that lies between the two."""
    return {
        name: math.sqrt(old * now[name]) if math.isfinite(now[name]) else old * _FAR_WORSE
        for name, old in then.items()
        if math.isfinite(old) and now.get(name, 0) >= old * _FAR_WORSE
    }
