"""A traced call's arguments and results: as arrays, as short prints of those, and as a line of an op list."""

from __future__ import annotations

import zlib
from typing import Any, Callable

import numpy as np

from .. import calls
from ..op_run import as_numpy

_SAMPLE = 64
# Relative. Far above what another order of summing does, and below a changed approximation.
_TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 1e-5, "complex64": 1e-5}


def is_tensor(value: Any) -> bool:
    import paddle

    return isinstance(value, paddle.Tensor)


def dtype_name(dtype: Any) -> str | None:
    """The name of one of Paddle's dtypes or NumPy's, if it is one."""
    if isinstance(dtype, np.dtype) or (isinstance(dtype, type) and issubclass(dtype, np.generic)):
        return str(np.dtype(dtype).name)
    if type(dtype).__name__ not in ("DataType", "VarType", "dtype"):
        return None
    name = str(dtype).rpartition(".")[2].lower()
    return calls.VAR_TYPES.get(name, name)


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """The value with `change` applied to all that is not a list, a tuple or a dict."""
    if isinstance(value, dict):
        return {key: mapped(item, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(mapped(item, change) for item in value)
    return change(value)


def leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    mapped(value, found.append)
    return found


def arrays_in(value: Any) -> list[Any]:
    return [leaf for leaf in leaves(value) if is_tensor(leaf) or isinstance(leaf, np.ndarray)]


def results_in(value: Any) -> list[Any]:
    """What is compared of a call's result: its arrays, or else its numbers as one."""
    numbers = [leaf for leaf in leaves(value) if isinstance(leaf, (int, float, complex, np.generic))]
    return arrays_in(value) or ([np.array(numbers)] if numbers else [])


def tolerance(value: Any, array: Any) -> tuple[float, float]:
    """The absolute and the relative one, for a value and its array."""
    if array.dtype.kind not in "fc":
        return 0, 0
    share = _TOLERANCES.get(dtype_name(getattr(value, "dtype", None)) or "", 1e-10)
    sizes = np.abs(array[np.isfinite(array)]).astype("float64")
    return share * (float(sizes.mean()) if sizes.size else 0), share


def printed(value: Any) -> tuple[str, dict[str, Any]]:
    """A name for exactly these numbers, and enough of them to compare with another build's."""
    if not getattr(value, "_is_initialized", lambda: True)() and 0 not in value.shape:
        return "empty", {"kind": "empty", "sample": [], "atol": 0, "rtol": 0}
    array = as_numpy(value)
    kind = f"{dtype_name(value.dtype)}{list(array.shape)}"
    flat = array.ravel() if array.dtype.kind in "biufc" else np.zeros(0)
    atol, rtol = tolerance(value, flat)
    numbers = np.concatenate([flat.real, flat.imag]) if flat.dtype.kind == "c" else flat
    if numbers.size > _SAMPLE:
        places = np.random.RandomState(0).randint(numbers.size, size=_SAMPLE)
        whole = [numbers.min(), numbers.max(), numbers.mean(dtype="float64"), numbers[-1]]
        numbers = np.append(numbers[places], whole)
    sample = [float(f"{number:.{8 if rtol > 1e-8 else 17}g}") for number in numbers.astype("float64")]
    return f"{kind}{zlib.crc32(flat.tobytes()):x}", {
        "kind": kind,
        "sample": sample,
        "atol": atol,
        "rtol": rtol,
    }


def _described(value: Any) -> Any:
    if is_tensor(value) or isinstance(value, np.ndarray):
        return calls.Tensor(tuple(value.shape), dtype_name(value.dtype) or "")
    if isinstance(value, slice):
        return slice(*map(_described, (value.start, value.stop, value.step)))
    if isinstance(value, np.generic):
        return value.item()
    name = dtype_name(value)
    if name:
        return calls.Dtype(name)
    is_plain = value is None or value is ... or isinstance(value, (int, float, complex, str))
    return value if is_plain else type(value)


def line(api: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    """The call with shapes in the place of data, and without what only names a result or a device."""
    named = {key: value for key, value in kwargs.items() if key not in ("name", "place", "device")}
    return str(calls.Call(api, mapped(args, _described), mapped(named, _described)))
