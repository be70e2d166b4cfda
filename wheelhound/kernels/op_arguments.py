"""An op call's arguments once they hold data, and ways to change that data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable

import numpy as np

from .calls import Call


@dataclass
class Array:
    data: Any
    dtype: str
    sparse_dims: int = 0  # so many of its first axes are held as coordinates


class Arguments:
    """An argument is found by its position, or by any of its names."""

    def __init__(self, call: Call, rng: np.random.RandomState) -> None:
        self.call, self.rng = call, rng

    def get(self, position: int, *names: str, default: Any = None) -> Any:
        named = [self.call.kwargs[name] for name in names if name in self.call.kwargs]
        found = (named or self.call.args[position : position + 1] or [None])[0]
        return default if found is None else found

    def size(self, axis: Any, position: int = 0, *names: str) -> int:
        shape = self.get(position, *(names or ("x", "input", "arr", "logits"))).data.shape
        return int(shape[axis if isinstance(axis, int) else 0]) if shape else 1

    def fill(self, value: Any, make: Callable[[tuple[int, ...]], Any]) -> None:
        for array in value if isinstance(value, (list, tuple)) else [value]:
            if isinstance(array, Array):
                array.data[...] = make(array.data.shape)

    def indices(self, value: Any, bound: int, distinct: bool = False) -> None:
        """Fill integer tensors with indices below `bound`. Distinct ones keep a scatter deterministic."""
        if isinstance(value, Array) and "int" in value.dtype:
            order = (
                self.rng.permutation(max(bound, 1)) if distinct else self.rng.randint(max(bound, 1), size=997)
            )
            self.fill(value, lambda shape: np.resize(order, shape))

    def arrays(self) -> list[Array]:
        return [leaf for leaf in self.call.leaves() if isinstance(leaf, Array)]
