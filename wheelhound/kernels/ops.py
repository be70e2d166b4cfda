"""The op-crash suite: each call is a test, forward and backward."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ..guest import protocol
from . import harness
from .calls import Call, Dtype, parse
from .checks import assert_close, use_device, values
from .op_inputs import Array, with_inputs
from .op_script import script

_TOLERANCES = {
    "float16": 1e-2,
    "bfloat16": 5e-2,
    "float32": 1e-4,
    "complex64": 1e-4,
    "float64": 1e-7,
    "complex128": 1e-7,
}
_RANDOM = {
    *("bernoulli", "poisson", "multinomial", "normal", "uniform", "rand", "randn", "randint", "randint_like"),
    *(
        "randperm",
        "standard_normal",
        "standard_gamma",
        "exponential_",
        "uniform_",
        "normal_",
        "gumbel_softmax",
    ),
    *("dropout", "dropout2d", "dropout3d", "alpha_dropout", "rrelu", "class_center_sample"),
}
_UNINITIALISED = {"empty", "empty_like"}
# Their vectors are defined only up to a sign, and gradients through them are ill-conditioned.
_DECOMPOSITIONS = {"eig", "eigh", "svd", "qr"}
_DRAWS = 200


def _leaves(value: Any) -> list[Any]:
    return [leaf for item in value for leaf in _leaves(item)] if isinstance(value, (list, tuple)) else [value]


def _is_float(dtype: Any) -> bool:
    return any(word in str(dtype).lower() for word in ("float", "complex", "fp", "bf16"))


def _numpy(value: Any) -> Any:
    if "bfloat16" in str(getattr(value, "dtype", "")):
        value = value.astype("float32")
    return value.numpy() if hasattr(value, "numpy") else np.asarray(value)


def is_in_place(call: Call) -> bool:
    return call.op == "__setitem__" or (call.op.endswith("_") and not call.op.endswith("__"))


def _forward(call: Call, gradients: bool) -> tuple[list[Any], list[Any]]:
    """The outputs, and the inputs that want a gradient."""
    import paddle

    tracked = []

    def realise(value: Any) -> Any:
        if isinstance(value, Dtype):
            return np.dtype(value.name).type if value.numpy else getattr(paddle, value.name)
        if not isinstance(value, Array):
            return value
        tensor = paddle.to_tensor(value.data)
        tensor = tensor.astype("bfloat16") if value.dtype == "bfloat16" else tensor
        if gradients and _is_float(value.dtype):
            tensor.stop_gradient = False
            tracked.append(tensor)
        return tensor

    real = call.map(realise)
    args, kwargs = list(real.args), dict(real.kwargs)
    if call.api.startswith("paddle.Tensor."):
        receiver = args.pop(0) if args else kwargs.pop(next(iter(kwargs)))
        result = getattr(receiver, call.op)(*args, **kwargs)
        result = receiver if is_in_place(call) else result
    else:
        function: Any = functools.reduce(getattr, call.api.split(".")[1:], paddle)
        result = function(*args, **kwargs)
    return [leaf for leaf in _leaves(result) if leaf is not None], tracked


def _evaluate(call: Call) -> dict[str, Any]:
    import paddle

    outputs, tracked = _forward(call, gradients=not is_in_place(call))
    if len(outputs) > 64 and not isinstance(outputs[0], paddle.Tensor):  # of tolist()
        outputs = [outputs]
    arrays = {f"output {i}": _numpy(output) for i, output in enumerate(outputs)}
    ends = [o for o in outputs if isinstance(o, paddle.Tensor) and not o.stop_gradient and _is_float(o.dtype)]
    if ends and tracked:
        rng = np.random.RandomState(0)
        weights = [
            paddle.to_tensor(np.array(rng.uniform(0.5, 1.5, list(end.shape)))).astype(end.dtype)
            for end in ends
        ]
        paddle.autograd.backward(ends, weights)
        arrays.update({f"gradient {i}": _numpy(x.grad) for i, x in enumerate(tracked) if x.grad is not None})
    if call.op in _DECOMPOSITIONS:
        return {name: np.sort(np.abs(array), axis=None) for name, array in arrays.items() if "output" in name}
    return {} if call.op in _UNINITIALISED else {k: v for k, v in arrays.items() if v.dtype.kind in "biufc"}


def _distribution(call: Call) -> dict[str, tuple[Any, float]]:
    """Statistics of many draws, each with a tolerance of six standard errors of a difference."""
    _evaluate(call)
    draws = np.array([_numpy(_forward(call, gradients=False)[0][0]) for _ in range(_DRAWS)], "float64")
    rows = draws.reshape(_DRAWS, -1)
    if not rows.size:
        return {}
    error = 6 * np.sqrt(2 / _DRAWS)
    spreads = np.abs(rows - rows.mean(axis=0)).mean(axis=1)
    found = {"mean": (rows.mean(), rows.mean(axis=1).std()), "spread": (spreads.mean(), spreads.std())}
    found["mean of each element"] = (draws.mean(axis=0), rows.std(axis=0).max())
    # A rare outcome may be absent from one build's draws, which then show no spread at all.
    return {
        name: (value, float(error * deviation + 10 / _DRAWS)) for name, (value, deviation) in found.items()
    }


def _results(call: Call, tolerance: float) -> dict[str, tuple[Any, float]]:
    import paddle

    paddle.seed(0)
    if call.op not in _RANDOM:
        arrays = _evaluate(call).items()
        return {
            k: (v, max(tolerance, _TOLERANCES[v.dtype.name]) if v.dtype.kind in "fc" else 0)
            for k, v in arrays
        }
    found = _distribution(call)
    if found and call.op in ("bernoulli", "poisson"):
        mean, allowed = found["mean of each element"]
        assert_close(mean, _leaves([*call.args, *call.kwargs.values()])[0].data, allowed)
    return found


def check(line: str, device: str) -> dict[str, Any]:
    call = parse(line)
    tolerance = max([_TOLERANCES.get(tensor.dtype, 0) for tensor in call.tensors()], default=0)
    call, relative = with_inputs(call), call.op not in _RANDOM
    use_device(device)
    found = _results(call, tolerance)
    if device != "cpu":
        use_device("cpu")
        try:
            on_cpu = _results(call, tolerance)
        except (RuntimeError, NotImplementedError):  # the CPU has no kernel for this dtype
            on_cpu = {}
        for name in found.keys() & on_cpu.keys():
            want, allowed = on_cpu[name]
            assert_close(found[name][0], want, allowed, allowed * relative, equal_nan=True)
    return {
        "values": [
            values(name, array, allowed, allowed * relative) for name, (array, allowed) in found.items()
        ]
    }


def main() -> None:
    spec = protocol.spec()

    def explain(worker: harness.Worker, line: str, result: dict[str, Any]) -> dict[str, str]:
        call = with_inputs(parse(line))
        return {"script": script(call, spec["device"], is_in_place(call))}

    harness.run({line: (check, (line, spec["device"])) for line in spec["calls"]}, explain)


if __name__ == "__main__":
    main()
