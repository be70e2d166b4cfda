"""One op call as a short script that needs nothing but Paddle."""

from __future__ import annotations

from typing import Any

from .calls import Call, Dtype
from .op_arguments import Array

_MOST_LITERALS = 64


class _Code(str):
    def __repr__(self) -> str:
        return str(self)


def _data(array: Array) -> str:
    data = array.data
    if data.size <= _MOST_LITERALS:
        numbers = data.astype("complex128" if data.dtype.kind == "c" else "float64").round(4)
        literals = (numbers if data.dtype.kind in "fc" else data).ravel().tolist()
        return f"np.array({literals}).reshape({list(data.shape)})"
    if data.dtype.kind in "iub":
        return f"np.random.randint({int(data.min())}, {int(data.max()) + 1}, {list(data.shape)})"
    return f"np.random.uniform({data.real.min():.2f}, {data.real.max():.2f}, {list(data.shape)})"


def script(call: Call, device: str) -> str:
    in_place = call.is_in_place
    lines: list[str] = []
    tracked: list[str] = []

    def name(value: Any) -> Any:
        if isinstance(value, Dtype):
            return _Code(f"np.dtype({value.name!r}).type" if value.numpy else f"paddle.{value.name}")
        if isinstance(value, float) and not abs(value) < float("inf"):
            return _Code(f"float({str(value)!r})")
        if not isinstance(value, Array):
            return value
        variable = _Code(f"x{len(lines)}")
        gradient = not in_place and value.data.dtype.kind in "fc"
        tracked.extend([variable] * gradient)
        lines.append(
            f"{variable} = paddle.to_tensor({_data(value)}, {value.dtype!r}{', stop_gradient=False' * gradient})"
        )
        return _Code(f"{variable}.to_sparse_coo({value.sparse_dims})") if value.sparse_dims else variable

    named = call.map(name)
    arguments = [*map(repr, named.args), *(f"{key}={value!r}" for key, value in named.kwargs.items())]
    function = call.api
    if function.startswith("paddle.Tensor.") and arguments:
        function = f"{arguments.pop(0).rpartition('=')[2]}.{call.op}"
    lines += [f"out = {function}({', '.join(arguments)})", "print(x0)" if in_place else "print(out)"]
    if tracked:
        lines += [
            "outs = out if isinstance(out, (list, tuple)) else [out]",
            "outs = [o for o in outs if not getattr(o, 'stop_gradient', True)]",
            "if outs:",
            "    paddle.autograd.backward(outs)",
            f"    print({', '.join(variable + '.grad' for variable in tracked)})",
        ]
    return "\n".join(["import numpy as np", "import paddle", "", f"paddle.set_device({device!r})", *lines])
