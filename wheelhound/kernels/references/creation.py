"""New tensors, copies, and facts about a tensor."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arguments import Reference, cast, ints, is_whole, like, one, only_if, ranked


def _full(shape: Any, fill_value: Any, dtype: str | None = None) -> Any:
    only_if(not isinstance(fill_value, str))
    return np.full(ints(shape), cast(one(fill_value), dtype))


def _full_like(x: Any, fill_value: Any, dtype: str | None = None) -> Any:
    return _full(x.shape, fill_value, dtype or x.dtype.name)


def _arange(start: Any = 0, end: Any = None, step: Any = 1, dtype: str | None = None) -> Any:
    first, last = (0, one(start)) if end is None else (one(start), one(end))
    count = (last - first) / one(step)
    # Rounding decides whether the end is included.
    only_if(count > 0 and (is_whole([first, last, one(step)]) or abs(count - round(count)) > 1e-4))
    found = np.arange(first, last, one(step))
    return like(cast(0, dtype), found) if dtype else found


def _linspace(start: Any, stop: Any, num: Any, dtype: str | None = None) -> Any:
    only_if("int" not in (dtype or ""))
    return np.linspace(one(start), one(stop), int(one(num)))


def _diag(x: Any, offset: int = 0, padding_value: float = 0) -> Any:
    if x.ndim != 1:
        only_if(x.ndim)
        return np.diag(x, offset)
    return np.where(np.diag(np.ones(len(x), bool), offset), np.diag(x, offset), like(x, padding_value))


def _diag_embed(input: Any, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Any:
    steps = np.arange(input.shape[-1])
    found = np.zeros(input.shape[:-1] + (len(steps) + abs(offset),) * 2, input.dtype)
    found[..., steps + max(-offset, 0), steps + max(offset, 0)] = input
    return np.moveaxis(found, (-2, -1), (dim1, dim2))


def _meshgrid(*args: Any) -> Any:
    return np.meshgrid(*(args[0] if isinstance(args[0], (list, tuple)) else args), indexing="ij")


def _assign(x: Any, output: Any = None) -> Any:
    only_if(isinstance(x, np.ndarray))
    return x


def _sequence_mask(x: Any, maxlen: Any = None, dtype: str = "int64") -> Any:
    only_if(x.size and is_whole(x))
    return np.arange(x.max() if maxlen is None else one(maxlen)) < x[..., None]


REFERENCES: dict[str, Reference] = {
    "full": _full,
    "zeros": lambda shape, dtype=None: _full(shape, 0, dtype),
    "ones": lambda shape, dtype=None: _full(shape, 1, dtype),
    "full_like": _full_like,
    "zeros_like": lambda x, dtype=None: _full_like(x, 0, dtype),
    "ones_like": lambda x, dtype=None: _full_like(x, 1, dtype),
    "fill_": lambda x, value: _full_like(x, value),
    "zero_": np.zeros_like,
    "arange": _arange,
    "linspace": _linspace,
    "logspace": lambda start, stop, num, base=10.0, dtype=None: (
        one(base) ** _linspace(start, stop, num, dtype)
    ),
    "eye": lambda num_rows, num_columns=None, dtype=None: cast(
        np.eye(one(num_rows), None if num_columns is None else one(num_columns)), dtype
    ),
    "diag": _diag,
    "diagflat": lambda x, offset=0: np.diagflat(x, offset),
    "diag_embed": _diag_embed,
    "tril": lambda x, diagonal=0: np.tril(ranked(x, *range(2, 33)), diagonal),
    "triu": lambda x, diagonal=0: np.triu(ranked(x, *range(2, 33)), diagonal),
    "tril_indices": lambda row, col=None, offset=0, dtype=None: np.array(np.tril_indices(row, offset, col)),
    "triu_indices": lambda row, col=None, offset=0, dtype=None: np.array(np.triu_indices(row, offset, col)),
    "vander": lambda x, n=None, increasing=False: np.vander(x, n, increasing),
    "meshgrid": _meshgrid,
    "assign": _assign,
    **dict.fromkeys(("clone", "detach"), _assign),
    "item": lambda x, *index: x.item(*index),
    "numel": lambda x: x.size,
    "shape": lambda input: np.array(input.shape, int),
    **dict.fromkeys(("rank", "dim"), lambda input: input.ndim),
    "__len__": len,
    "__nonzero__": bool,
    "is_empty": lambda x: x.size == 0,
    "is_complex": lambda x: np.iscomplexobj(x),
    "is_floating_point": lambda x: x.dtype.kind == "f",
    "nn.functional.one_hot": lambda x, num_classes: np.eye(one(num_classes))[x],
    "nn.functional.sequence_mask": _sequence_mask,
}
