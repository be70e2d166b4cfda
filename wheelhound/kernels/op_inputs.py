"""Seeded inputs that are valid for an op. They depend on the call alone, never on the build."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Any, Callable

import numpy as np

from .calls import Call, Tensor

_POSITIVE = set(
    """log log2 log10 sqrt rsqrt pow __pow__ __rpow__ digamma lgamma logit bernoulli poisson multinomial
    binary_cross_entropy binary_cross_entropy_with_logits log_loss kl_div batch_norm instance_norm normal
    sigmoid_focal_loss dice_loss cross_entropy nll_loss cov standard_gamma xlogy""".split()  # noqa: SIM905
)
_INVERTED = {
    "inv",
    "inverse",
    "solve",
    "triangular_solve",
    "cholesky_solve",
    "matrix_power",
    "det",
    "slogdet",
}
_PERIOD = 4_194_301  # a prime, so that rows differ
_SYMMETRIC = {"cholesky", "eigh", "eigvalsh"}


@dataclass
class Array:
    data: Any
    dtype: str
    sparse_dims: int = 0  # so many of its first axes are held as coordinates


class _Arguments:
    def __init__(self, call: Call, rng: np.random.RandomState) -> None:
        self.call, self.rng = call, rng

    def get(self, position: int, *names: str, default: Any = None) -> Any:
        named = [self.call.kwargs[name] for name in names if name in self.call.kwargs]
        found = (named or self.call.args[position : position + 1] or [None])[0]
        return default if found is None else found

    def size(self, axis: Any, position: int = 0, *names: str) -> int:
        shape = self.get(position, *(names or ("x", "input", "arr", "logits"))).data.shape
        return int(shape[axis if isinstance(axis, int) else 0]) if shape else 1

    def fill(self, value: Any, make: Callable[[tuple[int, ...]], Any]) -> None:
        for array in value if isinstance(value, (list, tuple)) else [value]:
            if isinstance(array, Array):
                array.data[...] = make(array.data.shape)

    def indices(self, value: Any, bound: int, distinct: bool = False) -> None:
        """Fill integer tensors with indices below `bound`. Distinct ones keep a scatter deterministic."""
        if isinstance(value, Array) and "int" in value.dtype:
            order = (
                self.rng.permutation(max(bound, 1)) if distinct else self.rng.randint(max(bound, 1), size=997)
            )
            self.fill(value, lambda shape: np.resize(order, shape))


def _along(index: int, axis: int, default: int, distinct: bool = False) -> Callable[[_Arguments], None]:
    def rule(a: _Arguments) -> None:
        a.indices(a.get(index, "index", "indices"), a.size(a.get(axis, "axis", default=default)), distinct)

    return rule


def _labels(axis: int) -> Callable[[_Arguments], None]:
    return lambda a: a.indices(a.get(1, "label"), a.size(a.call.kwargs.get("axis", axis)))


def _coordinates(a: _Arguments) -> None:
    index = a.get(1, "index").data
    for axis in range(index.shape[-1]):
        index[..., axis] = a.rng.randint(a.size(axis), size=index.shape[:-1])


def _subscript(a: _Arguments) -> None:
    key = a.get(1, "indices")
    parts = [part for part in (key if isinstance(key, tuple) else [key]) if part is not None]
    for axis, part in enumerate(parts):
        a.indices(part, min(a.get(0, "x").data.shape) if ... in parts else a.size(axis), distinct=True)


def _constants(**values: tuple[int, float]) -> Callable[[_Arguments], None]:
    """For sizes, axes and the like that are given as tensors: name=(position, value)."""

    def rule(a: _Arguments) -> None:
        for name, (position, value) in values.items():
            a.fill(a.get(position, name), lambda shape: value)  # noqa: B023

    return rule


def _new_shape(a: _Arguments) -> None:
    """Keep the input's own sizes, which is valid for reshape, expand and crop alike."""
    shape, own = a.get(1, "shape"), list(a.get(0, "x").data.shape)
    if isinstance(shape, Array):
        count = shape.data.size
        merged = [*own[: count - 1], int(np.prod(own[count - 1 :]))] if len(own) > count else own
        shape.data[...] = [1] * (count - len(merged)) + merged
    elif shape:
        free = [part for part in shape if isinstance(part, Array)]
        a.fill(free, lambda _: 1)
        fixed = int(np.prod([part for part in shape if isinstance(part, int)]))
        if a.call.op == "reshape" and fixed > 0:
            a.fill(free[:1], lambda _: int(np.prod(own)) // fixed)
        elif a.call.op != "reshape":
            for part, size in zip(reversed(shape), reversed(own)):
                a.fill(part, lambda _: size)  # noqa: B023


def _ctc(a: _Arguments) -> None:
    steps, _, classes = a.get(0, "log_probs").data.shape
    labels, blank = a.get(1, "labels"), a.get(4, "blank", default=0)
    a.fill(labels, lambda shape: a.rng.choice([c for c in range(classes) if c != blank], shape))
    a.fill(a.get(2, "input_lengths"), lambda _: steps)
    a.fill(a.get(3, "label_lengths"), lambda _: max(1, min(labels.data.shape[-1], steps // 2)))


def _one_hot(a: _Arguments) -> None:
    classes = a.get(1, "num_classes")
    a.indices(a.get(0, "x"), classes if isinstance(classes, int) else int(classes.data.min()))


def _sorted(a: _Arguments) -> None:
    a.get(0, "sorted_sequence").data.sort(axis=-1)


_RULES: dict[str, Callable[[_Arguments], None]] = {
    **dict.fromkeys(("gather", "index_select", "index_add", "index_fill"), _along(1, 2, 0)),
    **dict.fromkeys(("gather_nd", "scatter_nd_add"), _coordinates),
    **dict.fromkeys(("__getitem__", "__setitem__", "index_put"), _subscript),
    **dict.fromkeys(
        ("cross_entropy", "softmax_with_cross_entropy", "margin_cross_entropy", "dice_loss"), _labels(-1)
    ),
    **dict.fromkeys(("reshape", "expand", "broadcast_to"), _new_shape),
    **dict.fromkeys(("interpolate", "upsample"), _constants(size=(1, 4), scale_factor=(2, 2))),
    **dict.fromkeys(("zeros", "ones", "full", "empty"), _constants(shape=(0, 2))),
    **dict.fromkeys(
        ("squeeze", "unsqueeze", "concat", "argmax", "argmin", "sum", "cumsum"), _constants(axis=(1, 0))
    ),
    **dict.fromkeys(("split", "chunk"), _constants(axis=(2, 0))),
    "take_along_axis": _along(1, 2, 0),
    "put_along_axis": _along(1, 3, 0, distinct=True),
    "scatter": _along(1, 9, 0, distinct=True),
    "index_sample": _along(1, 9, 1),
    "nll_loss": _labels(1),
    "embedding": lambda a: a.indices(a.get(0, "x"), a.size(0, 1, "weight")),
    "one_hot": _one_hot,
    "class_center_sample": lambda a: a.indices(a.get(0, "label"), a.get(1, "num_classes")),
    "shard_index": lambda a: a.indices(a.get(0, "input"), a.get(1, "index_num")),
    "multiplex": lambda a: a.indices(a.get(1, "index"), len(a.get(0, "inputs"))),
    "gather_tree": lambda a: a.indices(a.get(1, "parents"), a.size(2, 0, "ids")),
    "max_unpool2d": lambda a: a.indices(a.get(1, "indices"), a.size(-1) * a.size(-2), distinct=True),
    "lu_unpack": lambda a: a.fill(a.get(1, "y"), lambda shape: np.arange(1, shape[-1] + 1)),
    "acosh": lambda a: a.fill(a.get(0, "x"), lambda shape: a.rng.uniform(1.1, 3, shape)),
    "arange": _constants(start=(0, 1), end=(1, 7), step=(2, 2)),
    "clip": _constants(min=(1, -0.3), max=(2, 0.4)),
    "crop": _constants(shape=(1, 1), offsets=(2, 0)),
    "pad": _constants(pad=(1, 1)),
    "slice": _constants(starts=(2, 0), ends=(3, 2)),
    "strided_slice": _constants(starts=(2, 0), ends=(3, 2), strides=(4, 1)),
    "topk": _constants(k=(1, 1)),
    "tile": _constants(repeat_times=(1, 2)),
    "ctc_loss": _ctc,
    "searchsorted": _sorted,
}


def drawn(make: Callable[[tuple[int, ...]], Any], shape: tuple[int, ...], dtype: str) -> Any:
    """Random numbers of a shape. A big tensor repeats a stretch of them, which saves time and memory."""
    if np.prod(shape, dtype=float) <= _PERIOD:
        return np.array(make(shape), dtype)
    return np.resize(np.array(make((_PERIOD,)), dtype), shape)


def _draw(tensor: Tensor, op: str, rng: np.random.RandomState) -> Array:
    dtype = tensor.dtype

    def uniform(shape: tuple[int, ...]) -> Any:
        # Away from 0, where many ops have a kink, and inside the domain of asin and atanh.
        return rng.uniform(0.05, 0.95, shape) * (1 if op in _POSITIVE else rng.choice([-1, 1], shape))

    def make(shape: tuple[int, ...]) -> Any:
        if dtype == "bool":
            return rng.uniform(size=shape) < 0.5
        if "int" in dtype:
            return rng.randint(1, 8, shape)  # never 0, which would be divided by
        return uniform(shape) + 1j * uniform(shape) if "complex" in dtype else uniform(shape)

    data = drawn(make, tensor.shape, "float32" if dtype == "bfloat16" else dtype)
    if dtype == "bfloat16":  # NumPy has no such type, and a reference must see the same numbers
        data.view("uint32")[...] &= 0xFFFF0000
    return Array(data, dtype)


def is_constrained(call: Call) -> bool:
    """Whether one input element cannot change alone, as finite differences would have it."""
    return call.op in _SYMMETRIC or ".sparse." in call.api or call.op == "pinv"


def with_inputs(call: Call) -> Call:
    """The call, with an Array in place of each Tensor."""
    rng = np.random.RandomState(zlib.crc32(str(call).encode()))
    filled = call.map(lambda value: _draw(value, call.op, rng) if isinstance(value, Tensor) else value)
    arguments = _Arguments(filled, rng)
    arguments.fill(
        filled.kwargs.get("axis"), lambda shape: np.arange(np.prod(shape, dtype=int)).reshape(shape)
    )
    try:
        _RULES.get(call.op, lambda a: None)(arguments)
    except (AttributeError, IndexError, TypeError, ValueError):
        return filled  # the arguments do not suit the op, which is Paddle's to say
    return filled
