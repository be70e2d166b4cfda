"""Compare a number on two builds from pairs of runs, each pair made back to back so that drift cancels.

A sample is the logarithm of one pair's ratio, positive where the second build is worse.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev
from typing import Literal

Verdict = Literal["worse", "better", "same"]
CONFIDENCE = 0.99
MOST_PAIRS = 40
_PAIRS_TO_DISMISS, _PAIRS_TO_CLAIM, _MOST_PAIRS_FOR_A_SIDE = 3, 10, 16
_SIDE_DEVIATIONS = 2.5
# Student's t for that confidence, by degrees of freedom from 1. Beyond these, the last errs on the wide side.
_T = (63.66, 9.92, 5.84, 4.60, 4.03, 3.71, 3.50, 3.36, 3.25, 3.17, 3.11, 3.05, 3.01, 2.98, 2.95)


@dataclass(frozen=True)
class Ratio:
    """An estimate, in logarithms. `spread` is that of one sample."""

    mean: float
    low: float
    high: float
    spread: float
    pairs: int


def sample(first: float, second: float) -> float:
    """Return by how much the second number is higher."""
    if first > 0 and second > 0:
        return math.log(second / first)
    return (second - first) / (max(abs(first), abs(second)) or 1)


def estimate(samples: Sequence[float]) -> Ratio:
    """Return the mean less the outer fifths, where timings have their spikes, and its interval (Tukey-McLaughlin)."""
    count, cut = len(samples), len(samples) // 5
    kept = sorted(samples)[cut : count - cut]
    spread = stdev(kept + cut * [kept[0], kept[-1]]) * count / len(kept)
    mean, margin = fmean(kept), _T[min(len(kept) - 1, len(_T)) - 1] * spread / math.sqrt(count)
    return Ratio(mean, mean - margin, mean + margin, spread, count)


def verdict(samples: Sequence[float], worse: float, better: float) -> Verdict | None:
    """Say whether the second build is worse or better by at least so much. None asks for another pair."""
    if len(samples) < _PAIRS_TO_DISMISS:
        return None
    ratio = estimate(samples)
    if len(samples) >= _PAIRS_TO_CLAIM and ratio.mean >= worse and ratio.low > 0:
        return "worse"
    if len(samples) >= _PAIRS_TO_CLAIM and ratio.mean <= -better and ratio.high < 0:
        return "better"
    # Among a few samples nothing is trimmed, so one spike could hide a step from the mean.
    is_small = all(-better / 2 < middle < worse / 2 for middle in (ratio.mean, median(samples)))
    is_small |= -better < ratio.low and ratio.high < worse
    return "same" if is_small or len(samples) >= MOST_PAIRS else None


def has_step(samples: Sequence[float], step: Ratio) -> bool | None:
    """Tell whether the second build is nearer to a known `step` than to none. None asks for another pair."""
    if len(samples) < _PAIRS_TO_DISMISS:
        return None
    own = estimate(samples)
    beyond = own.mean - step.mean / 2
    is_clear = abs(beyond) * math.sqrt(len(samples)) >= _SIDE_DEVIATIONS * max(step.spread, own.spread)
    return beyond > 0 if is_clear or len(samples) >= _MOST_PAIRS_FOR_A_SIDE else None
