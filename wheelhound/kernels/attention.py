"""Attention in NumPy, dense and paged, and the probes that it judges."""

from __future__ import annotations

from typing import Any

import numpy as np

from .checks import NotRun, assert_close, use_device

_HEADS, _BLOCK, _BLOCKS_EACH = 4, 64, 2
_LENGTHS = (70, 33)  # one sequence crosses into a second block


def _softmax(scores: Any) -> Any:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def dense(q: Any, k: Any, v: Any) -> Any:
    """Causal attention on arrays of [tokens, heads, head_dim]."""
    scores = np.einsum("qhd,khd->hqk", q, k) / np.sqrt(q.shape[-1])
    return np.einsum("hqk,khd->qhd", _softmax(np.where(np.tri(len(q), dtype=bool), scores, -np.inf)), v)


def paged(qkv: Any, caches: Any, tables: Any, cached: list[int], new: list[int]) -> Any:
    """Append each sequence's new tokens to its blocks, and attend to all that they then hold.

    `qkv` is [tokens, 3, heads, head_dim], and `caches` is [2, blocks, heads, block_size, head_dim].
    """
    rows, tokens = [], iter(qkv)
    for table, start, count in zip(tables, cached, new):
        for position in range(start, start + count):
            token = next(tokens)
            caches[:, table[position // _BLOCK], :, position % _BLOCK] = token[1:]
            keys, values = (np.concatenate(list(cache[table]), axis=1)[:, : position + 1] for cache in caches)
            weights = _softmax(np.einsum("hd,hkd->hk", token[0], keys) / np.sqrt(token.shape[-1]))
            rows.append(np.einsum("hk,hkd->hd", weights, values).ravel())
    return np.array(rows)


def block_case(phase: str, head_dim: int) -> tuple[dict[str, Any], Any]:
    """The arguments of `block_multihead_attention`, and what it must return."""
    rng, batch = np.random.RandomState(head_dim), len(_LENGTHS)
    sequences = [
        rng.normal(size=(n + 1, 3, _HEADS, head_dim)).astype("float16").astype("float64") for n in _LENGTHS
    ]
    tables = rng.permutation(batch * _BLOCKS_EACH).reshape(batch, -1)
    caches = np.zeros((2, tables.size, _HEADS, _BLOCK, head_dim))
    qkv, cached, new = np.concatenate([s[:-1] for s in sequences]), [0] * batch, list(_LENGTHS)
    if phase == "decode":
        paged(qkv, caches, tables, cached, new)
        qkv, cached, new = np.array([s[-1] for s in sequences]), new, [1] * batch
    before = caches.astype("float16")
    want = paged(qkv, caches, tables, cached, new)
    truth = [
        dense(s[:, 0], s[:, 1], s[:, 2])[start : start + n] for s, start, n in zip(sequences, cached, new)
    ]
    np.testing.assert_allclose(want, np.concatenate(truth).reshape(want.shape), atol=1e-10)
    padding = np.cumsum([0] + [max(new) - n for n in new])[:-1]
    integers = {
        "seq_lens_encoder": [[n if phase == "prefill" else 0] for n in new],
        "seq_lens_decoder": [[n] for n in cached],
        "seq_lens_this_time": [[n] for n in new],
        "padding_offsets": np.repeat(padding, new),
        "cum_offsets": padding,
        "cu_seqlens_q": np.cumsum([0, *new]),
        "cu_seqlens_k": np.cumsum([0, *new]),
        "block_tables": tables,
    }
    arguments: dict[str, Any] = {name: np.array(value, "int32") for name, value in integers.items()}
    arguments.update(
        qkv=qkv.reshape(len(qkv), -1).astype("float16"), key_cache=before[0], value_cache=before[1]
    )
    # Keywords throughout: the optional arguments differ in order between releases.
    return dict(arguments, max_seq_len=max(new), block_size=_BLOCK), want


def check_block(phase: str, head_dim: int) -> None:
    import paddle

    use_device("gpu")
    attend = getattr(paddle.incubate.nn.functional, "block_multihead_attention", None)
    if attend is None:
        raise NotRun("this build has no block_multihead_attention")
    if phase == "prefill" and paddle.device.cuda.get_device_capability()[0] < 8:
        raise NotRun("prefill uses flash attention, which needs compute capability 8.0")
    arguments, want = block_case(phase, head_dim)
    tensors = {k: paddle.to_tensor(v) if isinstance(v, np.ndarray) else v for k, v in arguments.items()}
    assert_close(attend(**tensors)[0].numpy(), want, 1e-2)


def check_dense(device: str) -> None:
    import paddle

    use_device(device)
    arrays = np.random.RandomState(0).normal(size=(3, 48, _HEADS, 32)).astype("float32")
    q, k, v = (paddle.to_tensor(array).transpose([1, 0, 2]) for array in arrays)
    scores = paddle.matmul(q, k, transpose_y=True) * 32**-0.5 + paddle.triu(paddle.full([48, 48], -1e9), 1)
    got = paddle.matmul(paddle.nn.functional.softmax(scores), v).transpose([1, 0, 2])
    assert_close(got.numpy(), dense(*arrays.astype("float64")), 1e-5)
