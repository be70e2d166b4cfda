"""Compare arrays, and pack them for comparison with another build's."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np

_SAMPLE = 1024


class NotRun(Exception):
    """This build or machine lacks what the test needs. It is neither a pass nor a failure."""


def assert_close(got: Any, want: Any, delta: float, rtol: float = 0.0, equal_nan: bool = False) -> None:
    """Print PaddleTest's accuracy line. Unlike there, a NaN or a wrong shape fails."""
    got, want = np.asarray(got), np.asarray(want)
    if got.shape != want.shape:
        raise AssertionError(f"shape {list(got.shape)}, expected {list(want.shape)}")
    got, want = _real(got), _real(want)
    wrong = ~np.isclose(got, want, rtol=rtol, atol=delta, equal_nan=equal_nan)
    with np.errstate(invalid="ignore"):
        largest = np.abs(got - want)[wrong | np.isfinite(want)].max(initial=0)
    line = f"total: {want.size} diff count:{int(wrong.sum())} max:{largest:.6g} delta:{delta:g}"
    if wrong.any():
        raise AssertionError(line)
    print(line)


def _real(array: Any) -> Any:
    flat = np.ravel(array)
    return (np.concatenate([flat.real, flat.imag]) if np.iscomplexobj(flat) else flat).astype("<f8")


def values(name: str, array: Any, atol: float, rtol: float = 0.0, layer: bool = False) -> dict[str, Any]:
    """A large array is represented by a fixed sample of its elements."""
    array = np.asarray(array)
    flat = _real(array)
    if flat.size > _SAMPLE:
        flat = flat[np.random.RandomState(0).randint(flat.size, size=_SAMPLE)]
    described = {"name": name, "shape": list(array.shape), "dtype": str(array.dtype)}
    return dict(
        described, sample=base64.b64encode(flat.tobytes()).decode(), atol=atol, rtol=rtol, layer=layer
    )


def use_device(device: str) -> None:
    """Check first: asking a GPU wheel for a GPU that is not there exits without an exception."""
    import paddle

    if device != "cpu":
        if not paddle.is_compiled_with_cuda():
            raise NotRun("this build has no CUDA support")
        if paddle.device.cuda.device_count() == 0:
            raise NotRun("this machine has no usable GPU")
    paddle.set_device(device)
