"""Sums, means and the like, whole or running."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arguments import Reference, axes, cast, floating, is_whole, one, only_if


def _reduction(function: Reference) -> Reference:
    return lambda x, axis=None, keepdim=False: function(x, axis=axes(x, axis), keepdims=keepdim)


def _sum(function: Reference) -> Reference:
    return lambda x, axis=None, dtype=None, keepdim=False: cast(
        function(cast(x, dtype), axis=axes(x, axis), keepdims=keepdim), dtype
    )


def _prod(x: Any, axis: Any = None, keepdim: bool = False, dtype: str | None = None) -> Any:
    x = cast(x, dtype)
    only_if(not is_whole(x) or np.all(np.abs(np.prod(floating(x), axes(x, axis))) < 2**31))
    return np.prod(x, axes(x, axis), keepdims=keepdim)


def _mean(x: Any, axis: Any = None, keepdim: bool = False) -> Any:
    only_if(not is_whole(x))  # the result's dtype is not documented
    return np.mean(x, axes(x, axis), keepdims=keepdim)


def _var(x: Any, axis: Any = None, unbiased: bool = True, keepdim: bool = False) -> Any:
    return np.var(x, axes(x, axis), ddof=1 if unbiased else 0, keepdims=keepdim)


def logsumexp(x: Any, axis: Any = None, keepdim: bool = False) -> Any:
    only_if(x.size)
    along = axes(x, axis)
    top = np.max(x, along, keepdims=True)
    found = np.log(np.sum(np.exp(x - top), along, keepdims=True)) + top
    return found if keepdim else np.squeeze(found, along)


def _running(function: Reference, x: Any, axis: Any, dtype: str | None) -> Any:
    x = cast(x, dtype)
    if axis is None:
        return function(x.ravel(), axis=0)
    found = function(np.atleast_1d(x), axis=one(axis))
    only_if(not is_whole(x) or np.all(np.abs(function(floating(np.atleast_1d(x)), axis=one(axis))) < 2**31))
    return found.reshape(x.shape)


def _cumprod(x: Any, dim: Any = None, dtype: str | None = None) -> Any:
    only_if(dim is not None)
    return _running(np.cumprod, x, dim, dtype)


def _trapezoids(y: Any, x: Any, dx: Any, axis: int) -> Any:
    """The area of each, along the last axis."""
    y = np.moveaxis(y, axis, -1)
    widths = 1.0 if dx is None else one(dx)
    if x is not None:
        widths = np.diff(x if x.ndim == 1 else np.moveaxis(x, axis, -1))
    return (y[..., 1:] + y[..., :-1]) * widths / 2


def _diff(x: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    joined = np.concatenate([part for part in (prepend, x, append) if part is not None], axis)
    return np.diff(joined, n, axis)


def _bincount(x: Any, weights: Any = None, minlength: Any = 0) -> Any:
    return np.bincount(x, weights, one(minlength))


def _histogram(
    input: Any, bins: int = 100, min: float = 0, max: float = 0, weight: Any = None, density: bool = False
) -> Any:
    only_if(input.size and not is_whole(input))  # integers fall on the edges
    low, high = (input.min(), input.max()) if min == max else (min, max)
    only_if(low < high)
    return np.histogram(input, bins, (low, high), weights=weight, density=density)[0]


REFERENCES: dict[str, Reference] = {
    **{
        name: _reduction(getattr(np, name))
        for name in ("all", "any", "max", "min", "amax", "amin", "nanmean")
    },
    "sum": _sum(np.sum),
    "nansum": _sum(np.nansum),
    "count_nonzero": _reduction(lambda x, **how: np.sum(x != 0, **how)),
    "prod": _prod,
    "mean": _mean,
    "var": _var,
    "std": lambda *args, **kwargs: np.sqrt(_var(*args, **kwargs)),
    "logsumexp": logsumexp,
    "cumsum": lambda x, axis=None, dtype=None: _running(np.cumsum, x, axis, dtype),
    "cumprod": _cumprod,
    "logcumsumexp": lambda x, axis=None, dtype=None: _running(np.logaddexp.accumulate, x, axis, dtype),
    "trapezoid": lambda y, x=None, dx=None, axis=-1: _trapezoids(y, x, dx, axis).sum(-1),
    "cumulative_trapezoid": lambda y, x=None, dx=None, axis=-1: np.moveaxis(
        _trapezoids(y, x, dx, axis).cumsum(-1), -1, axis
    ),
    "diff": _diff,
    "trace": lambda x, offset=0, axis1=0, axis2=1: np.trace(x, offset, axis1, axis2),
    "bincount": _bincount,
    "histogram": _histogram,
}
