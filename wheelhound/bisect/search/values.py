"""Compare what a built-in suite computed on two builds."""

import base64

import numpy as np
from numpy.typing import NDArray

from wheelhound._core.model import Failure, Outcome, Values
from wheelhound._core.signatures import Accuracy

Numbers = NDArray[np.float64]


def numbers(packed: str) -> Numbers:
    return np.frombuffer(base64.b64decode(packed), "<f8")


def by_name(outcome: Outcome) -> dict[str, Values]:
    """Return an outcome's results, without the inner ones."""
    return {values.name: values for values in outcome.values if not values.layer}


def differs(got: Values | None, want: Values) -> bool:
    return _difference(got, want)[0]


def _difference(got: Values | None, want: Values) -> tuple[bool, str]:
    if got is None:
        return True, f"{want.name} is missing"
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return True, f"{want.name} is {got.dtype}{got.shape}, and was {want.dtype}{want.shape}"
    a, b = numbers(got.sample), numbers(want.sample)
    wrong = ~np.isclose(a, b, rtol=want.rtol, atol=want.atol, equal_nan=True)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.abs(a - b)[wrong | np.isfinite(b)]
    line = Accuracy(a.size, int(wrong.sum()), f"{gaps.max(initial=0):.6g}", f"{want.atol:g}")
    return bool(line.count), f"{want.name}: {line}"


def _moved(outcome: Outcome, reference: Outcome | None, layers: bool) -> list[str]:
    got = {values.name: values for values in outcome.values if values.layer == layers}
    wanted = [values for values in reference.values if values.layer == layers] if reference and got else []
    return [line for want in wanted for differs, line in [_difference(got.get(want.name), want)] if differs]


def against(outcome: Outcome, reference: Outcome | None) -> Outcome:
    """Return the outcome, failed if its values left the reference's."""
    if outcome.status != "pass" or not (moved := _moved(outcome, reference, layers=False)):
        return outcome
    failure = Failure(kind="tolerance", name="values", message=moved[0])
    return outcome.model_copy(update={"status": "fail", "failure": failure, "text": "\n".join(moved[::-1])})


def is_moved(outcome: Outcome) -> bool:
    """Tell whether an outcome fails only by `against`."""
    return bool(outcome.failure and (outcome.failure.kind, outcome.failure.name) == ("tolerance", "values"))


def first_layer(outcome: Outcome, reference: Outcome | None) -> str | None:
    """Return the first inner result that left the reference's, if any did."""
    return next(iter(_moved(outcome, reference, layers=True)), None)
