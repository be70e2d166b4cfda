"""Linear and normalising layers, distances and resizing."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arguments import Reference, channels_first, each, ints, only_if, prefixed
from .linalg import vector_norm


def _standardised(x: Any, axis: Any, epsilon: float) -> Any:
    only_if(x.size)
    return (x - x.mean(tuple(axis), keepdims=True)) / np.sqrt(x.var(tuple(axis), keepdims=True) + epsilon)


def _by_channel(values: Any, x: Any) -> Any:
    return values.reshape([-1] + [1] * (x.ndim - 2))


def affine(x: Any, weight: Any, bias: Any) -> Any:
    """Scale and shift each channel."""
    x = x if weight is None else x * _by_channel(weight, x)
    return x if bias is None else x + _by_channel(bias, x)


def _layer_norm(
    x: Any, normalized_shape: Any, weight: Any = None, bias: Any = None, epsilon: float = 1e-5
) -> Any:
    shape = ints(normalized_shape)
    found = _standardised(x, range(-len(shape), 0), epsilon)
    found = found if weight is None else found * weight.reshape(shape)
    return found if bias is None else found + bias.reshape(shape)


def _batch_norm(
    x: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
) -> Any:
    def normalised(x: Any) -> Any:
        if use_global_stats or (use_global_stats is None and not training):
            x = (x - _by_channel(running_mean, x)) / np.sqrt(_by_channel(running_var, x) + epsilon)
        else:
            x = _standardised(x, [0, *range(2, x.ndim)], epsilon)
        return affine(x, weight, bias)

    return channels_first(normalised, x, data_format)


def _group_norm(
    x: Any,
    num_groups: int,
    epsilon: float = 1e-5,
    weight: Any = None,
    bias: Any = None,
    data_format: str = "NCHW",
) -> Any:
    def normalised(x: Any) -> Any:
        only_if(x.size)
        grouped = _standardised(x.reshape(len(x), num_groups, -1), [2], epsilon)
        return affine(grouped.reshape(x.shape), weight, bias)

    return channels_first(normalised, x, data_format)


def _instance_norm(
    x: Any,
    running_mean: Any = None,
    running_var: Any = None,
    weight: Any = None,
    bias: Any = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-5,
    data_format: str = "NCHW",
) -> Any:
    only_if(use_input_stats and data_format.startswith("NC") and x.ndim > 2)
    return _group_norm(x, x.shape[1], eps, weight, bias)


def _cosine_similarity(x1: Any, x2: Any, axis: int = 1, eps: float = 1e-8) -> Any:
    x1, x2 = np.broadcast_arrays(x1, x2)
    return np.sum(x1 * x2, axis) / np.maximum(vector_norm(x1, 2, axis) * vector_norm(x2, 2, axis), eps)


def _bilinear(x1: Any, x2: Any, weight: Any, bias: Any = None) -> Any:
    return np.einsum("ni,oij,nj->no", x1, weight, x2) + (0 if bias is None else bias)


def _label_smooth(label: Any, prior_dist: Any = None, epsilon: float = 0.1) -> Any:
    return (1 - epsilon) * label + epsilon * (1 / label.shape[-1] if prior_dist is None else prior_dist)


def _resized(x: Any, axis: int, size: int, is_linear: bool, align_corners: bool, align_mode: int) -> Any:
    old, steps = x.shape[axis], np.arange(size)
    if not is_linear:
        # A place that falls on a border between two cells is decided by rounding.
        only_if(size % old == 0 or old % size == 0 or np.gcd(old, size) == 1)
        return np.take(x, steps * old // size, axis)
    if align_corners:
        places = steps * (old - 1) / max(size - 1, 1)
    else:
        only_if(size > 1)
        places = steps * old / size if align_mode else np.maximum((steps + 0.5) * old / size - 0.5, 0)
    low = places.astype(int)
    share = (places - low).reshape([-1] + [1] * (x.ndim - axis - 1))
    return np.take(x, low, axis) * (1 - share) + np.take(x, np.minimum(low + 1, old - 1), axis) * share


def _interpolate(
    x: Any,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
) -> Any:
    is_linear = mode.lower().endswith("linear")
    only_if(x.size and (is_linear or (mode.lower() == "nearest" and not align_corners)))

    def resized(x: Any) -> Any:
        scaled = np.multiply(x.shape[2:], np.ravel(scale_factor)) if size is None else size
        only_if(size is not None or np.all(scaled % 1 == 0))  # else the scale is not the ratio of the sizes
        for axis, new in enumerate(each(scaled, x.ndim - 2), 2):
            x = _resized(x, axis, new, is_linear, align_corners, align_mode)
        return x

    return channels_first(resized, x, data_format)


_FUNCTIONAL: dict[str, Reference] = {
    "linear": lambda x, weight, bias=None: x @ weight + (0 if bias is None else bias),
    "bilinear": _bilinear,
    "layer_norm": _layer_norm,
    "batch_norm": _batch_norm,
    "group_norm": _group_norm,
    "instance_norm": _instance_norm,
    "normalize": lambda x, p=2, axis=1, epsilon=1e-12: (
        x / np.maximum(vector_norm(x, p, axis if x.ndim > 1 else None, keepdim=True), epsilon)
    ),
    "cosine_similarity": _cosine_similarity,
    "pairwise_distance": lambda x, y, p=2.0, epsilon=1e-6, keepdim=False: vector_norm(
        x - y + epsilon, p, -1, keepdim
    ),
    "label_smooth": _label_smooth,
    **dict.fromkeys(("interpolate", "upsample"), _interpolate),
}
REFERENCES = prefixed("nn.functional", _FUNCTIONAL)
