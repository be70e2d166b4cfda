"""What yes/no observations say about where a failure rate stepped up, if it did."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Priors on the failure rate on each side. "Never" and "always" are 1 in 2,000 from certain, so that
# one freak run cannot rule the truth out. 0.5 is heavy because it is the rate that most easily passes
# for a steady failure at a later commit. Check any change with benchmarks/simulate.py.
_BEFORE = {0.0005: 0.94, 0.03: 0.015, 0.1: 0.035, 0.3: 0.007, 0.5: 0.003}
_AFTER = {0.9995: 0.62, 0.85: 0.005, 0.7: 0.015, 0.5: 0.33, 0.3: 0.05, 0.15: 0.03}
# A step that does not about double the rate takes hundreds of runs to place: it counts as no culprit.
_STEPS = [(b, a, wb * wa) for b, wb in _BEFORE.items() for a, wa in _AFTER.items() if a >= 1.9 * b + 0.04]
_FLAT = np.array([0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 0.95])
_NO_CULPRIT_PRIOR = 0.06

_RATE_BEFORE, _RATE_AFTER, _WEIGHT = (np.array(column) for column in zip(*_STEPS, strict=True))
_LOG_STEP_PRIOR = np.log(_WEIGHT / _WEIGHT.sum() * (1 - _NO_CULPRIT_PRIOR))


def _log_rates(rates: Floats) -> Floats:
    return np.stack([np.log1p(-rates), np.log(rates)])


_LOG_BEFORE, _LOG_AFTER, _LOG_FLAT = map(_log_rates, (_RATE_BEFORE, _RATE_AFTER, _FLAT))


def _entropy(p: Floats) -> Floats:
    bits: Floats = -p * np.log2(p) - (1 - p) * np.log2(1 - p)
    return bits


class Posterior:
    """Belief about the first failing position in 1..size-1, given (position, failed) pairs."""

    def __init__(self, size: int, observations: Iterable[tuple[int, bool]]) -> None:
        tally: dict[int, list[int]] = {0: [0, 0], size - 1: [0, 0]}
        for position, failed in observations:
            tally.setdefault(position, [0, 0])[failed] += 1
        tested = sorted(tally)
        counts = np.cumsum([tally[position] for position in tested], axis=0)
        # The likelihood is constant between two tested positions, so work on those stretches.
        self._widths = np.diff(tested)
        stepped = counts[:-1] @ _LOG_BEFORE + (counts[-1] - counts[:-1]) @ _LOG_AFTER
        stepped += _LOG_STEP_PRIOR - np.log(size - 1)
        flat = counts[-1] @ _LOG_FLAT + np.log(_NO_CULPRIT_PRIOR / len(_FLAT))
        peak = max(stepped.max(), flat.max())
        stepped, flat = np.exp(stepped - peak) + 1e-300, np.exp(flat - peak) + 1e-300
        each = stepped.sum(axis=1)
        total = each @ self._widths + flat.sum()
        self._each = each / total
        self._before, self._after = stepped @ _RATE_BEFORE / each, stepped @ _RATE_AFTER / each
        self._flat = flat @ _FLAT / flat.sum()
        self.no_culprit = float(flat.sum() / total)
        self.at_or_before = self._accumulate(self._each)

    def _accumulate(self, per_stretch: Floats) -> Floats:
        return np.concatenate([[0.0], np.cumsum(np.repeat(per_stretch, self._widths))])

    def between(self, before: int, after: int) -> float:
        """Return the chance that the culprit comes after `before`, and no later than `after`."""
        return float(self.at_or_before[after] - self.at_or_before[before])

    def information(self) -> Floats:
        """Return, for each position, the bits that one more run there tells about the culprit."""

        def expect(before: Floats, after: Floats, flat: Floats) -> Floats:
            earlier, later = self._accumulate(self._each * after), self._accumulate(self._each * before)
            mean: Floats = earlier + later[-1] - later + self.no_culprit * flat
            return mean

        rates = (self._before, self._after, self._flat)
        return _entropy(expect(*rates)) - expect(*map(_entropy, rates))
