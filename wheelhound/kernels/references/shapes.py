"""Reshaping, joining, splitting and padding."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arguments import Reference, axes, channels_first, each, ints, like, one, only_if, ranked, require

_PAD_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _reshape(x: Any, shape: Any) -> Any:
    sizes = ints(shape)
    only_if(x.size or 0 not in sizes)  # 0 copies a size, or is one
    return x.reshape([x.shape[axis] if size == 0 else size for axis, size in enumerate(sizes)])


def _flatten(x: Any, start_axis: int = 0, stop_axis: int = -1) -> Any:
    x = np.atleast_1d(x)
    start, stop = range(x.ndim)[start_axis], range(x.ndim)[stop_axis] + 1
    return x.reshape(*x.shape[:start], np.prod(x.shape[start:stop], dtype=int), *x.shape[stop:])


def _unflatten(x: Any, axis: int, shape: Any) -> Any:
    only_if(x.size)
    axis = range(x.ndim)[axis]
    return x.reshape(*x.shape[:axis], *ints(shape), *x.shape[axis + 1 :])


def _squeeze(x: Any, axis: Any = None) -> Any:
    """An axis that is longer than 1 is left as it is."""
    chosen = {range(x.ndim)[each] for each in axes(x, axis) or range(x.ndim)}
    return np.squeeze(x, tuple(each for each in chosen if x.shape[each] == 1))


def _unsqueeze(x: Any, axis: Any) -> Any:
    for place in ints(axis):
        x = np.expand_dims(x, place)
    return x


def _expand(x: Any, shape: Any) -> Any:
    sizes = ints(shape)
    only_if(x.size or 0 not in sizes)
    own = (1,) * (len(sizes) - x.ndim) + x.shape
    return np.broadcast_to(x, [old if new == -1 else new for old, new in zip(own, sizes)])


def _concat(x: Any, axis: Any = 0) -> Any:
    # An empty tensor of another rank is skipped by some releases, as by PyTorch.
    only_if(len({part.ndim for part in x}) == 1 or all(part.size for part in x))
    return np.concatenate(x, one(axis))


def _split(x: Any, num_or_sections: Any, axis: Any = 0) -> Any:
    axis = one(axis)
    if isinstance(num_or_sections, int):
        return np.split(x, num_or_sections, axis)
    sizes = ints(num_or_sections)
    sizes = [x.shape[axis] - sum(sizes) - 1 if size == -1 else size for size in sizes]
    require(sum(sizes) == x.shape[axis], "the sections do not add up to the axis")
    return np.split(x, np.cumsum(sizes)[:-1], axis)


def _chunk(x: Any, chunks: int, axis: Any = 0) -> Any:
    only_if(x.shape[one(axis)] % chunks == 0)
    return _split(x, chunks, axis)


def _tensor_split(x: Any, num_or_indices: Any, axis: int = 0) -> Any:
    return np.array_split(x, num_or_indices, axis)


def _flip(x: Any, axis: Any) -> Any:
    return np.flip(x, tuple(ints(axis))) if x.ndim else x


def _roll(x: Any, shifts: Any, axis: Any = None) -> Any:
    return np.roll(x, ints(shifts), axes(x, axis))


def _repeat_interleave(x: Any, repeats: Any, axis: int | None = None) -> Any:
    return np.repeat(x, repeats, axis)


def _at_least(function: Reference) -> Reference:
    def padded(*inputs: Any) -> Any:
        only_if(all(np.ndim(x) == 0 or isinstance(x, np.ndarray) for x in inputs))
        return function(*inputs)

    return padded


def _pad(
    x: Any,
    pad: Any,
    mode: str = "constant",
    value: Any = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
) -> Any:
    """Widths for every axis go from the first, and those for the spatial axes from the last."""
    pairs = np.reshape(ints(pad), (-1, 2)).tolist()
    only_if(np.min(pairs) >= 0 and x.size)
    how: Any = {"constant_values": like(x, one(value))} if mode == "constant" else {"mode": _PAD_MODES[mode]}
    if mode == "constant" and len(pairs) == x.ndim and not isinstance(pad, np.ndarray):
        return np.pad(x, pairs if pad_from_left_axis else pairs[::-1], **how)
    only_if(len(pairs) == x.ndim - 2)
    return channels_first(lambda x: np.pad(x, [(0, 0), (0, 0), *pairs[::-1]], **how), x, data_format)


def _pixel_shuffle(x: Any, upscale_factor: int, data_format: str = "NCHW") -> Any:
    def shuffled(x: Any) -> Any:
        (n, c, h, w), r = x.shape, upscale_factor
        return (
            x.reshape(n, c // r**2, r, r, h, w)
            .transpose(0, 1, 4, 2, 5, 3)
            .reshape(n, c // r**2, h * r, w * r)
        )

    return channels_first(shuffled, x, data_format)


def _pixel_unshuffle(x: Any, downscale_factor: int, data_format: str = "NCHW") -> Any:
    def gathered(x: Any) -> Any:
        (n, c, h, w), r = x.shape, downscale_factor
        cells = x.reshape(n, c, h // r, r, w // r, r)
        return cells.transpose(0, 1, 3, 5, 2, 4).reshape(n, c * r**2, h // r, w // r)

    return channels_first(gathered, x, data_format)


def _channel_shuffle(x: Any, groups: int, data_format: str = "NCHW") -> Any:
    return channels_first(lambda x: x[:, np.arange(x.shape[1]).reshape(groups, -1).T.ravel()], x, data_format)


REFERENCES: dict[str, Reference] = {
    "reshape": _reshape,
    "flatten": _flatten,
    "unflatten": _unflatten,
    "squeeze": _squeeze,
    "unsqueeze": _unsqueeze,
    **dict.fromkeys(("expand", "broadcast_to"), _expand),
    "expand_as": lambda x, y: np.broadcast_to(x, y.shape),
    "broadcast_tensors": lambda input: np.broadcast_arrays(*input),
    "tile": lambda x, repeat_times: np.tile(x, ints(repeat_times)),
    "repeat_interleave": _repeat_interleave,
    "transpose": lambda x, perm: np.transpose(x, perm),
    "t": lambda input: ranked(input, 0, 1, 2).T,
    "matrix_transpose": lambda x: np.swapaxes(x, -1, -2),
    "moveaxis": lambda x, source, destination: np.moveaxis(x, source, destination),
    **dict.fromkeys(("flip", "reverse"), _flip),
    "roll": _roll,
    "rot90": lambda x, k=1, axes=(0, 1): np.rot90(x, k, axes),
    "diagonal": lambda x, offset=0, axis1=0, axis2=1: np.diagonal(x, offset, axis1, axis2),
    "concat": _concat,
    "stack": lambda x, axis=0: np.stack(x, axis),
    "hstack": lambda x: np.hstack(x),
    "dstack": lambda x: np.dstack(x),
    "column_stack": lambda x: np.column_stack(x),
    **dict.fromkeys(("vstack", "row_stack"), lambda x: np.vstack(x)),
    "split": _split,
    "chunk": _chunk,
    "tensor_split": _tensor_split,
    "vsplit": lambda x, num_or_indices: _tensor_split(x, num_or_indices, 0),
    "hsplit": lambda x, num_or_indices: _tensor_split(x, num_or_indices, min(x.ndim - 1, 1)),
    "dsplit": lambda x, num_or_indices: _tensor_split(x, num_or_indices, 2),
    "unbind": lambda input, axis=0: list(np.moveaxis(input, axis, 0)),
    "unstack": lambda x, axis=0, num=None: list(np.moveaxis(x, axis, 0)),
    **{f"atleast_{rank}d": _at_least(getattr(np, f"atleast_{rank}d")) for rank in (1, 2, 3)},
    "nn.functional.pad": _pad,
    "nn.functional.zeropad2d": lambda x, padding, data_format="NCHW": _pad(
        x, each(padding, 4), data_format=data_format
    ),
    "nn.functional.pixel_shuffle": _pixel_shuffle,
    "nn.functional.pixel_unshuffle": _pixel_unshuffle,
    "nn.functional.channel_shuffle": _channel_shuffle,
}
