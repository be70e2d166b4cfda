"""The op: trace a program's calls of Paddle on two sides, and name the one at which they part."""

import base64
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from wheelhound._core.errors import MachineError
from wheelhound._core.explanations import GuiltyCall, LeftOut
from wheelhound._core.model import Failure
from wheelhound._core.text import shortened
from wheelhound.bisect.explaining.fewest import ever_fewer
from wheelhound.bisect.explaining.replays import SCRIPT, Replay, Side, is_at_home, outcome_of
from wheelhound.bisect.explaining.subject import Subject, is_alike
from wheelhound.bisect.explaining.traces import DIED, Compared, Trace, Traced
from wheelhound.bisect.search.labels import printed_lines
from wheelhound.bisect.search.values import against
from wheelhound.builds.timeline import Point
from wheelhound.kernels import calls
from wheelhound.projects.paddle import PADDLE
from wheelhound.runners.suites.scratch import ScratchSuite
from wheelhound.runners.suites.suite import Command

LAUNCHER = "tracing.launch"
Answer = dict[str, Any]  # of the launcher
_MOST_SUSPECTS = 6
_SLOWDOWN = 3  # of a program that is traced


def unpacked(answer: dict[str, Any]) -> dict[str, Any]:
    """Return what the launcher printed."""
    if "packed" not in answer:
        raise MachineError(f"The tracer failed: {answer.get('error', '').strip().rpartition(chr(10))[2]}")
    return dict(json.loads(zlib.decompress(base64.b64decode(answer["packed"]))))


@dataclass(frozen=True)
class _Suspect:
    call: Traced
    twin: Traced | None  # on the sound side
    gradients: bool


@dataclass(frozen=True)
class Tracing:
    """For a program that has this `failure` on the broken side. If it `is_fix`, the sound side is the newer."""

    argv: list[str]
    sound: Side
    broken: Side
    failure: Failure | None = None
    is_fix: bool = False
    check_time: Callable[[], None] = lambda: None
    trusts_errors: bool = True  # the broken side should refuse what the sound one does

    def guilty_call(self) -> GuiltyCall:
        """Return the first suspect that differs by itself too and causes the failure, or raise LeftOut."""
        good, bad = self._traced("calls")
        if self.failure and self.failure.kind != "output" and bad["code"] == 0:
            raise LeftOut("not_when_traced")
        compared, differing = _compared(good, bad), list[tuple[_Suspect, GuiltyCall]]()
        for suspect in islice(self._suspects(compared), _MOST_SUSPECTS):
            self.check_time()
            if not (replayed := self._replayed(suspect)):
                continue
            found, alone = replayed
            if not self.failure:
                return found
            if is_alike(alone, self.failure) or (mends := self._mends([suspect], good, bad)):
                return found.but(is_cause=True)
            differing.append((suspect, found if mends is None else found.but(is_cause=False)))

        def mend(some: list[tuple[_Suspect, GuiltyCall]]) -> bool:
            return bool(self._mends([suspect for suspect, _ in some], good, bad))

        if differing[1:] and mend(differing):  # as when two lines call one faulty op
            needed = [differing, *ever_fewer(differing, mend)][-1]
            return min(needed, key=lambda each: each[0].call.at)[1].but(is_cause=True)
        if untried := [found for _, found in differing if found.is_cause is None]:
            return untried[0]
        if differing:
            raise LeftOut("not_the_cause", api=differing[0][1].api, place=differing[0][1].place)
        raise LeftOut("too_many_calls" if compared.broken.is_cut else "no_call_differs")

    def _traced(self, mode: str) -> tuple[Answer, Answer]:
        good, bad = (side({"argv": self.argv, "mode": mode}, None) for side in (self.sound, self.broken))
        if not bad["records"]:
            raise LeftOut("no_calls")
        return good, bad

    def _mends(self, suspects: list[_Suspect], good: Answer, bad: Answer) -> bool | None:
        """Tell whether the failure goes away once these calls give what they do on the sound side.

        `good` and `bad` are the traced runs. None: their results are too large to hand over.
        """
        swaps = [
            {
                "place": s.call.place,
                "api": s.call.api,
                "gradients": s.gradients,
                "fails": bool(s.call.failure),
            }
            for s in suspects
        ]
        records = self.sound({"argv": self.argv, "mode": "keep", "swaps": swaps}, None)["records"]
        kept = {each["key"]: each["kept"] for each in records if "key" in each}
        swapped = self.broken({"argv": self.argv, "mode": "swap", "swaps": swaps}, json.dumps(kept))
        if self.failure and self.failure.kind == "output":
            right, wrong, now = (set(printed_lines(each["output"])) for each in (good, bad, swapped))
            is_mended = bool((right - wrong) & now)
        else:  # it may get past this failure, and meet another
            made = sum("start" in each for each in bad["records"])
            is_mended = swapped["code"] == 0 or len(swapped["records"]) > made
        return is_mended or (None if any("overflow" in each for each in records) else False)

    def _suspects(self, compared: Compared) -> Iterator[_Suspect]:
        seen = set[tuple[str, str, bool]]()

        def among(numbers: list[int], where: Compared, gradients: bool = False) -> Iterator[_Suspect]:
            for number in numbers:
                call, twin = where.broken.calls[number], where.twins.get(number)
                key = call.place, call.line, gradients  # a loop makes the same call again and again
                if not (
                    call.kind.is_backward or key in seen or (twin and twin.failure and not self.trusts_errors)
                ):
                    seen.add(key)
                    yield _Suspect(call, twin, gradients)

        made, failure = compared.broken.calls, self.failure
        is_paddles = failure and (failure.kind in ("signal", "hang") or failure.error_class)
        if is_paddles and not any(call.failure for call in made):
            return  # Paddle failed where the tracer does not look, so no difference before that explains it
        nearest = compared.behind_the_failure()
        yield from among(nearest, compared)
        if any(call.kind.is_backward for call in made):
            # A wrong gradient shows only at `backward`, so each call's is computed by itself.
            gradients = _compared(*self._traced("gradients"))
            yield from among(gradients.origins(), gradients, gradients=True)
        yield from among(compared.origins(), compared)

    def _replayed(self, suspect: _Suspect) -> tuple[GuiltyCall, Failure | None] | None:
        """Return the call if it differs by itself too, and how it then fails."""
        call, twin = suspect.call, suspect.twin
        request = {"argv": self.argv, "mode": "capture", "at": call.at, "gradients": suspect.gradients}
        captured = next(
            (each for each in self.broken(request, None)["records"] if each["api"] == call.api), None
        )
        if not captured or (twin and twin.failure == DIED):
            return None
        for recipe in {each["setup"]: each for each in captured["scripts"]}.values():
            replay = Replay.of(recipe, self.sound, self.broken)
            # A script that fails where the call did not, or in another way, is a poor copy of it.
            if not (_is_like(replay.broken.failure, call) and _is_like(replay.sound.failure, twin)):
                continue
            if not (replay.moved or replay.sound.failure or replay.broken.failure):
                continue
            ruling, script = replay.ruling(call.api, self.sound, self.is_fix), replay.script()
            good, bad = (
                outcome_of(side({"argv": ["python", SCRIPT]}, script)) for side in (self.sound, self.broken)
            )
            if good.failure or not bad.failure or (ruling and ruling.verdict == "rounding"):
                continue
            found = GuiltyCall(
                api=call.api,
                place=call.place,
                code=shortened(captured["code"], 200),
                line=_op_line(call.line),
                script=script,
                ruling=ruling,
                **_symptom(replay, suspect.gradients),
            )
            return found, replay.broken.failure
        return None


def _compared(good: Answer, bad: Answer) -> Compared:
    return Compared(Trace(good["records"]), Trace(bad["records"]))


def _is_like(failure: Failure | None, call: Traced | None) -> bool:
    if not (failure and call and call.failure):
        return not failure and not (call and call.failure)
    return failure.name == call.failure or (
        call.failure == DIED and failure.kind in ("signal", "hang", "exit")
    )


def _symptom(replay: Replay, gradients: bool) -> dict[str, Any]:
    if replay.broken.failure:
        return {"how": "fails_backward" if gradients else "fails", "detail": replay.broken.summary}
    if replay.sound.failure:
        return {"how": "accepts", "detail": replay.sound.summary}
    how = "gradients" if (replay.moved or "").startswith("gradient") else "values"
    return {"how": how, "detail": against(replay.broken, replay.sound).summary}


def _op_line(text: str) -> str | None:
    with suppress(calls.BadCall):
        return str(calls.parse(text))
    return None


def _ask(subject: Subject, point: Point, request: dict[str, Any], script: str | None) -> dict[str, Any]:
    seconds, own = _SLOWDOWN * subject.patience, subject.runner.suite
    argument, at_home = json.dumps(request | {"timeout": seconds}), is_at_home(request, script)
    suite = ScratchSuite(
        name=own.name,
        cwd=own.cwd,
        commands=[Command(test="trace", argv=["python", "-m", f"_wheelhound.kernels.{LAUNCHER}", argument])],
        beside=own.named_paths() if at_home else [],
        setup=own.setup if at_home else None,
        at_home=at_home,
        script=(SCRIPT, script) if script else None,
        answers=True,
        timeout=2 * seconds,
    )
    outcome = subject.run(suite, point, "traced" if at_home else "one call")
    try:
        return unpacked(json.loads(outcome.text) if outcome.status == "pass" else {"error": outcome.summary})
    except ValueError:  # the output was cut short
        raise LeftOut("too_many_calls") from None


def guilty_call_of(subject: Subject) -> GuiltyCall:
    """Return the call behind a finding's first test."""
    suite, failing = subject.runner.suite, subject.failing
    if PADDLE.module not in subject.runner.outline(subject.broken.build).modules:
        raise LeftOut("not_paddle")
    if suite.is_built_in:
        raise LeftOut("built_in")
    subject.require_a_plain_failure()
    argv = next(
        (command for command in suite.commands if command.test == failing.test), suite.commands[0]
    ).argv
    if rerun := failing.details.get("rerun"):
        argv = ["/bin/sh", "-c", rerun]
    elif failing.test not in [command.test for command in suite.commands] and "::" in failing.test:
        raise LeftOut("not_alone")
    sound, broken = (partial(_ask, subject, point) for point in (subject.sound, subject.broken))
    return Tracing(
        argv, sound, broken, failing.failure, subject.is_fix, subject.workspace.check_time
    ).guilty_call()
