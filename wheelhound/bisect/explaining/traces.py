"""Pure: compare the calls that one program made on two sides, and say which to suspect."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from wheelhound.kernels.calls import Call

DIED = "died"


@dataclass
class Traced:
    """One call. Its inputs and outputs are names of prints."""

    at: list[int]  # the process, and the call's number in it
    api: str
    place: str
    line: str
    inputs: list[str]
    outputs: list[str]
    failure: str | None = DIED  # or what it raised

    @property
    def kind(self) -> Call:
        return Call(self.api, (), {})


class Trace:
    """What `kernels.tracing.tracer` recorded."""

    def __init__(self, records: Iterable[dict[str, Any]]) -> None:
        self.calls: list[Traced] = []
        self.prints: dict[str, dict[str, Any]] = {}
        self.is_cut = False
        for record in records:
            if "print" in record:
                self.prints[record["print"]] = record
            elif "start" in record:
                self.calls.append(
                    Traced(
                        record["start"], record["api"], record["place"], record["line"], record["inputs"], []
                    )
                )
            elif "end" in record:
                self.calls[-1].outputs, self.calls[-1].failure = (
                    record.get("outputs", []),
                    record.get("raised"),
                )
            else:
                self.is_cut = True


class Compared:
    """Two traces, aligned on the caller's line and the function. Calls are known by their number in the broken one."""

    def __init__(self, sound: Trace, broken: Trace) -> None:
        self._sound, self.broken = sound, broken
        theirs, own = ([(call.place, call.api) for call in trace.calls] for trace in (sound, broken))
        blocks = difflib.SequenceMatcher(None, own, theirs, autojunk=False).get_matching_blocks()
        self.twins = {a + step: sound.calls[b + step] for a, b, size in blocks for step in range(size)}

    def _is_close(self, own: str, theirs: str) -> bool:
        got, want = self.broken.prints[own], self._sound.prints[theirs]
        return own == theirs or (
            got["kind"] == want["kind"]
            and np.allclose(got["sample"], want["sample"], want["rtol"], want["atol"], equal_nan=True)
        )

    def _differing(self, own: list[str], theirs: list[str]) -> list[str]:
        if len(own) != len(theirs):
            return own or theirs
        return [name for name, other in zip(own, theirs, strict=True) if not self._is_close(name, other)]

    def _other_inputs(self, number: int) -> list[str]:
        return self._differing(self.broken.calls[number].inputs, self.twins[number].inputs)

    def _ends_otherwise(self, number: int) -> bool:
        twin = self.twins.get(number)
        return self.broken.calls[number].failure != (twin.failure if twin else None)

    def _is_origin(self, number: int) -> bool:
        """Tell whether a call's result differs although its inputs agree."""
        call, twin = self.broken.calls[number], self.twins.get(number)
        if not twin or call.line != twin.line or self._other_inputs(number):
            return False
        return self._ends_otherwise(number) or bool(
            not call.kind.is_random and self._differing(call.outputs, twin.outputs)
        )

    def origins(self) -> list[int]:
        return list(filter(self._is_origin, range(len(self.broken.calls))))

    def _last_difference(self) -> Iterator[int]:
        for number in reversed(range(len(self.broken.calls))):
            is_twinned = number in self.twins
            if self._ends_otherwise(number) or (
                is_twinned and (self._other_inputs(number) or self._is_origin(number))
            ):
                yield number
                return

    def behind_the_failure(self) -> list[int]:
        """Follow the last difference, which is nearest to the failure, back to where it began. Return those calls."""
        calls, waiting = self.broken.calls, list(self._last_difference())
        fatal = [number for number in waiting if self._ends_otherwise(number)]
        origins, seen = set[int](), set(waiting)
        while waiting:
            number = waiting.pop()
            if self._is_origin(number):
                origins.add(number)
                continue
            inputs = self._other_inputs(number) if number in self.twins else []
            makers = [
                next((n for n in reversed(range(number)) if name in calls[n].outputs), None)
                for name in inputs
            ]
            waiting += (new := {maker for maker in makers if maker is not None} - seen)
            seen |= new
        return list(dict.fromkeys([*fatal, *sorted(origins)]))
