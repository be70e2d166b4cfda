"""Convolution and pooling, in any number of dimensions."""

from __future__ import annotations

from typing import Any, Iterator

import numpy as np

from .arguments import Reference, channels_first, each, ints, only_if, prefixed, require
from .layers import affine

Pads = Any  # the widths before and after each spatial axis


def _pads(padding: Any, sizes: Any, spans: Any, strides: Any, data_format: str) -> Pads:
    if isinstance(padding, str):
        if padding.upper() == "VALID":
            return np.zeros((len(sizes), 2), int)
        total = np.maximum((-(-np.array(sizes) // strides) - 1) * strides + spans - sizes, 0)
        return np.stack([total // 2, total - total // 2], -1)
    widths = ints(padding)
    if len(widths) == 2 * (len(sizes) + 2):  # with the batch and the channels
        widths = widths[2:-2] if data_format.endswith("C") else widths[4:]
    if len(widths) == 2 * len(sizes):
        return np.reshape(widths, (-1, 2))
    return np.stack([each(widths, len(sizes))] * 2, -1)


def _taps(kernel: Any, counts: Any, strides: Any, dilations: Any) -> Iterator[tuple[Any, Any]]:
    """For each place in a kernel, the key of that place, and the key of the elements that it meets."""
    for place in np.ndindex(*kernel):
        met = (
            slice(at * d, at * d + (n - 1) * s + 1, s)
            for at, n, s, d in zip(place, counts, strides, dilations)
        )
        yield (..., *place), (..., *met)


def _padded(x: Any, pads: Pads, value: float = 0) -> Any:
    only_if(pads.min() >= 0)
    return np.pad(x, [(0, 0), (0, 0), *pads], "constant", constant_values=value)


def _mixed(x: Any, weight: Any, groups: int) -> Any:
    """Mix the channels of each group by a matrix of [outputs, inputs in a group]."""
    parts = zip(np.split(x, groups, 1), np.split(weight, groups))
    return np.concatenate(
        [np.moveaxis(np.tensordot(matrix, part, (1, 1)), 0, 1) for part, matrix in parts], 1
    )


def _conv(
    x: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    data_format: str = "NCHW",
) -> Any:
    def convolved(x: Any) -> Any:
        strides, dilations = (np.array(each(value, x.ndim - 2)) for value in (stride, dilation))
        only_if(x.size and weight.size and (not isinstance(padding, str) or dilations.max() == 1))
        spans = (np.array(weight.shape[2:]) - 1) * dilations + 1
        x = _padded(x, _pads(padding, x.shape[2:], spans, strides, data_format))
        counts = (x.shape[2:] - spans) // strides + 1
        require(counts.min() > 0, "the kernel is larger than the input")
        taps = _taps(weight.shape[2:], counts, strides, dilations)
        return affine(sum(_mixed(x[met], weight[place], groups) for place, met in taps), None, bias)

    return channels_first(convolved, x, data_format)


def _conv_transpose(
    x: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    *,  # the order of the rest differs by dimension
    groups: int = 1,
    dilation: Any = 1,
    output_size: Any = None,
    data_format: str = "NCHW",
) -> Any:
    def spread(x: Any) -> Any:
        only_if(x.size and weight.size and not isinstance(padding, str))
        strides, dilations, extra = (
            np.array(each(v, x.ndim - 2)) for v in (stride, dilation, output_padding)
        )
        spans = (np.array(weight.shape[2:]) - 1) * dilations + 1
        pads = _pads(padding, x.shape[2:], spans, strides, data_format)
        whole = (np.array(x.shape[2:]) - 1) * strides + spans
        sizes = whole - pads.sum(1) + extra if output_size is None else each(output_size, x.ndim - 2)
        found: Any = np.zeros([len(x), weight.shape[1] * groups, *np.maximum(whole, pads[:, 0] + sizes)])
        turned = np.concatenate([np.swapaxes(part, 0, 1) for part in np.split(weight, groups)])
        for place, met in _taps(weight.shape[2:], x.shape[2:], strides, dilations):
            found[met] += _mixed(x, turned[place], groups)
        kept = (slice(start, start + size) for start, size in zip(pads[:, 0], sizes))
        return affine(found[(..., *kept)], None, bias)

    return channels_first(spread, x, data_format)


def _windows(x: Any, kernel_size: Any, stride: Any, padding: Any, data_format: str, fill: float) -> Any:
    """The elements of each window, along a new first axis."""
    require(0 not in x.shape[2:], "there is nothing to pool")
    kernel = np.array(each(kernel_size, x.ndim - 2))
    strides = kernel if stride is None else np.array(each(stride, x.ndim - 2))
    pads = _pads(padding, x.shape[2:], kernel, strides, data_format)
    x = _padded(x, pads, fill)
    counts = (x.shape[2:] - kernel) // strides + 1
    only_if(counts.min() > 0 and np.all(pads.max(1) < kernel))
    return np.stack([x[met] for _, met in _taps(kernel, counts, strides, np.ones_like(kernel))])


def _max_pool(
    x: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
) -> Any:
    only_if(not ceil_mode)  # releases differ on a last window that starts in the padding
    found = channels_first(
        lambda x: _windows(x, kernel_size, stride, padding, data_format, -np.inf).max(0), x, data_format
    )
    return (found, None) if return_mask else found


def _avg_pool(
    x: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: Any = None,
    data_format: str = "NCHW",
) -> Any:
    only_if(not ceil_mode and divisor_override is None)
    fill = np.nan if exclusive else 0
    return channels_first(
        lambda x: np.nanmean(_windows(x, kernel_size, stride, padding, data_format, fill), 0), x, data_format
    )


def _adaptive(function: Reference, x: Any, output_size: Any) -> Any:
    only_if(x.size)
    sizes = output_size if isinstance(output_size, (list, tuple)) else each(output_size, x.ndim - 2)
    for axis, size in enumerate(sizes, 2):
        old = x.shape[axis]
        new = old if size is None else int(size)
        cells = [range(at * old // new, -(-(at + 1) * old // new)) for at in range(new)]
        x = np.stack([function(np.take(x, cell, axis), axis) for cell in cells], axis)
    return x


def _adaptive_avg(x: Any, output_size: Any, data_format: str = "NCHW") -> Any:
    return channels_first(lambda x: _adaptive(np.mean, x, output_size), x, data_format)


def _adaptive_max(x: Any, output_size: Any, return_mask: bool = False) -> Any:
    found = _adaptive(np.max, x, output_size)
    return (found, None) if return_mask else found


_FAMILIES: dict[str, Reference] = {
    "conv{}d": _conv,
    "conv{}d_transpose": _conv_transpose,
    "max_pool{}d": _max_pool,
    "avg_pool{}d": _avg_pool,
    "adaptive_avg_pool{}d": _adaptive_avg,
    "adaptive_max_pool{}d": _adaptive_max,
}
_FUNCTIONAL: dict[str, Reference] = {
    **{name.format(rank): function for name, function in _FAMILIES.items() for rank in (1, 2, 3)},
    "avg_pool1d": lambda x, kernel_size, stride=None, padding=0, exclusive=True, ceil_mode=False: _avg_pool(
        x, kernel_size, stride, padding, ceil_mode, exclusive
    ),
}
REFERENCES = prefixed("nn.functional", _FUNCTIONAL)
