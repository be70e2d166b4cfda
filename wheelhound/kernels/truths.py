"""What a reference says of a result, in the form that the runner judges both builds by."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from .samples import packed, sample, values

_MARGIN = 3


def truth(name: str, array: Any, slack: Any, source: str) -> dict[str, Any]:
    """`slack` is how far each sampled number may be off through no fault of a build. Infinite: no opinion."""
    return dict(values(name, array, 0), slack=packed(slack), source=source)


def of_outputs(outputs: Sequence[Any], nudged: Sequence[Sequence[Any]], source: str) -> list[dict[str, Any]]:
    """`nudged` holds the outputs for inputs that are off by a rounding error, which shows their condition."""
    found = []
    for number, output in enumerate(outputs):
        others = [each[number] if len(each) == len(outputs) else None for each in nudged]
        if output is None or any(other is None or other.shape != output.shape for other in others):
            continue
        exact = sample(output)
        slack = np.zeros_like(exact)
        for other in map(sample, others):
            is_same = (other == exact) | (np.isnan(other) & np.isnan(exact))
            gap = _MARGIN * np.abs(other - exact) if output.dtype.kind in "fc" else np.inf
            slack = np.maximum(slack, np.where(is_same, 0, np.where(np.isnan(gap), np.inf, gap)))
        found.append(truth(f"output {number}", output, slack, source))
    return found
