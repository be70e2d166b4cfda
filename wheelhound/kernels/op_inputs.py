"""Seeded inputs that are valid for an op. They depend on the call alone, never on the build."""

from __future__ import annotations

import zlib
from typing import Any, Callable

import numpy as np

from .calls import Call, Tensor
from .op_arguments import Arguments, Array
from .op_rules import make_valid
from .op_structures import HERMITIAN, is_sparse

_POSITIVE = set(
    """log log2 log10 sqrt rsqrt pow __pow__ __rpow__ digamma lgamma logit bernoulli poisson multinomial
    binary_cross_entropy binary_cross_entropy_with_logits log_loss kl_div batch_norm instance_norm normal
    sigmoid_focal_loss dice_loss cross_entropy nll_loss cov standard_gamma xlogy
    gammainc gammaincc polygamma poisson_nll_loss geometric_ log_normal""".split()  # noqa: SIM905
)
_PERIOD = 4_194_301  # a prime, so that rows differ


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
    is_flagged = any(leaf is True for leaf in call.leaves())
    return is_sparse(call) or call.op in HERMITIAN or (call.op == "pinv" and is_flagged)


def with_inputs(call: Call) -> Call:
    """The call, with an Array in place of each Tensor."""
    rng = np.random.RandomState(zlib.crc32(str(call).encode()))
    filled = call.map(lambda value: _draw(value, call.op, rng) if isinstance(value, Tensor) else value)
    make_valid(Arguments(filled, rng))
    return filled
