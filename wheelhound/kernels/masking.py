"""The steps that mask tokens for a language model, each against NumPy."""

from __future__ import annotations

import numpy as np

from .checks import assert_close, use_device

STEPS = ("masked_assignment", "where", "bernoulli", "randint")
_SHAPE, _VOCABULARY = (64, 256), 21128


def check(step: str, device: str) -> None:
    import paddle

    use_device(device)
    paddle.seed(0)
    rng = np.random.RandomState(0)
    tokens, mask = rng.randint(_VOCABULARY, size=_SHAPE).astype("int64"), rng.uniform(size=_SHAPE) < 0.15
    if step == "masked_assignment":
        labels = paddle.to_tensor(tokens)
        labels[~paddle.to_tensor(mask)] = -100
        assert_close(labels.numpy(), np.where(mask, tokens, -100), 0)
    elif step == "where":
        got = paddle.where(
            paddle.to_tensor(mask), paddle.full(_SHAPE, 103, "int64"), paddle.to_tensor(tokens)
        )
        assert_close(got.numpy(), np.where(mask, 103, tokens), 0)
    elif step == "bernoulli":
        drawn = paddle.bernoulli(paddle.to_tensor(np.where(mask, 0, 0.8).astype("float32"))).numpy()
        assert set(np.unique(drawn)) <= {0, 1}, "bernoulli drew something other than 0 or 1"
        assert not drawn[mask].any(), "bernoulli drew 1 at probability 0"
        # Six standard errors of a share of 14,000 draws.
        assert_close(drawn[~mask].mean(), 0.8, 0.02)
    else:
        drawn = paddle.randint(0, _VOCABULARY, list(_SHAPE), "int64").numpy()
        assert drawn.min() >= 0 and drawn.max() < _VOCABULARY, "randint left its range"
        assert_close(np.histogram(drawn, 8, (0, _VOCABULARY))[0] / drawn.size, np.full(8, 1 / 8), 0.016)
