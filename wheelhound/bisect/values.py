"""Compare what a built-in suite computed on two builds."""

import base64

import numpy as np

from wheelhound._core.model import Failure, Outcome, Values
from wheelhound._core.signatures import Accuracy


def _numbers(values: Values) -> "np.typing.NDArray[np.float64]":
    return np.frombuffer(base64.b64decode(values.sample), "<f8")


def _difference(got: Values | None, want: Values) -> tuple[bool, str]:
    if got is None:
        return True, f"{want.name} is missing"
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return True, f"{want.name} is {got.dtype}{got.shape}, and was {want.dtype}{want.shape}"
    a, b = _numbers(got), _numbers(want)
    wrong = ~np.isclose(a, b, rtol=want.rtol, atol=want.atol, equal_nan=True)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.abs(a - b)[wrong | np.isfinite(b)]
    line = Accuracy(a.size, int(wrong.sum()), f"{gaps.max(initial=0):.6g}", f"{want.atol:g}")
    return bool(line.count), f"{want.name}: {line}"


def against(outcome: Outcome, reference: Outcome | None) -> Outcome:
    """The outcome, failed if its values left the reference's, and with the first layer that did."""
    if not (reference and reference.values and outcome.values):
        return outcome
    got = {values.name: values for values in outcome.values}
    compared = [(want, *_difference(got.get(want.name), want)) for want in reference.values]
    moved = [line for want, differs, line in compared if differs and not want.layer]
    update: dict[str, object] = {}
    if moved and outcome.status == "pass":
        failure = Failure(kind="tolerance", name="values", message=moved[0])
        update = {"status": "fail", "failure": failure, "text": "\n".join(moved[::-1])}
    layers = [line for want, differs, line in compared if differs and want.layer and want.name in got]
    if layers and (update or outcome.status == "fail"):
        update["details"] = outcome.details | {"first_layer": layers[0]}
    return outcome.model_copy(update=update)
