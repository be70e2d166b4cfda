"""How far a healthy back end may be from a model's unoptimised run, where the suite does not say."""

from __future__ import annotations

from typing import Any

import numpy as np

_SHARE, _SHARE_IN_HALF_PRECISION = 1e-5, 1e-2  # of the largest output
_TIMES_OWN_ERROR = 30


def nudged(feeds: dict[str, Any]) -> dict[str, Any] | None:
    """The inputs, with each float off by one rounding error. None if there is no float."""
    rng = np.random.RandomState(0)
    moved = {
        name: np.asarray(
            np.nextafter(x, np.where(rng.randint(2, size=x.shape), np.inf, -np.inf).astype(x.dtype))
        )
        for name, x in feeds.items()
        if x.dtype.kind == "f"
    }
    return {**feeds, **moved} if moved else None


def measured(backend: str, output: Any, for_nudged: Any = None) -> float:
    """The tolerance for one output. What nudged inputs do to it is the model's own rounding error."""
    share = _SHARE_IN_HALF_PRECISION if backend == "trt_fp16" or output.dtype == "float16" else _SHARE
    if output.dtype.kind != "f":
        return share
    finite = np.isfinite(output)
    scale = float(np.abs(output[finite]).max(initial=0))
    if for_nudged is None or for_nudged.shape != output.shape:
        return _rounded(share * max(scale, 1))  # a small output may be what is left of large terms
    gaps = np.abs(output[finite] - for_nudged[finite])
    # A few elements may jump, as where two scores are nearly equal. That is no reason to excuse the rest.
    own = np.percentile(gaps[np.isfinite(gaps)], 90) if np.isfinite(gaps).any() else 0
    return _rounded(max(share * scale, _TIMES_OWN_ERROR * float(own)))


def _rounded(tolerance: float) -> float:
    return float(f"{tolerance:.1e}")
