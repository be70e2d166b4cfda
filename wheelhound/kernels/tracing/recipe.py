"""A traced call as Python source that needs only NumPy and Paddle."""

from __future__ import annotations

import base64
import zlib
from typing import Any

import numpy as np

from .. import calls, op_run
from . import tensors

_MOST_FLOATS, _MOST_OTHERS = 64, 1024  # that are written out; masks and indices cannot be drawn at random
_MOST_CHARACTERS = 1_000_000
_BACKWARD = [
    "outs = [o for o in (out if isinstance(out, (list, tuple)) else [out]) if not getattr(o, 'stop_gradient', True)]",
    "rng = np.random.RandomState(0)",
    "paddle.autograd.backward(outs, [paddle.to_tensor(rng.uniform(0.5, 1.5, o.shape)).astype(o.dtype) for o in outs])",
]


class Views:
    """The calls that made views. A view's numbers alone would not bring back its strides."""

    def __init__(self) -> None:
        self._made: dict[int, tuple[Any, calls.Call, int | None]] = {}

    def noted(self, call: calls.Call, result: Any) -> Any:
        given = tensors.leaves((call.args, call.kwargs))
        for number, each in enumerate(result) if isinstance(result, (list, tuple)) else [(None, result)]:
            is_new = tensors.is_tensor(each) and not any(each is leaf for leaf in given)
            if is_new and (not each.is_contiguous() or getattr(each, "offset", False)):
                self._made[id(each)] = each, call, number  # it is kept, so that its id stays its own
        return result

    def origin(self, tensor: Any) -> tuple[calls.Call, int | None] | None:
        found = self._made.get(id(tensor))
        return found[1:] if found else None


class Recipe:
    """Unless it `is_real`, large float inputs are drawn at random from their range, which keeps it short."""

    def __init__(self, call: calls.Call, views: Views, gradients: bool, is_real: bool) -> None:
        import paddle

        self._views, self._is_real = views, is_real
        self._names: dict[int, str] = {}
        self._lines = [
            "import numpy as np",
            "import paddle",
            "",
            f"paddle.set_device({paddle.get_device()!r})",
        ]
        self._arguments = self._source((call.args, call.kwargs))
        floats = [each for each in tensors.arrays_in((call.args, call.kwargs)) if op_run.is_float(each.dtype)]
        self._is_aliased = len(set(map(id, floats))) < len(floats)
        self._gradients = {
            f"gradient {number}": self._names[id(each)]
            for number, each in enumerate(floats)
            if gradients and not getattr(each, "stop_gradient", True)
        }
        self._making = [f"{name}.stop_gradient = False" for name in dict.fromkeys(self._gradients.values())]
        if call.is_in_place:
            target = self._names[id(call.args[0])]
            self._making.append(f"out = {target}.clone()" if gradients else f"out = {target}")
            self._names[id(call.args[0])] = "out"
        self._making.append(("" if call.is_in_place else "out = ") + self._expression(call))
        self._making += _BACKWARD if gradients else []

    @property
    def is_small(self) -> bool:
        return sum(map(len, self._lines)) < _MOST_CHARACTERS

    def scripts(self) -> dict[str, Any]:
        """`setup` makes the inputs, `call` leaves the result in `out`, and `gradients` names the tracked inputs."""
        return {
            "setup": "\n".join(self._lines),
            "call": "\n".join(self._making),
            "arguments": self._arguments,
            "gradients": self._gradients,
            "is_aliased": self._is_aliased,
        }

    def _expression(self, call: calls.Call) -> str:
        words = [*map(self._source, call.args), *(f"{k}={self._source(v)}" for k, v in call.kwargs.items())]
        if not call.api.startswith("paddle.Tensor."):
            return f"{call.api}({', '.join(words)})"
        if call.op not in ("__getitem__", "__setitem__"):
            return f"{words[0]}.{call.op}({', '.join(words[1:])})"
        key = call.args[1]
        subscript = (
            ", ".join(map(self._subscript, key)) if type(key) is tuple and key[1:] else self._subscript(key)
        )
        return " = ".join([f"{words[0]}[{subscript}]", *words[2:]])

    def _subscript(self, key: Any) -> str:
        if not isinstance(key, slice):
            return self._source(key)
        ends = ["" if each is None else self._source(each) for each in (key.start, key.stop, key.step)]
        return ":".join(ends if ends[2] else ends[:2])

    def _source(self, value: Any) -> str:
        if tensors.is_tensor(value) or isinstance(value, np.ndarray):
            return self._variable(value)
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key!r}: {self._source(item)}" for key, item in value.items()) + "}"
        if isinstance(value, (list, tuple)):
            items = ", ".join(map(self._source, value))
            return f"[{items}]" if isinstance(value, list) else f"({items}{',' if len(value) == 1 else ''})"
        if isinstance(value, slice):
            return f"slice{self._source((value.start, value.stop, value.step))}"
        if isinstance(value, np.generic):
            return f"np.{type(value).__name__}({self._source(value.item())})"
        if isinstance(value, float) and not np.isfinite(value):
            return f"float({str(value)!r})"
        dtype = tensors.dtype_name(value)
        if dtype:
            return repr(dtype) if isinstance(value, (type, np.dtype)) else f"paddle.{dtype}"
        if type(value).__name__.endswith("Place"):
            return "paddle.framework._current_expected_place()"
        return repr(value)  # if that is no source, then the replay fails, and nothing is claimed

    def _variable(self, value: Any) -> str:
        if id(value) not in self._names:
            origin = self._views.origin(value)
            if origin:
                made = self._expression(origin[0]) + ("" if origin[1] is None else f"[{origin[1]}]")
            elif tensors.is_tensor(value):
                made = f"paddle.to_tensor({self._data(op_run.as_numpy(value))})"
                made += ".astype('bfloat16')" if "bfloat16" in str(value.dtype) else ""
            else:
                made = self._data(value)
            self._names[id(value)] = f"x{len(self._names)}"
            self._lines.append(f"{self._names[id(value)]} = {made}")
        return self._names[id(value)]

    def _data(self, array: Any) -> str:
        dtype, shape = array.dtype.name, list(array.shape)
        if not array.size:
            return f"np.zeros({shape}, {dtype!r})"
        most = _MOST_FLOATS if array.dtype.kind in "fc" else _MOST_OTHERS
        if array.size <= most and np.isfinite(array).all():
            # The fewest digits that give the same number in its own dtype.
            short = [float(str(number)) for number in array.flat] if array.dtype.kind == "f" else array
            return f"np.array({np.reshape(short, shape).tolist()}, {dtype!r})"
        if not self._is_real and array.dtype.kind == "f" and np.isfinite(array).all():
            drawn = f"np.random.RandomState({len(self._names)}).uniform({array.min():.3g}, {array.max():.3g}, {shape})"
            return f"{drawn}.astype({dtype!r})"
        self._lines[:0] = [] if self._lines[0] == "import base64, zlib" else ["import base64, zlib"]
        packed = base64.b64encode(zlib.compress(array.tobytes(), 1)).decode()
        return (
            f"np.frombuffer(zlib.decompress(base64.b64decode({packed!r})), {dtype!r}).reshape({shape}).copy()"
        )
