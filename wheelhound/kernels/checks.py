"""What the built-in tests check: that arrays are close, and that a device is there."""

from __future__ import annotations

from typing import Any

import numpy as np

_CHUNK = 1 << 22  # elements compared at a time, so that a big tensor needs no big copy


class NotRun(Exception):
    """This build or machine lacks what the test needs. It is neither a pass nor a failure."""


def assert_close(got: Any, want: Any, delta: float, rtol: float = 0.0, equal_nan: bool = False) -> None:
    """Print PaddleTest's accuracy line. Unlike there, a NaN or a wrong shape fails."""
    got, want = np.asarray(got), np.asarray(want)
    if got.shape != want.shape:
        raise AssertionError(f"shape {list(got.shape)}, expected {list(want.shape)}")
    got, want, total, count, largest = got.ravel(), want.ravel(), 0, 0, 0.0
    for start in range(0, want.size, _CHUNK):
        a, b = (_real(array[start : start + _CHUNK]) for array in (got, want))
        wrong = ~np.isclose(a, b, rtol=rtol, atol=delta, equal_nan=equal_nan)
        with np.errstate(invalid="ignore"):
            largest = np.abs(a - b)[wrong | np.isfinite(b)].max(initial=largest)
        total, count = total + b.size, count + int(wrong.sum())
    line = f"total: {total} diff count:{count} max:{largest:.6g} delta:{delta:g}"
    if count:
        raise AssertionError(line)
    print(line)


def _real(flat: Any) -> Any:
    return (np.concatenate([flat.real, flat.imag]) if np.iscomplexobj(flat) else flat).astype("<f8")


def use_device(device: str) -> None:
    """Check first: asking a GPU wheel for a GPU that is not there exits without an exception."""
    import paddle

    if device != "cpu":
        if not paddle.is_compiled_with_cuda():
            raise NotRun("this build has no CUDA support")
        if paddle.device.cuda.device_count() == 0:
            raise NotRun("this machine has no usable GPU")
    paddle.set_device(device)
