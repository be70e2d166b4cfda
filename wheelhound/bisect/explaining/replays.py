"""One call by itself on both sides: what it gives, what the referee says, and the script that shows it."""

import builtins
import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from wheelhound._core.model import Outcome, Values
from wheelhound._core.rulings import Ruling
from wheelhound._core.signatures import read_failure
from wheelhound._core.text import plain
from wheelhound.bisect.search.rulings import disputed_gradients, is_disputed, rule
from wheelhound.bisect.search.values import by_name, differs, numbers
from wheelhound.kernels.samples import sampled

SCRIPT = "call.py"
# Takes a request for `kernels.tracing.launch`, and the text of SCRIPT if there is one. Returns its answer.
# A request with a `mode` is for the user's program, and starts in its folder; the text is then data for the tracer.
Side = Callable[[dict[str, Any], str | None], dict[str, Any]]
_REPLAY = ["python", "-m", "_wheelhound.kernels.tracing.replay", SCRIPT]
_MOST_ASSERTED = 4


def is_at_home(request: dict[str, Any], script: str | None) -> bool:
    return script is None or "mode" in request


def outcome_of(answer: dict[str, Any]) -> Outcome:
    if answer["code"] != 0:
        failure = read_failure(
            plain(answer["output"]), answer["code"] or 1, answer["code"] is None, "paddlepaddle"
        )
        return Outcome(test=SCRIPT, status="fail", failure=failure)
    record = answer["records"][-1] if answer["records"] else {}
    values = [Values(**each) for each in record.get("values", ())]
    return Outcome(test=SCRIPT, status="pass", values=values, details=record.get("details", {}))


@dataclass(frozen=True)
class Replay:
    """`recipe` is one of `Recipe.scripts`. `sources` has the code that reads each of the sound side's values."""

    recipe: dict[str, Any]
    sound: Outcome
    broken: Outcome
    sources: dict[str, str]

    @classmethod
    def of(cls, recipe: dict[str, Any], sound: Side, broken: Side) -> "Replay":
        request, script = (
            {"argv": _REPLAY, "gradients": recipe["gradients"]},
            f"{recipe['setup']}\n{recipe['call']}\n",
        )
        good, bad = sound(request, script), broken(request, script)
        sources = good["records"][-1]["sources"] if good["records"] else {}
        return cls(recipe, outcome_of(good), outcome_of(bad), sources)

    @property
    def moved(self) -> str | None:
        """The first result that differs, if both sides gave any."""
        got, wanted = by_name(self.broken), {} if self.broken.failure else by_name(self.sound)
        return next((name for name, want in wanted.items() if differs(got.get(name), want)), None)

    def ruling(self, api: str, referee: Side, is_fix: bool) -> Ruling | None:
        base, head = (self.broken, self.sound) if is_fix else (self.sound, self.broken)
        if not is_disputed(base, head):
            return None
        # Finite differences would move only one of the places at which a tensor is given.
        wanted = {} if self.recipe["is_aliased"] else disputed_gradients(base, head)
        script = f"{self.recipe['setup']}\narguments = {self.recipe['arguments']}\n"
        return rule(base, head, outcome_of(referee({"argv": _REPLAY, "api": api, "wanted": wanted}, script)))

    def script(self) -> str:
        """Return a script that holds the call to what the sound side does."""
        setup, call = self.recipe["setup"], self.recipe["call"]
        if refusal := self.sound.failure:
            error = refusal.name if hasattr(builtins, refusal.name) else "Exception"
            tried = textwrap.indent(call, "    ")
            return f"{setup}\ntry:\n{tried}\nexcept {error}:\n    pass\nelse:\n    raise AssertionError('no {error}')\n"
        if not (name := self.moved):
            return f"{setup}\n{call}\nprint(out)\n"
        check = _assertion(by_name(self.broken).get(name), by_name(self.sound)[name])
        return f"{setup}\n{call}\ngot = {self.sources[name]}\n{check}\n"


def _assertion(got: Values | None, want: Values) -> str:
    if not got or (got.shape, got.dtype) != (want.shape, want.dtype):
        return (
            f"assert (got.shape, got.dtype) == ({tuple(want.shape)}, {want.dtype!r}), (got.shape, got.dtype)"
        )
    own, theirs, is_complex = numbers(got.sample), numbers(want.sample), "complex" in want.dtype
    apart = np.flatnonzero(~np.isclose(own, theirs, want.rtol, want.atol, equal_nan=True))
    with np.errstate(invalid="ignore"):
        chosen = sorted(apart[np.argsort(-np.abs(own - theirs)[apart])][:_MOST_ASSERTED])
    places = sampled(math.prod(want.shape), is_complex)[chosen].tolist()
    flat = "np.append(got.real, got.imag)" if is_complex else "got.ravel()"
    digits = 8 if want.rtol > 1e-8 else 17
    expected = ", ".join(f"{x:.{digits}g}" if np.isfinite(x) else f"float('{x}')" for x in theirs[chosen])
    return f"np.testing.assert_allclose({flat}[{places}], [{expected}], rtol={want.rtol:g}, atol={want.atol:.1e})"
