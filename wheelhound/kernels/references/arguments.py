"""Read arguments as Paddle does."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

Reference = Callable[..., Any]


class NoOpinion(Exception):
    """The documentation does not settle this case, or the reference does not cover it."""


def only_if(is_covered: Any) -> None:
    if not is_covered:
        raise NoOpinion


def require(is_valid: Any, rule: str) -> None:
    if not is_valid:
        raise ValueError(rule)


def ranked(x: Any, *ranks: int) -> Any:
    """A tensor, of an API that takes fewer ranks than NumPy's function does."""
    require(x.ndim in ranks, f"a tensor has {x.ndim} axes")
    return x


def ints(value: Any) -> list[int]:
    """Sizes or axes, given as a number, a tensor, or a list of either."""
    if isinstance(value, (list, tuple)):
        only_if(all(np.size(part) for part in value if isinstance(part, np.ndarray)))
        return [number for part in value for number in ints(part)]
    return [int(number) for number in np.ravel(value)]


def one(value: Any) -> Any:
    """A number, which may be given as a tensor of one element."""
    only_if(np.size(value) == 1)
    return np.asarray(value).item()


def each(value: Any, count: int) -> list[int]:
    """A size for each of so many axes, where one may stand for all."""
    sizes = ints(value)
    only_if(len(sizes) in (1, count))
    return sizes * (count // len(sizes))


def axes(x: Any, axis: Any) -> tuple[int, ...] | None:
    """The axes to reduce. An empty list is all of them, and a 0-d tensor has an axis 0."""
    found = [] if axis is None else ints(axis)
    if not found or (x.ndim == 0 and set(found) <= {0, -1}):
        return None
    return tuple(found)


def is_whole(x: Any) -> bool:
    return np.asarray(x).dtype.kind in "biu"


def floating(x: Any) -> Any:
    """NumPy would compute the sine of an int8 in half precision."""
    return np.asarray(x, "float64") if is_whole(x) else np.asarray(x)


def like(x: Any, value: Any) -> Any:
    """A value for elements of `x`. How a fraction becomes an integer is not documented."""
    only_if(not is_whole(x) or np.all(np.asarray(value).astype(x.dtype) == value))
    only_if(np.iscomplexobj(x) or not np.iscomplexobj(value))
    return np.asarray(value).astype(x.dtype)


def cast(x: Any, dtype: str | None) -> Any:
    """Convert to a dtype's kind. Floats stay in double precision."""
    x = np.asarray(x)
    if dtype is None:
        return x
    if "complex" in dtype:
        return x.astype("complex128")
    if dtype == "bool":
        return x.astype(bool)
    if "float" in dtype or dtype == "uint16":  # Paddle's other name for bfloat16
        return x.real.astype("float64")
    limits = np.iinfo(dtype)
    only_if(np.all((x.real >= limits.min) & (x.real <= limits.max)))
    return x.real.astype(dtype)


def channels_first(function: Callable[[Any], Any], x: Any, data_format: str | None) -> Any:
    """Apply a function that expects NCHW to a tensor in any format."""
    if data_format and data_format.upper().endswith("C") and len(data_format) > 2:
        return np.moveaxis(function(np.moveaxis(x, -1, 1)), 1, -1)
    return function(x)


def prefixed(prefix: str, table: dict[str, Reference]) -> dict[str, Reference]:
    return {f"{prefix}.{name}": function for name, function in table.items()}
