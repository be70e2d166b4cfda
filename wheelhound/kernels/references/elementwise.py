"""Arithmetic, comparison and logic, element by element."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import numpy as np

from .arguments import Reference, cast, floating, is_whole, like, one, only_if

erf = np.vectorize(math.erf, otypes=["float64"])

_OF_FLOATS: dict[str, Reference] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "sinc", "sqrt")},
    **{name: getattr(np, name) for name in ("exp", "expm1", "log", "log2", "log10", "log1p")},
    **{name: getattr(np, name) for name in ("ceil", "floor", "deg2rad", "rad2deg", "reciprocal")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "erf": erf,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "frac": lambda x: x - np.trunc(x),
    "sgn": lambda x: x / np.where(x == 0, 1, np.abs(x)),
}
_UNARY: dict[str, Reference] = {
    **{name: getattr(np, name) for name in ("abs", "square", "conj", "real", "imag", "angle", "signbit")},
    **{name: getattr(np, name) for name in ("isnan", "isinf", "isfinite", "isneginf", "isposinf", "isreal")},
    **{name: getattr(np, name) for name in ("logical_not", "bitwise_not", "negative", "positive", "sign")},
    "neg": np.negative,
    "__neg__": np.negative,
    "__abs__": np.abs,
    "__invert__": np.invert,
}


def _power(x: Any, y: Any) -> Any:
    """Whether an integer's fractional or negative power is an integer has changed between releases."""
    if is_whole(x) and is_whole(y):
        only_if(np.all(np.asarray(y) >= 0))
        return np.power(x, y)
    only_if(not (isinstance(x, np.ndarray) and is_whole(x)))
    return np.power(x, y)


def _divide(x: Any, y: Any) -> Any:
    only_if(not (is_whole(x) and is_whole(y)))  # some releases document a division of integers
    return x / y


def _by_nonzero(function: Reference) -> Reference:
    def divided(x: Any, y: Any) -> Any:
        only_if(np.all(y != 0))
        return function(x, y)

    return divided


_OPERATORS: dict[str, Reference] = {
    **{
        name: getattr(operator, f"__{name}__")
        for name in ("add", "sub", "mul", "truediv", "and", "or", "xor")
    },
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "floordiv": _by_nonzero(np.floor_divide),
    "mod": _by_nonzero(np.mod),
    "pow": _power,
}
_BINARY: dict[str, Reference] = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "gcd", "lcm", "heaviside")},
    **{name: getattr(np, name) for name in ("maximum", "minimum", "fmax", "fmin")},
    **{name: getattr(np, name) for name in ("equal", "not_equal", "less", "less_equal", "greater_equal")},
    **{
        f"{kind}_{name}": getattr(np, f"{kind}_{name}")
        for kind in ("logical", "bitwise")
        for name in ("and", "or", "xor")
    },
    **dict.fromkeys(("mod", "remainder", "floor_mod"), _OPERATORS["mod"]),
    "floor_divide": _OPERATORS["floordiv"],
    "divide": _divide,
    "pow": _power,
    "less_than": np.less,
    "greater_than": np.greater,
    "atan2": lambda x, y: np.arctan2(floating(x), floating(y)),
    "hypot": lambda x, y: np.hypot(floating(x), floating(y)),
    "logaddexp": lambda x, y: np.logaddexp(floating(x), floating(y)),
    "copysign": lambda x, y: like(x, np.copysign(floating(x), floating(y))),
    "ldexp": lambda x, y: x * 2.0 ** floating(y),
}


def _of_floats(function: Reference) -> Reference:
    return lambda x: function(floating(x))


def _unary(function: Reference) -> Reference:
    return lambda x, out=None: function(x)


def _binary(function: Reference) -> Reference:
    return lambda x, y, out=None: function(x, y)


def _reflected(function: Reference) -> Reference:
    return lambda x, y: function(y, x)


def _clip(x: Any, min: Any = None, max: Any = None) -> Any:
    low, high = (None if bound is None else like(x, one(bound)) for bound in (min, max))
    only_if(low is None or high is None or low <= high)
    return x if low is None and high is None else np.clip(x, low, high)


def _scale(x: Any, scale: Any = 1.0, bias: Any = 0.0, bias_after_scale: bool = True, act: Any = None) -> Any:
    only_if(act is None)
    scale, bias = like(x, one(scale)), like(x, bias)
    return x * scale + bias if bias_after_scale else (x + bias) * scale


def _logit(x: Any, eps: float | None = None) -> Any:
    only_if(eps is None or 0 <= eps < 0.5)
    x = np.clip(x, eps, 1 - eps) if eps else x
    return np.log(x / (1 - x))


def _nan_to_num(x: Any, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    only_if(not np.isinf(x).any())  # the default is the largest number of the tensor's own dtype
    return np.where(np.isnan(x), nan, x)


REFERENCES: dict[str, Reference] = {
    **{name: _of_floats(function) for name, function in _OF_FLOATS.items()},
    **{name: _unary(function) for name, function in _UNARY.items()},
    **{name: _binary(function) for name, function in _BINARY.items()},
    **{f"__{name}__": function for name, function in _OPERATORS.items()},
    **{
        f"__r{name}__": _reflected(_OPERATORS[name])
        for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
    },
    **dict.fromkeys(("cast", "astype"), cast),
    "add_n": lambda inputs: functools.reduce(np.add, inputs) if isinstance(inputs, (list, tuple)) else inputs,
    "allclose": lambda x, y, rtol=1e-5, atol=1e-8, equal_nan=False: np.allclose(x, y, rtol, atol, equal_nan),
    "isclose": lambda x, y, rtol=1e-5, atol=1e-8, equal_nan=False: np.isclose(x, y, rtol, atol, equal_nan),
    "equal_all": lambda x, y: np.array_equal(x, y),
    "as_complex": lambda x: x[..., 0] + 1j * x[..., 1],
    "as_real": lambda x: np.stack([x.real, x.imag], -1),
    "complex": lambda real, imag: real + 1j * imag,
    "polar": lambda abs, angle: abs * np.exp(1j * angle),
    "clip": _clip,
    "increment": lambda x, value=1.0: x + like(x, value),
    "isin": lambda x, test_x, assume_unique=False, invert=False: (
        None if assume_unique else np.isin(x, test_x, invert=invert)
    ),
    "lerp": lambda x, y, weight: x + weight * (y - x),
    "logit": _logit,
    "nan_to_num": _nan_to_num,
    "round": lambda x, decimals=0: np.round(x, decimals),
    "scale": _scale,
    "stanh": lambda x, scale_a=0.67, scale_b=1.7159: scale_b * np.tanh(scale_a * x),
    "trunc": lambda input: np.trunc(floating(input)),
}
