"""Pack an array for comparison with another build's. A large one is represented by a fixed sample."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np

_SAMPLE = 1024
# Raise this when inputs or samples change: `watch` then computes its stored values anew.
RECIPE = 1


def sampled(size: int, is_complex: bool) -> Any:
    """The places that stand for a flattened array. Those from `size` on are of imaginary parts."""
    count = 2 * size if is_complex else size
    if count <= _SAMPLE:
        return np.arange(count)
    # The last element is where an index that overflows shows.
    return np.append(np.random.RandomState(0).randint(count, size=_SAMPLE - 1), count - 1)


def sample(array: Any) -> Any:
    """An array's numbers at those places."""
    places = sampled(array.size, np.iscomplexobj(array))
    chosen = array.ravel()[places % max(array.size, 1)]
    return np.where(places < array.size, chosen.real, chosen.imag).astype("<f8")


def packed(numbers: Any) -> str:
    return base64.b64encode(np.asarray(numbers, "<f8").tobytes()).decode()


def values(name: str, array: Any, atol: float, rtol: float = 0.0, layer: bool = False) -> dict[str, Any]:
    """An array as the runner's `Values`."""
    array = np.asarray(array)
    described = {"name": name, "shape": list(array.shape), "dtype": str(array.dtype), "recipe": RECIPE}
    return dict(described, sample=packed(sample(array)), atol=atol, rtol=rtol, layer=layer)
