"""Make an op's random inputs valid: indices in range, sizes that fit, matrices that can be inverted."""

from __future__ import annotations

import contextlib
import itertools
from typing import Callable

import numpy as np

from . import op_structures
from .op_arguments import Arguments, Array

Rule = Callable[[Arguments], None]


def _along(index: int, axis: int, default: int, distinct: bool = False) -> Rule:
    def rule(a: Arguments) -> None:
        a.indices(a.get(index, "index", "indices"), a.size(a.get(axis, "axis", default=default)), distinct)

    return rule


def _labels(axis: int) -> Rule:
    def rule(a: Arguments) -> None:
        label, along = a.get(1, "label"), a.call.kwargs.get("axis", axis)
        a.indices(label, a.size(along))
        if "float" in label.dtype:  # soft labels add up to 1
            label.data[...] = np.abs(label.data) / np.abs(label.data).sum(along, keepdims=True)

    return rule


def _coordinates(a: Arguments, index: Array, shape: list[int]) -> None:
    for axis in range(index.data.shape[-1]):
        index.data[..., axis] = a.rng.randint(shape[axis], size=index.data.shape[:-1])


def _subscript(a: Arguments) -> None:
    key, shape = a.get(1, "indices"), a.get(0, "x").data.shape
    parts = [part for part in (key if isinstance(key, (list, tuple)) else [key]) if part is not None]
    for axis, part in enumerate(parts):
        a.indices(part, min(shape) if ... in parts else a.size(axis), distinct=True)
    # Each mask must choose as many elements as the other indices do, or as there are values.
    arrays = [part.data for part in parts if isinstance(part, Array)]
    counts = [array.size for array in arrays if array.dtype != bool]
    value = a.get(2, "value")
    if isinstance(value, Array) and len(arrays) == len(parts):
        used = sum(array.ndim if array.dtype == bool else 1 for array in arrays)
        counts += value.data.shape[:1] if value.data.ndim == len(shape) - used + 1 else []
    if len(arrays) > 1 or counts:
        count = max(counts or [min(int(array.sum()) for array in arrays)])
        for mask in (array for array in arrays if array.dtype == bool):
            mask[...] = a.rng.permutation(mask.size).reshape(mask.shape) < count


def _positive(position: int, name: str) -> Rule:
    return lambda a: a.fill(a.get(position, name), lambda _: np.abs(a.get(position, name).data))


def _signs(position: int) -> Rule:
    return lambda a: a.fill(a.get(position, "label"), lambda shape: a.rng.choice([-1, 1], shape))


def _square(a: Arguments) -> None:
    """Make square matrices well conditioned, and Hermitian where the op takes them to be."""
    is_hermitian = a.call.op in op_structures.HERMITIAN or a.get(2, "hermitian") is True
    if is_hermitian or a.call.op not in ("pinv", "matrix_rank"):
        for data in (array.data for array in a.arrays() if array.data.dtype.kind in "fc"):
            if data.ndim > 1 and data.shape[-1] == data.shape[-2]:
                if is_hermitian:
                    data += np.conj(np.swapaxes(data, -1, -2))
                np.einsum("...ii->...i", data)[...] += 2 * data.shape[-1]


def _axes(a: Arguments) -> None:
    """Axes that are given as tensors are the first ones that the call does not name."""
    given = a.get(1, "axis", "axes")
    parts = given if isinstance(given, (list, tuple)) else [given]
    free = (axis for axis in itertools.count() if axis not in [p for p in parts if isinstance(p, int)])
    a.fill(parts, lambda shape: np.fromiter(free, int, np.prod(shape, dtype=int)).reshape(shape))


def _sections(a: Arguments) -> None:
    sections, axis = a.get(1, "num_or_sections", "chunks"), a.get(2, "axis", default=0)
    if isinstance(axis, Array):
        sizes = a.get(0, "x").data.shape
        if isinstance(sections, int):
            fits = [size % sections == 0 for size in sizes]
        else:
            fits = [size == sum(part for part in sections if isinstance(part, int)) for size in sizes]
        axis.data[...] = np.argmax(fits)
        axis = axis.data.item()
    if isinstance(sections, (list, tuple)):
        free = [part for part in sections if isinstance(part, Array)]
        a.fill(free, lambda _: 1)
        if -1 not in sections:
            fixed = sum(part for part in sections if isinstance(part, int))
            a.fill(free[:1], lambda _: a.size(axis) - fixed - len(free) + 1)


def _factors(a: Arguments) -> None:
    shape = a.get(2, "shape")
    if isinstance(shape, Array):
        shape.data[...] = 1
        shape.data[0] = a.size(a.get(1, "axis"))


def _bounds(a: Arguments) -> None:
    low, high = a.get(1, "min"), a.get(2, "max")
    a.fill(low, lambda _: high - 0.7 if isinstance(high, (int, float)) else -0.3)
    a.fill(high, lambda _: low + 0.7 if isinstance(low, (int, float)) else 0.4)


def _unpooled(a: Arguments) -> None:
    x = a.get(0, "x").data
    a.indices(a.get(1, "indices"), int(np.prod(x.shape[2:])), distinct=True)


def _hierarchy(a: Arguments) -> None:
    a.indices(a.get(1, "label"), a.get(2, "num_classes"))
    a.indices(a.get(5, "path_table"), a.size(0, 3, "weight"))
    a.indices(a.get(6, "path_code"), 2)


def _transducer(a: Arguments) -> None:
    _, steps, _, classes = a.get(0, "input").data.shape
    labels, blank = a.get(1, "label"), a.get(4, "blank", default=0)
    a.fill(labels, lambda shape: a.rng.choice([c for c in range(classes) if c != blank], shape))
    a.fill(a.get(2, "input_lengths"), lambda _: steps)
    a.fill(a.get(3, "label_lengths"), lambda _: labels.data.shape[-1])


def _constants(**values: tuple[int, float]) -> Rule:
    """For sizes, axes and the like that are given as tensors: name=(position, value)."""

    def rule(a: Arguments) -> None:
        for name, (position, value) in values.items():
            a.fill(a.get(position, name), lambda shape: value)  # noqa: B023

    return rule


def _new_shape(a: Arguments) -> None:
    """Keep the input's own sizes, which is valid for reshape, expand and crop alike."""
    shape, own = a.get(1, "shape"), list(a.get(0, "x").data.shape)
    if isinstance(shape, Array):
        count = shape.data.size
        merged = [*own[: count - 1], int(np.prod(own[count - 1 :]))] if len(own) > count else own
        shape.data[...] = [1] * (count - len(merged)) + merged
    elif shape:
        free = [part for part in shape if isinstance(part, Array)]
        a.fill(free, lambda _: 1)
        fixed = int(np.prod([part for part in shape if isinstance(part, int)]))
        if a.call.op == "reshape" and fixed > 0:
            a.fill(free[:1], lambda _: int(np.prod(own)) // fixed)
        elif a.call.op != "reshape":
            for part, size in zip(reversed(shape), reversed(own)):
                a.fill(part, lambda _: size)  # noqa: B023


def _ctc(a: Arguments) -> None:
    steps, _, classes = a.get(0, "log_probs").data.shape
    labels, blank = a.get(1, "labels"), a.get(4, "blank", default=0)
    a.fill(labels, lambda shape: a.rng.choice([c for c in range(classes) if c != blank], shape))
    a.fill(a.get(2, "input_lengths"), lambda _: steps)
    a.fill(a.get(3, "label_lengths"), lambda _: max(1, min(labels.data.shape[-1], steps // 2)))


def _one_hot(a: Arguments) -> None:
    classes = a.get(1, "num_classes")
    a.indices(a.get(0, "x"), classes if isinstance(classes, int) else int(classes.data.min()))


def _sorted(position: int) -> Rule:
    return lambda a: a.get(position, "sorted_sequence").data.sort(axis=-1)


_RULES: dict[str, Rule] = {
    **dict.fromkeys(("gather", "index_select", "index_add", "index_fill"), _along(1, 2, 0)),
    **dict.fromkeys(
        ("gather_nd", "scatter_nd_add"),
        lambda a: _coordinates(a, a.get(1, "index"), a.get(0, "x").data.shape),
    ),
    "scatter_nd": lambda a: _coordinates(a, a.get(0, "index"), a.get(2, "shape")),
    "take": lambda a: a.indices(a.get(1, "index"), a.get(0, "x").data.size),
    **dict.fromkeys(
        ("inv", "inverse", "solve", "triangular_solve", "cholesky_solve", "cholesky_inverse"), _square
    ),
    **dict.fromkeys(
        ("matrix_power", "det", "slogdet", "pinv", "matrix_rank", *op_structures.HERMITIAN), _square
    ),
    **dict.fromkeys(("segment_sum", "segment_mean", "segment_min", "segment_max"), op_structures.segments),
    **dict.fromkeys(("send_u_recv", "send_ue_recv", "send_uv", "graph_send_recv"), op_structures.edges),
    **dict.fromkeys(
        ("sample_neighbors", "weighted_sample_neighbors", "graph_sample_neighbors"), op_structures.neighbours
    ),
    **dict.fromkeys(("roi_align", "roi_pool", "psroi_pool"), op_structures.regions),
    **dict.fromkeys(("soft_margin_loss", "hinge_embedding_loss"), _signs(1)),
    **dict.fromkeys(("cosine_embedding_loss", "margin_ranking_loss"), _signs(2)),
    **dict.fromkeys(("max_unpool1d", "max_unpool2d", "max_unpool3d"), _unpooled),
    **dict.fromkeys(("quantile", "nanquantile"), _positive(1, "q")),
    "gaussian_nll_loss": _positive(2, "variance"),
    "dropout": _positive(1, "p"),
    "multigammaln": lambda a: a.fill(
        a.get(0, "x"), lambda shape: a.rng.uniform(size=shape) + a.get(1, "p") / 2
    ),
    "hsigmoid_loss": _hierarchy,
    "rnnt_loss": _transducer,
    "yolo_loss": lambda a: a.indices(a.get(2, "gt_label"), a.get(5, "class_num")),
    **dict.fromkeys(("__getitem__", "__setitem__", "index_put"), _subscript),
    **dict.fromkeys(
        ("cross_entropy", "softmax_with_cross_entropy", "margin_cross_entropy", "dice_loss"), _labels(-1)
    ),
    **dict.fromkeys(("reshape", "expand", "broadcast_to"), _new_shape),
    **dict.fromkeys(("interpolate", "upsample"), _constants(size=(1, 4), scale_factor=(2, 2))),
    **dict.fromkeys(("zeros", "ones", "full", "empty"), _constants(shape=(0, 2))),
    **dict.fromkeys(("squeeze", "unsqueeze", "concat", "argmax", "argmin", "cumsum"), _axes),
    **dict.fromkeys(("sum", "mean", "prod", "max", "min"), _axes),
    "unflatten": _factors,
    **dict.fromkeys(("split", "chunk"), _sections),
    "take_along_axis": _along(1, 2, 0),
    "put_along_axis": _along(1, 3, 0, distinct=True),
    "scatter": _along(1, 9, 0, distinct=True),
    "index_sample": _along(1, 9, 1),
    **dict.fromkeys(("nll_loss", "multi_margin_loss"), _labels(1)),
    "embedding": lambda a: a.indices(a.get(0, "x"), a.size(0, 1, "weight")),
    "one_hot": _one_hot,
    "class_center_sample": lambda a: a.indices(a.get(0, "label"), a.get(1, "num_classes")),
    "shard_index": lambda a: a.indices(a.get(0, "input"), a.get(1, "index_num")),
    "multiplex": lambda a: a.indices(a.get(1, "index"), len(a.get(0, "inputs"))),
    "gather_tree": lambda a: a.indices(a.get(1, "parents"), a.size(2, 0, "ids")),
    "lu_unpack": lambda a: a.fill(a.get(1, "y"), lambda shape: np.arange(1, shape[-1] + 1)),
    "acosh": lambda a: a.fill(a.get(0, "x"), lambda shape: a.rng.uniform(1.1, 3, shape)),
    "arange": _constants(start=(0, 1), end=(1, 7), step=(2, 2)),
    "clip": _bounds,
    "crop": _constants(shape=(1, 1), offsets=(2, 0)),
    "pad": _constants(pad=(1, 1)),
    "slice": _constants(starts=(2, 0), ends=(3, 2)),
    "strided_slice": _constants(starts=(2, 0), ends=(3, 2), strides=(4, 1)),
    "topk": _constants(k=(1, 1)),
    "tile": _constants(repeat_times=(1, 2)),
    "ctc_loss": _ctc,
    "searchsorted": _sorted(0),
    "bucketize": _sorted(1),
}


def make_valid(a: Arguments) -> None:
    a.fill(a.call.kwargs.get("axis"), lambda shape: np.arange(np.prod(shape, dtype=int)).reshape(shape))
    # Arguments that do not suit the op are Paddle's to refuse.
    with contextlib.suppress(AttributeError, IndexError, TypeError, ValueError):
        if op_structures.is_sparse(a.call):
            op_structures.sparse(a)
        elif a.call.op in _RULES:
            _RULES[a.call.op](a)
