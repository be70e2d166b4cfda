"""The truth about an op call: outputs from a reference, and gradients from finite differences in float64."""

from __future__ import annotations

import contextlib
import inspect
from dataclasses import replace
from typing import Any, Callable, Iterator

import numpy as np

from . import memory, op_run, references, truths
from .calls import Call, Dtype, parse
from .checks import NotRun, use_device
from .op_arguments import Array
from .op_inputs import is_constrained, with_inputs
from .references.arguments import NoOpinion, Reference
from .samples import sampled

Forward = Callable[[Call], Any]  # gives a list of arrays
_ROUNDING = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2.0**-23, "complex64": 2.0**-23}
_STEPS = (1e-5, 1e-4)
_MEMORY_FACTOR = 4  # for double precision


def _precise(value: Any, rng: Any = None, direction: int = 0) -> Any:
    """An input in double precision, and maybe off by the rounding error of its own dtype."""
    if not (isinstance(value, Array) and op_run.is_float(value.dtype)):
        return value
    dtype = "complex128" if "complex" in value.dtype else "float64"
    data = value.data.astype(dtype)
    if direction:
        data *= 1 + direction * _ROUNDING.get(value.dtype, 2.0**-52) * rng.choice([-1, 1], data.shape)
    return replace(value, data=data, dtype=dtype)


def _nudged(call: Call, direction: int) -> Call:
    rng = np.random.RandomState(0)
    return call.map(lambda value: _precise(value, rng, direction))


def _plain(value: Any) -> Any:
    if isinstance(value, Array):
        return value.data.copy()  # a suite's own reference may write to it
    return value.name if isinstance(value, Dtype) else value


def _takes(reference: Reference, args: list[Any]) -> bool:
    try:
        inspect.signature(reference).bind_partial(*args)
    except (TypeError, ValueError):
        return False
    return True


def _by_reference(reference: Reference) -> Forward:
    def outputs(call: Call) -> list[Any]:
        plain = call.map(_plain)
        args, kwargs = list(plain.args), {k: v for k, v in plain.kwargs.items() if k != "name"}
        if call.api.startswith("paddle.Tensor.") and not args:
            args.append(kwargs.pop(next(iter(kwargs))))
        if args and args[-1] is None and not _takes(reference, args):
            args.pop()  # the `name` that ends every signature
        return [
            None if each is None else np.asarray(each) for each in op_run.leaves(reference(*args, **kwargs))
        ]

    return outputs


def _by_build(call: Call) -> list[Any]:
    use_device("cpu")
    return [op_run.as_numpy(output) for output in op_run.forward(call, gradients=False)[0]]


def _output_truths(call: Call, forward: Forward, source: str) -> dict[str, Any]:
    try:
        exact = forward(call.map(_precise))
    except (ValueError, IndexError, np.linalg.LinAlgError) as error:
        return {"details": {"rejection": f"{type(error).__name__}: {error}"}}
    except Exception as error:
        if source == "suite" and not isinstance(error, (NoOpinion, NotImplementedError)):
            raise
        print(f"no opinion: {error!r}")
        return {}
    nudged = []
    for direction in (1, -1):
        with contextlib.suppress(Exception):  # the input lay on the edge of the domain
            nudged.append(forward(_nudged(call, direction)))
    return {"values": truths.of_outputs(exact, nudged, source)}


def _differentiable(call: Call, device: str, candidates: list[Forward]) -> tuple[Forward, list[int]] | None:
    """A function in float64 that gives this build's outputs, and the numbers of those that are floats."""
    use_device(device)
    outputs = op_run.forward(call, gradients=True)[0]
    native = [op_run.as_numpy(output) for output in outputs]
    floats = [number for number, array in enumerate(native) if array.dtype.kind in "fc"]
    if len(op_run.ends(outputs)) not in (0, len(floats)):
        return None  # the other build may pass gradients through other outputs
    near = op_run.tolerance(call, native) ** 0.5

    def agrees(exact: Any, own: Any) -> bool:
        if exact.dtype.name not in ("float64", "complex128") or exact.shape != own.shape:
            return False
        scale = np.abs(exact[np.isfinite(exact)]).max(initial=0)
        return np.allclose(own, exact, rtol=0, atol=near * (scale + near), equal_nan=True)

    for forward in candidates:
        with contextlib.suppress(Exception):  # it has no opinion, or no kernel for float64
            exact = forward(call.map(_precise))
            if all(agrees(exact[number], native[number]) for number in floats):
                return forward, floats
    return None


def _gradient_truths(
    call: Call, forward: Forward, floats: list[int], wanted: dict[str, list[int]]
) -> Iterator[dict[str, Any]]:
    """The slope of the outputs' weighted sum, at the wanted places of each gradient's sample."""
    call = call.map(_precise)
    rest = forward(call)
    weights = op_run.weights([rest[number].real for number in floats])

    def slope(data: Any, place: int, step: float) -> float:
        at, old = place % data.size, data.flat[place % data.size]
        data.flat[at] = old + (step if place < data.size else 1j * step)
        moved = forward(call)
        data.flat[at] = old
        # Only what moved is summed: an output elsewhere may be large, or not a number.
        changes = [np.where(np.isfinite(rest[n]), moved[n] - rest[n], 0).real for n in floats]
        return float(sum(np.sum(change * weight) for change, weight in zip(changes, weights))) / step

    def is_defined(data: Any, place: int) -> bool:
        """Whether no output that depends on this number is NaN or infinite, as far as can be seen."""
        return all(np.isfinite(rest[n]).all() for n in floats) or slope(data, place, _STEPS[0]) != 0

    inputs = [leaf.data for leaf in call.leaves() if isinstance(leaf, Array) and op_run.is_float(leaf.dtype)]
    for number, data in enumerate(inputs):
        name = f"gradient {number}"
        if name not in wanted:
            continue
        places, gradient = sampled(data.size, np.iscomplexobj(data)), np.zeros_like(data)
        slack = np.full(len(places), np.inf)
        for place in {places[index] for index in wanted[name] if index < len(places)}:
            with contextlib.suppress(ValueError):  # the step changed an output's shape
                (right, left), (far_right, far_left) = (
                    (slope(data, place, step), slope(data, place, -step)) for step in _STEPS
                )
                middle = (right + left) / 2
                # At a kink any slope between the two sides is right. Noise and curvature show between the steps.
                doubt = abs(right - left) + abs(middle - (far_right + far_left) / 2)
                if np.isfinite(doubt) and is_defined(data, place):
                    gradient.flat[place % data.size] += middle if place < data.size else 1j * middle
                    slack[places == place] = doubt
        yield truths.truth(name, gradient, slack, "differences")


def examine(line: str, wanted: dict[str, list[int]], spec: dict[str, Any]) -> dict[str, Any]:
    """The truths about a line of an op list."""
    call = parse(line)
    memory.require(_MEMORY_FACTOR * memory.needed(call), spec["memory"] or memory.of_machine())
    return truths_of(with_inputs(call), wanted, spec["device"], spec["references"])


def truths_of(
    call: Call, wanted: dict[str, list[int]], device: str, file: str | None = None
) -> dict[str, Any]:
    """The truths of a call's outputs, and of the `wanted` gradients; or the reference's reason to reject it.

    `file` holds a suite's own references.
    """
    own = references.find(call.api, references.of_suite(file))
    reference = own or references.find(call.api)
    forwards = [_by_reference(reference)] if reference else []
    with np.errstate(all="ignore"):
        found = _output_truths(call, forwards[0], "suite" if own else "numpy") if forwards else {}
        if wanted and "details" not in found and not is_constrained(call):  # an invalid call has no gradient
            with contextlib.suppress(NotRun):
                chosen = _differentiable(call, device, [*forwards, _by_build])
                gradients = _gradient_truths(call, *chosen, wanted) if chosen else ()
                found["values"] = [*found.get("values", []), *gradients]
    return found
