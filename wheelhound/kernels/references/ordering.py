"""Sorting, searching and order statistics. Which of two equal elements an index names is left open."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arguments import Reference, axes, floating, one, only_if, require


def _ordered(x: Any, axis: Any, descending: bool) -> tuple[Any, Any]:
    """The sorted values, and their indices unless there are ties."""
    only_if(x.ndim)
    indices = np.argsort(x, axis, kind="stable")
    indices = np.flip(indices, axis) if descending else indices
    values = np.take_along_axis(x, indices, axis)
    return values, None if np.any(np.diff(values, axis=axis) == 0) else indices


def _picked(x: Any, axis: Any, descending: bool, ranks: Any) -> list[Any]:
    axis = -1 if axis is None else one(axis)
    return [None if each is None else np.take(each, ranks, axis) for each in _ordered(x, axis, descending)]


def _topk(x: Any, k: Any, axis: Any = None, largest: bool = True, sorted: bool = True) -> Any:
    only_if(sorted and x.size)
    return _picked(x, axis, largest, np.arange(one(k)))


def _kthvalue(x: Any, k: int, axis: Any = None, keepdim: bool = False) -> Any:
    require(k > 0, "k counts from 1")
    return _picked(x, axis, False, [k - 1] if keepdim else k - 1)


def _arg(function: Reference) -> Reference:
    """The documentation promises the first of equal elements."""

    def index(x: Any, axis: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
        if axis is None or x.ndim == 0:
            return np.reshape(function(x), [1] * x.ndim if keepdim else [])
        found = function(x, one(axis))
        return np.expand_dims(found, one(axis)) if keepdim else found

    return index


def _running(function: Any) -> Reference:
    def extremes(x: Any, axis: Any = None, dtype: Any = None) -> Any:
        only_if(x.ndim)
        return function.accumulate(x.ravel() if axis is None else x, axis or 0), None

    return extremes


def _median(x: Any, axis: Any = None, keepdim: bool = False, mode: str = "avg") -> Any:
    only_if(x.size and not np.isnan(x).any())
    if mode == "avg":
        return np.median(floating(x), axes(x, axis), keepdims=keepdim)
    return _quantile(x, 0.5, axis, keepdim, "lower"), None


def _quantile(x: Any, q: Any, axis: Any = None, keepdim: bool = False, interpolation: str = "linear") -> Any:
    only_if(x.size and interpolation != "nearest" and not np.isnan(x).any())
    only_if(np.ndim(q) == 0 or np.size(q) > 1)  # releases differ on the shape for a list of one
    # By position, since NumPy has renamed the fifth argument.
    quantile: Any = np.quantile
    return quantile(x, q, axes(x, axis), None, False, interpolation, keepdim)


def _searchsorted(sorted_sequence: Any, values: Any, out_int32: bool = False, right: bool = False) -> Any:
    only_if(sorted_sequence.size and np.all(np.diff(sorted_sequence) >= 0))
    edges = sorted_sequence if sorted_sequence.ndim == 1 else sorted_sequence[..., None, :]
    return np.sum(edges <= values[..., None] if right else edges < values[..., None], -1)


def _unique(
    x: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Any = None,
    dtype: Any = None,
) -> Any:
    only_if(x.size and x.ndim)
    values, index, inverse, counts = np.unique(x, True, True, True, axis)
    asked = ((index, return_index), (inverse.ravel(), return_inverse), (counts, return_counts))
    return [values, *(array for array, is_asked in asked if is_asked)]


def _unique_consecutive(
    x: Any, return_inverse: bool = False, return_counts: bool = False, axis: Any = None, dtype: Any = None
) -> Any:
    only_if(x.size and x.ndim)
    rows = x.ravel() if axis is None else np.moveaxis(x, axis, 0)
    flat = rows.reshape(len(rows), -1)
    starts = np.r_[True, np.any(flat[1:] != flat[:-1], 1)]
    inverse = np.cumsum(starts) - 1
    asked = ((inverse, return_inverse), (np.bincount(inverse), return_counts))
    return [np.moveaxis(rows[starts], 0, axis or 0), *(array for array, is_asked in asked if is_asked)]


def nonzero(x: Any, as_tuple: bool = False) -> Any:
    only_if(x.ndim and not as_tuple)  # the tuple's shapes have changed between releases
    return np.argwhere(x)


REFERENCES: dict[str, Reference] = {
    "sort": lambda x, axis=-1, descending=False, stable=False: _ordered(x, axis, descending)[0],
    "argsort": lambda x, axis=-1, descending=False, stable=False: _ordered(x, axis, descending)[1],
    "topk": _topk,
    "kthvalue": _kthvalue,
    "argmax": _arg(np.argmax),
    "argmin": _arg(np.argmin),
    "cummax": _running(np.maximum),
    "cummin": _running(np.minimum),
    **dict.fromkeys(("median", "nanmedian"), _median),
    **dict.fromkeys(("quantile", "nanquantile"), _quantile),
    "searchsorted": _searchsorted,
    "bucketize": lambda x, sorted_sequence, out_int32=False, right=False: _searchsorted(
        sorted_sequence, x, right=right
    ),
    "unique": _unique,
    "unique_consecutive": _unique_consecutive,
    "nonzero": nonzero,
}
