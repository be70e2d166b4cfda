"""Make one op call in Paddle, forward and backward."""

from __future__ import annotations

import functools
import re
from typing import Any, Iterable

import numpy as np

from .calls import Call, Dtype
from .checks import NotRun
from .op_arguments import Array
from .op_inputs import drawn

_TOLERANCES = {
    "float16": 1e-2,
    "bfloat16": 5e-2,
    "float32": 1e-4,
    "complex64": 1e-4,
    "float64": 1e-7,
    "complex128": 1e-7,
}
_UNINITIALISED = {"empty", "empty_like"}
# Their vectors are defined only up to a sign, and gradients through them are ill-conditioned.
_DECOMPOSITIONS = {"eig", "eigh", "svd", "qr", "svd_lowrank", "pca_lowrank"}
_NO_KERNEL = re.compile(
    r"kernel (with key .* of kernel )?`\w+` is not registered|Cannot find the kernel|There are no kernels which"
    r"|(?i:not support\w* .*cpu kernel|only supports? (?:GPU|CUDA))|The derivative of .* is not implemented"
    r"|ops\.legacy' has no attribute 'fused_\w+'"  # a build for CPUs leaves these out
)


def leaves(value: Any) -> list[Any]:
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, (list, tuple)) else [value]


def is_float(dtype: Any) -> bool:
    return any(word in str(dtype).lower() for word in ("float", "complex", "fp", "bf16"))


def as_numpy(value: Any) -> Any:
    if "bfloat16" in str(getattr(value, "dtype", "")):
        value = value.astype("float32")
    return value.numpy() if hasattr(value, "numpy") else np.asarray(value)


def weights(outputs: list[Any]) -> list[Any]:
    """The gradients that are given for these outputs, which are arrays."""
    rng = np.random.RandomState(0)
    return [
        drawn(lambda shape: rng.uniform(0.5, 1.5, shape), each.shape, each.dtype.name) for each in outputs
    ]


def tolerance(call: Call, arrays: Iterable[Any] = ()) -> float:
    """That of the coarsest dtype which a call names, or which one of these arrays has."""
    names = [getattr(leaf, "dtype", getattr(leaf, "name", leaf)) for leaf in call.leaves()]
    names += [array.dtype.name for array in arrays]
    return max((_TOLERANCES.get(name, 0) for name in names if isinstance(name, str)), default=0)


def _lacking_kernel(error: Exception) -> str | None:
    found = _NO_KERNEL.search(str(error))
    return found[0] if found else None


def forward(call: Call, gradients: bool) -> tuple[list[Any], list[Any]]:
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
        if gradients and is_float(value.dtype):
            tensor.stop_gradient = False
            tracked.append(tensor)
        return tensor.to_sparse_coo(value.sparse_dims) if value.sparse_dims else tensor

    try:
        real = call.map(realise)
        args, kwargs = list(real.args), dict(real.kwargs)
        if call.api.startswith("paddle.Tensor."):
            receiver = args.pop(0) if args else kwargs.pop(next(iter(kwargs)))
            result = getattr(receiver, call.op)(*args, **kwargs)
            result = receiver if call.is_in_place else result
        else:
            function: Any = functools.reduce(getattr, call.api.split(".")[1:], paddle)
            result = function(*args, **kwargs)
        outputs = [leaf for leaf in leaves(result) if leaf is not None]
        return [o.to_dense() if hasattr(o, "is_sparse") and o.is_sparse() else o for o in outputs], tracked
    except Exception as error:
        if _lacking_kernel(error):
            raise NotRun(f"this build has no kernel for the call: {_lacking_kernel(error)}") from None
        raise


def ends(outputs: list[Any]) -> list[Any]:
    """The outputs through which gradients flow."""
    import paddle

    return [o for o in outputs if isinstance(o, paddle.Tensor) and not o.stop_gradient and is_float(o.dtype)]


def backward(outputs: list[Any]) -> None:
    import paddle

    given = [
        paddle.to_tensor(w).astype(end.dtype)
        for w, end in zip(weights(list(map(as_numpy, outputs))), outputs)
    ]
    paddle.autograd.backward(outputs, given)


def _gradients(outputs: list[Any], tracked: list[Any]) -> dict[str, Any]:
    try:
        backward(outputs)
    except Exception as error:
        if not _lacking_kernel(error):
            raise
        print(f"no gradients: {_lacking_kernel(error)}")
        return {}
    return {f"gradient {i}": as_numpy(x.grad) for i, x in enumerate(tracked) if x.grad is not None}


def evaluate(call: Call) -> dict[str, Any]:
    """The outputs and gradients that two builds can be compared by, by name."""
    import paddle

    outputs, tracked = forward(call, gradients=not call.is_in_place)
    if len(outputs) > 64 and not isinstance(outputs[0], paddle.Tensor):  # of tolist()
        outputs = [outputs]
    arrays = {f"output {i}": as_numpy(output) for i, output in enumerate(outputs)}
    if tracked and ends(outputs):
        arrays.update(_gradients(ends(outputs), tracked))
    if call.op in _DECOMPOSITIONS:
        return {name: np.sort(np.abs(array), axis=None) for name, array in arrays.items() if "output" in name}
    return {} if call.op in _UNINITIALISED else {k: v for k, v in arrays.items() if v.dtype.kind in "biufc"}
