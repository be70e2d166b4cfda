"""Forty tests of Paddle's ops against NumPy, for `race.py --suite`."""

import math

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

X = np.linspace(0.05, 0.95, 80, dtype="float32").reshape(8, 10)
SAME_NAME = (
    "abs ceil cos cosh exp expm1 floor log log10 log1p log2 sign sin sinh sqrt square tan tanh trunc reciprocal "
    "max min mean sum prod argmax argmin cumsum sort argsort diff isnan isinf isfinite rad2deg deg2rad"
)


def close(got, wanted):
    np.testing.assert_allclose(got.numpy(), wanted, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("op", SAME_NAME.split())
def test_like_numpy(op):
    close(getattr(paddle, op)(paddle.to_tensor(X)), getattr(np, op)(X))


def test_matmul():
    close(paddle.matmul(paddle.to_tensor(X), paddle.to_tensor(X.T.copy())), X @ X.T)


def test_gelu():
    close(F.gelu(paddle.to_tensor(X)), X * 0.5 * (1 + np.vectorize(math.erf)(X / math.sqrt(2))))


def test_layer_norm():
    wanted = (X - X.mean(1, keepdims=True)) / np.sqrt(X.var(1, keepdims=True) + 1e-5)
    close(F.layer_norm(paddle.to_tensor(X), [10]), wanted)


def test_std():
    close(paddle.std(paddle.to_tensor(X)), X.std(ddof=1))
