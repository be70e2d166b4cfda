"""Inputs that stand for a structure: sparse tensors, graphs, and regions of an image."""

from __future__ import annotations

import numpy as np

from .calls import Call
from .op_arguments import Arguments

HERMITIAN = ("cholesky", "eigh", "eigvalsh")
_SPARSE_METHODS = {"coalesce", "is_coalesced", "to_dense", "nnz", "indices", "values"}
# Which of its tensors an op takes to be sparse, where that is not all of them.
_SPARSE_AT = {"matmul": 0, "mv": 0, "addmm": 1, "mask_as": 1, "masked_matmul": 2}


def is_sparse(call: Call) -> bool:
    return ".sparse." in call.api or (call.api.startswith("paddle.Tensor.") and call.op in _SPARSE_METHODS)


def sparse(a: Arguments) -> None:
    """A traced call does not say which tensors were sparse. They become COO tensors that lack every third element."""
    arrays, op = a.arrays(), a.call.op
    if op == "sparse_coo_tensor":
        for row, size in zip(arrays[0].data, a.get(2, "shape", default=())):
            row %= size
        return
    has_channels = "conv" in op or "pool" in op
    position = 0 if has_channels else _SPARSE_AT.get(op)
    for array in arrays if position is None else [arrays[position]]:
        array.sparse_dims = array.data.ndim - 1 if has_channels else array.data.ndim
        array.data.reshape(-1, array.data.shape[-1] if has_channels else 1)[1::3] = 0


def segments(a: Arguments) -> None:
    ids = a.get(1, "segment_ids")
    a.indices(ids, len(ids.data) // 2 + 1)
    ids.data.sort()


def edges(a: Arguments) -> None:
    first = 1 if a.call.op in ("send_u_recv", "graph_send_recv") else 2
    nodes = a.size(0)
    size = None if a.call.op == "send_uv" else a.get(4 if first == 1 else 6, "out_size")
    a.fill(size, lambda _: nodes)
    a.indices(a.get(first, "src_index"), nodes)
    a.indices(
        a.get(first + 1, "dst_index"), min(size, nodes) if isinstance(size, int) and size > 0 else nodes
    )


def neighbours(a: Arguments) -> None:
    """A graph in compressed columns."""
    rows, starts = a.get(0, "row"), a.get(1, "colptr")
    nodes = starts.data.size - 1
    a.indices(rows, nodes)
    a.fill(starts, lambda shape: np.linspace(0, rows.data.size, nodes + 1).astype(int).reshape(shape))
    a.indices(a.get(3 if a.call.op.startswith("weighted") else 2, "input_nodes"), nodes, distinct=True)


def regions(a: Arguments) -> None:
    """Boxes that lie in the image, and are shared among the images of the batch."""
    boxes, counts = a.get(1, "boxes").data, a.get(2, "boxes_num")
    corner = np.array([a.size(3), a.size(2)]) / a.get(4, "spatial_scale", default=1.0)
    boxes[:, :2] = a.rng.uniform(0, 0.4, (len(boxes), 2)) * corner
    boxes[:, 2:] = a.rng.uniform(0.5, 0.9, (len(boxes), 2)) * corner
    a.fill(counts, lambda shape: [len(part) for part in np.array_split(boxes, shape[0])])
