"""What Paddle's APIs mean, written from its documentation in NumPy and SciPy.

A reference has its API's signature. Tensors reach it as arrays, floats in double precision, and dtypes as names.
It returns the API's outputs, with None for any that the documentation leaves open, such as the order of ties.
ValueError, IndexError and LinAlgError say that the arguments are invalid. Any other error is no opinion.
"""

from __future__ import annotations

import runpy

from . import (
    activations,
    creation,
    elementwise,
    indexing,
    layers,
    linalg,
    losses,
    ordering,
    reductions,
    shapes,
    special,
    windows,
)
from .arguments import Reference

_MODULES = (
    *(activations, creation, elementwise, indexing, layers, linalg),
    *(losses, ordering, reductions, shapes, special, windows),
)
BUILT_IN: dict[str, Reference] = {
    f"paddle.{name}": function for module in _MODULES for name, function in module.REFERENCES.items()
}


def _spellings(api: str) -> list[str]:
    """A Tensor's method, and an op in place, mean what the function of that name does."""
    function = api.replace("paddle.Tensor.", "paddle.")
    plain = function[:-1] if function.endswith("_") and not function.endswith("__") else function
    return [api, function, plain, plain.replace("paddle.", "paddle.linalg.")]


def find(api: str, table: dict[str, Reference] = BUILT_IN) -> Reference | None:
    return next((table[name] for name in _spellings(api) if name in table), None)


def needs_scipy(api: str) -> bool:
    return find(api) in special.REFERENCES.values()


def of_suite(path: str | None) -> dict[str, Reference]:
    """The references in a suite's own file."""
    return dict(runpy.run_path(path)["REFERENCES"]) if path else {}
