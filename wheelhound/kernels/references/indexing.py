"""Reading and writing chosen elements. Which of two writes to one place wins is left open."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arguments import Reference, ints, like, one, only_if, require
from .ordering import nonzero


def _at(x: Any, axis: int, index: Any) -> tuple[Any, ...]:
    return (slice(None),) * range(x.ndim)[axis] + (index,)


def _written(x: Any, key: Any, value: Any) -> Any:
    places = np.arange(x.size).reshape(x.shape)[key]
    only_if(np.size(value) == 1 or len(np.unique(places)) == np.size(places))
    found = np.array(x)
    found[key] = like(x, value)
    return found


def _subscript(key: Any) -> Any:
    """Paddle applies a plain number before an array of indices, and NumPy applies them together."""
    parts = key if isinstance(key, tuple) else [key]
    only_if(
        not (any(isinstance(p, int) for p in parts) and any(isinstance(p, (list, np.ndarray)) for p in parts))
    )
    return key


def _added(x: Any, key: Any, value: Any) -> Any:
    found = np.array(x)
    np.add.at(found, key, value)
    return found


def _gather(x: Any, index: Any, axis: Any = None) -> Any:
    only_if(index.ndim < 2 or index.shape[1:] == (1,))
    return np.take(x, index[:, 0] if index.ndim == 2 else index, 0 if axis is None else one(axis))


def _coordinates(index: Any) -> tuple[Any, ...]:
    only_if(index.shape[-1])
    return tuple(np.moveaxis(index, -1, 0))


def _take(x: Any, index: Any, mode: Any = "raise") -> Any:
    return np.take(x, index, mode=mode)


def _take_along_axis(arr: Any, indices: Any, axis: int, broadcast: bool = True) -> Any:
    only_if(
        all(n <= size for at, (n, size) in enumerate(zip(indices.shape, arr.shape)) if at != axis % arr.ndim)
    )
    if not broadcast:
        arr = arr[tuple(slice(None if at == axis % arr.ndim else n) for at, n in enumerate(indices.shape))]
    return np.take_along_axis(arr, indices, axis)


def _put_along_axis(
    arr: Any,
    indices: Any,
    values: Any,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Any:
    only_if(include_self and broadcast and reduce in ("assign", "add") and indices.size)
    shape = list(arr.shape)
    shape[axis] = indices.shape[axis]
    only_if(all(n in (1, size) for n, size in zip(indices.shape, shape)))
    key = list(np.indices(shape))
    key[axis] = np.broadcast_to(indices, shape)
    return (_written if reduce == "assign" else _added)(arr, tuple(key), like(arr, values))


def _scatter(x: Any, index: Any, updates: Any, overwrite: bool = True) -> Any:
    only_if(index.ndim and index.size == len(index) == len(updates))
    rows = index.ravel()
    return _written(x, rows, updates) if overwrite else _added(_written(x, rows, 0), rows, updates)


def _slices(x: Any, axes: Any, starts: Any, ends: Any, strides: Any = None) -> tuple[slice, ...]:
    key = [slice(None)] * x.ndim
    for axis, start, end, stride in zip(axes, ints(starts), ints(ends), ints(strides or [1] * len(axes))):
        only_if(stride > 0)  # an end of -1 then means another place than in Python
        key[axis] = slice(start, end, stride)
    return tuple(key)


def _diagonal_scatter(x: Any, y: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    places = np.diagonal(np.arange(x.size).reshape(x.shape), offset, axis1, axis2)
    return _written(x.ravel(), places, y).reshape(x.shape)


def _masked_select(x: Any, mask: Any) -> Any:
    x, mask = np.broadcast_arrays(x, mask)
    return x[mask]


def _masked_scatter(x: Any, mask: Any, value: Any) -> Any:
    mask = np.broadcast_to(mask, x.shape)
    require(value.size >= mask.sum(), "there are fewer values than places")
    return _written(x, mask, value.ravel()[: mask.sum()])


def _where(condition: Any, x: Any = None, y: Any = None) -> Any:
    return nonzero(condition, as_tuple=True) if x is None else np.where(condition, x, y)


def _embedding(x: Any, weight: Any, padding_idx: Any = None, max_norm: Any = None, **of_gradient: Any) -> Any:
    only_if(max_norm is None and not of_gradient.get("scale_grad_by_freq"))
    return weight[x] if padding_idx is None else weight[x] * (x != padding_idx % len(weight))[..., None]


REFERENCES: dict[str, Reference] = {
    "__getitem__": lambda x, key: x[_subscript(key)],
    "__setitem__": lambda x, key, value: _written(x, _subscript(key), value),
    "gather": _gather,
    "gather_nd": lambda x, index: x[_coordinates(index)],
    "index_select": lambda x, index, axis=0: np.take(x, np.ravel(index), axis),
    "index_sample": lambda x, index: np.take_along_axis(x, index, 1),
    "index_add": lambda x, index, axis, value: _added(x, _at(x, axis, index), value),
    "index_fill": lambda x, index, axis, value: _written(x, _at(x, axis, index), value),
    "index_put": lambda x, indices, value, accumulate=False: (_added if accumulate else _written)(
        x, tuple(indices), value
    ),
    "take": _take,
    "take_along_axis": _take_along_axis,
    "put_along_axis": _put_along_axis,
    "scatter": _scatter,
    "scatter_nd_add": lambda x, index, updates: _added(x, _coordinates(index), updates),
    "scatter_nd": lambda index, updates, shape: _added(np.zeros(ints(shape)), _coordinates(index), updates),
    "slice": lambda input, axes, starts, ends: input[_slices(input, axes, starts, ends)],
    "strided_slice": lambda x, axes, starts, ends, strides: x[_slices(x, axes, starts, ends, ints(strides))],
    "slice_scatter": lambda x, value, axes, starts, ends, strides: _written(
        x, _slices(x, axes, starts, ends, strides), value
    ),
    "select_scatter": lambda x, values, axis, index: _written(x, _at(x, axis, index), values),
    "diagonal_scatter": _diagonal_scatter,
    "masked_select": _masked_select,
    "masked_fill": lambda x, mask, value: np.where(mask, like(x, value), x),
    "masked_scatter": _masked_scatter,
    "multiplex": lambda inputs, index: np.stack(inputs)[index.ravel(), np.arange(len(index))],
    "where": _where,
    "nn.functional.embedding": _embedding,
}
