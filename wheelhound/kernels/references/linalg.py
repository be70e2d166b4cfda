"""Products, norms, solvers and Fourier transforms. Factors that are not unique have no reference."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from .arguments import Reference, axes, ints, only_if, prefixed, ranked, require


def _t(x: Any, wanted: bool = True) -> Any:
    return np.swapaxes(x, -1, -2) if wanted and x.ndim > 1 else x


def _matmul(x: Any, y: Any, transpose_x: bool = False, transpose_y: bool = False) -> Any:
    return np.matmul(_t(x, transpose_x), _t(y, transpose_y))


def _tensordot(x: Any, y: Any, axes: Any = 2) -> Any:
    """Paddle also broadcasts, and completes one list of axes from the other."""
    if isinstance(axes, int):
        axes = [list(range(x.ndim - axes, x.ndim)), list(range(axes))]
    only_if(len(axes) == 2 and all(isinstance(side, (list, tuple)) for side in axes))
    only_if([x.shape[axis] for axis in axes[0]] == [y.shape[axis] for axis in axes[1]])
    return np.tensordot(x, y, axes)


def _cross(x: Any, y: Any, axis: int | None = 9) -> Any:
    return np.cross(x, y, axis=x.shape.index(3) if axis is None or axis == 9 else axis)


def _einsum(equation: str, *operands: Any) -> Any:
    result = equation.partition("->")[2].replace(".", "").replace(" ", "")
    only_if(len(set(result)) == len(result))  # Paddle makes a diagonal
    equation = equation.lower()
    # NumPy refuses to sum over an ellipsis.
    only_if("..." not in equation or "->" not in equation or "..." in equation.partition("->")[2])
    return np.einsum(equation, *operands, optimize=len(operands) > 2)


def vector_norm(x: Any, p: Any = 2.0, axis: Any = None, keepdim: bool = False) -> Any:
    only_if(x.size or 0 < p < np.inf)
    size, how = np.abs(x), {"axis": axes(x, axis), "keepdims": keepdim}
    if np.isinf(p):
        return size.max(**how) if p > 0 else size.min(**how)
    return (size != 0).sum(**how) if p == 0 else (size**p).sum(**how) ** (1 / p)


def _matrix_norm(x: Any, p: Any = "fro", axis: Any = (-2, -1), keepdim: bool = False) -> Any:
    only_if(x.size and p in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf))
    rows, columns = axis
    return np.linalg.norm(x, p, (rows, columns), keepdim)


def _norm(x: Any, p: Any = None, axis: Any = None, keepdim: bool = False) -> Any:
    if p is None or p == "fro":
        return vector_norm(x, 2, axis, keepdim)
    if axis is not None and len(ints(axis)) == 2:
        return _matrix_norm(x, p, axis, keepdim)
    return vector_norm(x, p, axis, keepdim)


def _triangular_solve(
    x: Any, y: Any, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Any:
    matrix = np.triu(x) if upper else np.tril(x)
    if unitriangular:
        matrix = np.where(np.eye(x.shape[-1], dtype=bool), 1, matrix)
    return np.linalg.inv(_t(matrix, transpose)) @ y


def _cholesky_solve(x: Any, y: Any, upper: bool = False) -> Any:
    lower = np.conj(_t(np.triu(y))) if upper else np.tril(y)
    return np.linalg.inv(lower @ np.conj(_t(lower))) @ x


def _solve(x: Any, y: Any, left: bool = True) -> Any:
    if y.ndim == 1 or y.shape == x.shape[:-1]:  # vectors
        only_if(left)
        return (np.linalg.inv(x) @ y[..., None])[..., 0]
    return np.linalg.inv(x) @ y if left else y @ np.linalg.inv(x)


def _lstsq(x: Any, y: Any, rcond: Any = None, driver: Any = None) -> Any:
    """Only the solution: whether residuals, rank and singular values are given depends on the driver."""
    only_if(x.size and y.ndim == x.ndim and (rcond or 0) < 1e-6)
    return np.linalg.pinv(x) @ y, None, None, None


def _matrix_rank(x: Any, tol: Any = None, hermitian: bool = False, atol: Any = None, rtol: Any = None) -> Any:
    only_if(x.size and atol is None and rtol is None)
    sizes = np.linalg.svd(x, compute_uv=False)
    if tol is None:
        only_if(sizes.min() > 1e-4 * sizes.max())  # the default depends on the dtype
    return np.sum(sizes > np.expand_dims(0 if tol is None else tol, -1), -1)


def _cov(x: Any, rowvar: bool = True, ddof: bool = True, fweights: Any = None, aweights: Any = None) -> Any:
    only_if(x.size)
    return np.cov(x, rowvar=rowvar, ddof=int(ddof), fweights=fweights, aweights=aweights)


def _cholesky(x: Any, upper: bool = False) -> Any:
    lower = np.linalg.cholesky(x)
    return np.conj(_t(lower)) if upper else lower


def _dot(x: Any, y: Any) -> Any:
    require(x.shape == y.shape, "the shapes differ")
    return np.sum(ranked(x, 1, 2) * y, -1)


def _renorm(x: Any, p: float, axis: int, max_norm: float) -> Any:
    others = [each for each in range(x.ndim) if each != axis % x.ndim]
    only_if(others)
    return x * np.minimum(max_norm / vector_norm(x, p, others, keepdim=True), 1)


def _transform(name: str) -> Reference:
    return lambda x, n=None, axis=-1, norm="backward": getattr(np.fft, name)(x, n, axis, norm)


def _transform_axes(name: str, default: Any) -> Reference:
    """Transform the last of the axes as `name` says, and the others as complex numbers."""
    is_inverse, ends_real = name.startswith("i"), name in ("irfft", "hfft")

    def transformed(x: Any, s: Any = None, axes: Any = default, norm: Any = "backward") -> Any:
        along = list(range(x.ndim))[-len(s or x.shape) :] if axes is None else ints(axes)
        steps = [(np.fft.ifft if is_inverse else np.fft.fft) for _ in along[:-1]] + [getattr(np.fft, name)]
        require(s is None or len(s) == len(along), "there are not as many sizes as axes")
        plan = list(zip(steps, s or [None] * len(along), along))
        for step, size, axis in plan if ends_real else plan[::-1]:
            x = step(x, size, axis, norm)
        return x

    return transformed


_TRANSFORMS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
_FFT: dict[str, Reference] = {
    **{name: _transform(name) for name in _TRANSFORMS},
    **{f"{name}2": _transform_axes(name, (-2, -1)) for name in _TRANSFORMS},
    **{f"{name}n": _transform_axes(name, None) for name in _TRANSFORMS},
    "fftfreq": lambda n, d=1.0, dtype=None: np.fft.fftfreq(n, d),
    "rfftfreq": lambda n, d=1.0, dtype=None: np.fft.rfftfreq(n, d),
    "fftshift": np.fft.fftshift,
    "ifftshift": np.fft.ifftshift,
}
_LINALG: dict[str, Reference] = {
    "norm": _norm,
    "vector_norm": vector_norm,
    "matrix_norm": _matrix_norm,
    **dict.fromkeys(("inv", "inverse"), lambda x: np.linalg.inv(x)),
    "pinv": lambda x, rcond=1e-15, hermitian=False: np.linalg.pinv(x, rcond),
    "det": lambda x: np.linalg.det(x),
    "slogdet": lambda x: np.stack(np.linalg.slogdet(x)),
    "cond": lambda x, p=None: np.linalg.cond(x, p) if x.size else None,
    "matrix_power": lambda x, n: np.linalg.matrix_power(x, n),
    "matrix_rank": _matrix_rank,
    "multi_dot": lambda x: functools.reduce(np.matmul, x),
    "solve": _solve,
    "triangular_solve": _triangular_solve,
    "cholesky": _cholesky,
    "cholesky_solve": _cholesky_solve,
    "lstsq": _lstsq,
    "eigvalsh": lambda x, UPLO="L": np.linalg.eigvalsh(x, UPLO),
    "svdvals": lambda x: np.linalg.svd(x, compute_uv=False),
    "cov": _cov,
    "corrcoef": lambda x, rowvar=True: np.corrcoef(x, rowvar=rowvar) if x.size else None,
}
REFERENCES: dict[str, Reference] = {
    **prefixed("fft", _FFT),
    **prefixed("linalg", _LINALG),
    **dict.fromkeys(("matmul", "__matmul__"), _matmul),
    "bmm": lambda x, y: ranked(x, 3) @ ranked(y, 3),
    "mm": lambda input, mat2: input @ mat2,
    "mv": lambda x, vec: ranked(x, 2) @ ranked(vec, 1),
    "addmm": lambda input, x, y, beta=1.0, alpha=1.0: beta * input + alpha * (ranked(x, 2) @ ranked(y, 2)),
    "dot": _dot,
    "vecdot": lambda x, y, axis=-1: np.sum(np.conj(x) * y, axis),
    "inner": lambda x, y: np.inner(x, y),
    "outer": lambda x, y: np.outer(x, y),
    "kron": lambda x, y: np.kron(x, y),
    "cross": _cross,
    "tensordot": _tensordot,
    "einsum": _einsum,
    "dist": lambda x, y, p=2: vector_norm(x - y, p),
    "renorm": _renorm,
}
