"""Activation functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arguments import Reference, cast, channels_first, only_if, prefixed
from .elementwise import erf
from .reductions import logsumexp


def sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def log_sigmoid(x: Any) -> Any:
    return -np.logaddexp(0, -x)


def log_softmax(x: Any, axis: int = -1, dtype: str | None = None) -> Any:
    x = cast(x, dtype)
    return x - logsumexp(x, axis, keepdim=True) if x.size else x


def softmax(x: Any, axis: int = -1, dtype: str | None = None) -> Any:
    return np.exp(log_softmax(x, axis, dtype))


def _gelu(x: Any, approximate: bool = False) -> Any:
    if approximate in (True, "tanh"):
        return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + erf(x / np.sqrt(2)))


def _elu(x: Any, alpha: float = 1.0) -> Any:
    return np.where(x > 0, x, alpha * np.expm1(x))


def _softplus(x: Any, beta: float = 1, threshold: float = 20) -> Any:
    return np.where(beta * x > threshold, x, np.logaddexp(0, beta * x) / beta)


def _prelu(x: Any, weight: Any, data_format: str = "NCHW") -> Any:
    def leaked(x: Any) -> Any:
        slopes = weight.reshape([] if weight.size == 1 else [-1] + [1] * (x.ndim - 2))
        return np.where(x > 0, x, slopes * x)

    return leaked(x) if weight.size == 1 else channels_first(leaked, x, data_format)


def _glu(x: Any, axis: int = -1) -> Any:
    values, gates = np.split(x, 2, axis)
    return values * sigmoid(gates)


def _maxout(x: Any, groups: int, axis: int = 1) -> Any:
    only_if(x.size)
    last = np.moveaxis(x, axis, -1)
    return np.moveaxis(last.reshape(*last.shape[:-1], -1, groups).max(-1), -1, axis)


_FUNCTIONAL: dict[str, Reference] = {
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "leaky_relu": lambda x, negative_slope=0.01: np.where(x > 0, x, negative_slope * x),
    "thresholded_relu": lambda x, threshold=1.0, value=0.0: np.where(x > threshold, x, value),
    "prelu": _prelu,
    "elu": _elu,
    "celu": lambda x, alpha=1.0: np.maximum(x, 0) + np.minimum(0, alpha * np.expm1(x / alpha)),
    "selu": lambda x, scale=1.0507009873554805, alpha=1.6732632423543772: scale * _elu(x, alpha),
    "gelu": _gelu,
    "glu": _glu,
    "maxout": _maxout,
    "sigmoid": sigmoid,
    "log_sigmoid": log_sigmoid,
    **dict.fromkeys(("silu", "swish"), lambda x: x * sigmoid(x)),
    "mish": lambda x: x * np.tanh(_softplus(x)),
    "tanh": lambda x: np.tanh(x),
    "tanhshrink": lambda x: x - np.tanh(x),
    "hardtanh": lambda x, min=-1.0, max=1.0: np.clip(x, min, max),
    "hardsigmoid": lambda x, slope=0.1666667, offset=0.5: np.clip(slope * x + offset, 0, 1),
    "hardswish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "hardshrink": lambda x, threshold=0.5: np.where(np.abs(x) > threshold, x, 0),
    "softshrink": lambda x, threshold=0.5: np.sign(x) * np.maximum(np.abs(x) - threshold, 0),
    "softsign": lambda x: x / (1 + np.abs(x)),
    "softplus": _softplus,
    "softmax": softmax,
    "log_softmax": log_softmax,
}
REFERENCES: dict[str, Reference] = {**prefixed("nn.functional", _FUNCTIONAL), "sigmoid": sigmoid}
