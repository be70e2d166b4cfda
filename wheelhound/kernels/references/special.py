"""The references that need SciPy. It is installed only when one of them is asked."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from .arguments import Reference, floating, only_if


def _special(name: str) -> Any:
    return getattr(importlib.import_module("scipy.special"), name)


def _unary(name: str) -> Reference:
    return lambda x: _special(name)(floating(x))


def _multigammaln(x: Any, p: int) -> Any:
    only_if(np.all(x > (p - 1) / 2))
    return _special("multigammaln")(x, p)


REFERENCES: dict[str, Reference] = {
    **{name: _unary(name) for name in ("digamma", "erfinv", "gammaln", "i0", "i0e", "i1", "i1e")},
    "lgamma": _unary("gammaln"),
    "gammainc": lambda x, y: _special("gammainc")(x, y),
    "gammaincc": lambda x, y: _special("gammaincc")(x, y),
    "multigammaln": _multigammaln,
    "polygamma": lambda x, n: _special("polygamma")(n, x),
}
