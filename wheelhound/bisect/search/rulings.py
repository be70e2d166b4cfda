"""Judge what a built-in test did on two builds against what a reference says of it."""

import math
from dataclasses import dataclass
from typing import get_args

import numpy as np

from wheelhound._core.model import Failure, Outcome, Values
from wheelhound._core.rulings import Ruling, Verdict
from wheelhound._core.text import shortened
from wheelhound.bisect.search.values import Numbers, by_name, differs, numbers
from wheelhound.kernels.samples import sampled

_GRAVEST_FIRST: tuple[Verdict, ...] = get_args(Verdict)
_ALLOWED_RATIO = 3  # of the two builds' errors. PyTorch allows 2, and 3 for small tensors, which a sample is
_PLACES = 5  # of each kind, at which a gradient is checked
_LARGEST = {"float16": 65504.0, "float32": 3.4e38, "complex64": 3.4e38}


@dataclass(frozen=True)
class _Error:
    """How far one build's array is from the truth."""

    gaps: Numbers | None  # None: it is missing, or has another shape
    is_within: bool = False  # the tolerance
    is_credible: bool = False  # nearer to the tolerance than to the size of the values, so it means the same
    allowed: Numbers | None = None  # for each element

    @property
    def size(self) -> float:
        """The root mean square."""
        if self.gaps is None:
            return math.inf
        return math.hypot(*self.gaps) / math.sqrt(len(self.gaps) or 1)


def _is_complex(values: Values) -> bool:
    return "complex" in values.dtype


def _is_gradient(name: str) -> bool:
    return name.startswith("gradient")


def _tolerances(*sides: Values | None) -> tuple[float, float]:
    """Return the absolute and the relative one of the coarser dtype."""
    return max((side.atol, side.rtol) for side in sides if side)


def _gaps(got: Numbers, want: Numbers) -> Numbers:
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.nan_to_num(np.abs(got - want), nan=np.inf, posinf=np.inf)
    return np.where((got == want) | (np.isnan(got) & np.isnan(want)), 0, gaps)


def _error(side: Values | None, truth: Values, tolerances: tuple[float, float]) -> _Error:
    if side is None or side.shape != truth.shape:
        return _Error(None)
    got, want, slack = numbers(side.sample), numbers(truth.sample), numbers(truth.slack)
    overflows = (np.abs(want) > _LARGEST.get(side.dtype, np.inf)) & (got == np.copysign(np.inf, want))
    gaps = np.where(overflows | np.isinf(slack), 0, _gaps(got, want))
    sizes = np.where(np.isfinite(want), np.abs(want), 0)
    allowed = tolerances[0] + tolerances[1] * sizes
    near = np.sqrt(allowed.max(initial=0)) * np.sqrt(sizes.max(initial=0)) + allowed
    return _Error(
        gaps, bool(np.all(gaps <= allowed + slack)), bool(np.all(gaps <= near + slack)), allowed + slack
    )


def _has_opinion(truth: Values, *sides: Values | None) -> bool:
    slack = numbers(truth.slack)
    if any(side and _is_complex(side) != _is_complex(truth) for side in sides):
        return False
    return (
        not slack.size or bool(np.isfinite(slack).any()) or any(s and s.shape != truth.shape for s in sides)
    )


def _verdict(base: _Error, head: _Error) -> Verdict:
    if base.is_within and head.is_within:
        return "rounding"
    is_far_worse = head.size > _ALLOWED_RATIO * base.size
    if (
        not head.is_within
        and base.is_credible
        and (is_far_worse or (base.is_within and not head.is_credible))
    ):
        return "head_wrong"
    if head.is_within:
        return "base_wrong" if base.size > _ALLOWED_RATIO * head.size or not base.is_credible else "rounding"
    if base.is_within:
        return "rounding"
    return "worse" if is_far_worse or _is_newly_wrong(base, head) else "both_wrong"


def _is_newly_wrong(base: _Error, head: _Error) -> bool:
    """Tell whether the head has a fault of its own, which a larger one of the base must not hide."""
    if base.gaps is None or head.gaps is None or head.allowed is None:
        return (base.gaps is None) != (head.gaps is None) and not head.is_credible
    return bool(np.any((base.gaps <= head.allowed) & (head.gaps > _ALLOWED_RATIO * head.allowed)))


def _shown(
    verdict: Verdict, base: Values | None, head: Values | None, truth: Values, at: int | None
) -> Ruling:
    """Return a ruling with the three numbers at a place of the sample, or else with the three shapes."""

    def value(side: Values | None) -> str:
        if side is None:
            return "none"
        return f"shape {side.shape}" if at is None else f"{numbers(side.sample)[at]:.9g}"

    place = truth.name
    if at is not None:
        size = math.prod(truth.shape)
        flat = int(sampled(size, _is_complex(truth))[at])
        place += str(list(map(int, np.unravel_index(flat % size, truth.shape)))) if truth.shape else ""
        place += (".real" if flat < size else ".imag") if _is_complex(truth) else ""
    return Ruling(
        verdict=verdict,
        source=truth.source,
        place=place,
        base=value(base),
        head=value(head),
        reference=value(truth),
    )


def _is_equal(base: Values, head: Values | None) -> bool:
    """Tell whether two arrays hold the same values, in whatever dtype."""
    if head is None or head.shape != base.shape or _is_complex(head) != _is_complex(base):
        return False
    atol, rtol = _tolerances(base, head)
    if head.dtype != base.dtype:  # a coarser dtype excuses its rounding, and no more
        atol, rtol = min((side.atol, side.rtol) for side in (base, head))
        rtol += max(2 * float(np.finfo(s.dtype).eps) if s.dtype[0] in "fc" else 0 for s in (base, head))
    return np.allclose(numbers(head.sample), numbers(base.sample), rtol, atol, equal_nan=True)


def _of_array(base: Values, head: Values | None, truth: Values | None) -> Ruling:
    if head and _is_equal(base, head):
        verdict: Verdict = "rounding" if head.dtype == base.dtype else "dtype"
        return Ruling(verdict=verdict, place=base.name, base=base.dtype, head=head.dtype)
    if not (truth and _has_opinion(truth, base, head)) or (head and head.shape == base.shape != truth.shape):
        return Ruling(verdict="undecided")
    errors = [_error(side, truth, _tolerances(base, head)) for side in (base, head)]
    verdict = _verdict(*errors)
    if verdict == "rounding" and head and head.dtype != base.dtype:
        return Ruling(verdict="undecided")
    if not head or errors[0].gaps is None or errors[1].gaps is None:
        if not head and not numbers(base.sample).any():
            return Ruling(verdict="undecided")  # no gradient may mean the same as one of zeros
        return _shown(verdict, base, head, truth, None)
    apart = _gaps(numbers(base.sample), numbers(head.sample))
    judged = np.where(np.isfinite(numbers(truth.slack)), apart, 0)
    atol, rtol = _tolerances(base, head)
    is_apart = ~np.isclose(numbers(head.sample), numbers(base.sample), rtol, atol, equal_nan=True)
    if not judged[is_apart].any():
        return Ruling(verdict="undecided")  # they differ only where the reference has no opinion
    wrong = errors[0].gaps if verdict == "base_wrong" else errors[1].gaps
    return _shown(verdict, base, head, truth, int(np.argmax(np.where(is_apart & (judged > 0), wrong, -1))))


def _differing(base: Outcome, head: Outcome) -> tuple[list[str], list[str]]:
    """Return the names of the outputs that differ, and of the gradients."""
    got = by_name(head)
    names = [name for name, want in by_name(base).items() if differs(got.get(name), want)]
    return [name for name in names if not _is_gradient(name)], list(filter(_is_gradient, names))


def disputed_gradients(base: Outcome, head: Outcome) -> dict[str, list[int]]:
    """Return where finite differences are wanted in each gradient's sample."""
    if base.failure or head.failure:
        return {}
    wanted = {}
    for name in _differing(base, head)[1]:
        old, new = by_name(base)[name], by_name(head).get(name)
        gaps = np.abs(numbers(old.sample))
        if new and len(numbers(new.sample)) == len(gaps):
            gaps = _gaps(numbers(new.sample), numbers(old.sample))
        # The largest gaps may all be of one fault, so others are taken too, and places that agree.
        ranked = np.argsort(-gaps, kind="stable")
        apart = ranked[: np.count_nonzero(gaps > old.atol)]
        spread = [each[:: len(each) // _PLACES + 1] for each in (apart, ranked)]
        wanted[name] = sorted(map(int, {*ranked[:_PLACES], *spread[0], *spread[1]}))
    return wanted


def _output_errors(outcome: Outcome, truths: dict[str, Values]) -> dict[str, _Error]:
    return {
        name: _error(side, truths[name], _tolerances(side))
        for name, side in by_name(outcome).items()
        if name in truths and not _is_gradient(name) and _has_opinion(truths[name], side)
    }


def _of_values(base: Outcome, head: Outcome, truths: dict[str, Values]) -> Ruling | None:
    outputs, gradients = _differing(base, head)
    # A reference that contradicts an output on which both agree may mean something else by the call.
    if any(
        not error.is_credible and name not in outputs for name, error in _output_errors(base, truths).items()
    ):
        truths = {name: truth for name, truth in truths.items() if _is_gradient(name)}

    def ruled(names: list[str]) -> list[Ruling]:
        return [_of_array(by_name(base)[name], by_name(head).get(name), truths.get(name)) for name in names]

    rulings = ruled(outputs)
    if all(ruling.referee is None for ruling in rulings):
        rulings += ruled(gradients)
    else:  # the gradients may differ because the outputs do. But one that was right and is no more is no fix
        rulings += [
            each.but(verdict="undecided") for each in ruled(gradients) if each.verdict == "head_wrong"
        ]
    return min(rulings, key=lambda ruling: _GRAVEST_FIRST.index(ruling.verdict), default=None)


def _is_refusal(failure: Failure) -> bool:
    """Tell whether a build may have meant to fail so."""
    return failure.kind == "exception" and not failure.on_import


def _of_failure(
    failure: Failure, other: Outcome, truth: Outcome, head_fails: bool, is_valid: bool
) -> Ruling | None:
    """Judge a test that fails on one build, and gives values on the other."""
    is_shown = is_valid or not _is_refusal(failure)  # to be wrong, whatever a reference says
    if rejection := truth.details.get("rejection"):
        if not is_shown:
            return Ruling(verdict="rejected", remark=rejection)
        return Ruling(verdict="undecided", remark=rejection) if head_fails else None
    errors = _output_errors(other, by_name(truth))
    wrong = [name for name, error in errors.items() if not error.is_credible]
    verdict: Verdict = "both_wrong" if wrong else "base_wrong"
    if head_fails:
        verdict = "head_wrong" if is_shown or (errors and not wrong) else "undecided"
    elif not (errors or is_shown):
        return None
    if not errors:
        return Ruling(verdict=verdict)
    name = (wrong or list(errors))[0]
    side, gaps = by_name(other)[name], errors[name].gaps
    at = int(np.argmax(gaps)) if gaps is not None and gaps.size else None
    ruling = _shown(verdict, side, side, by_name(truth)[name], at)
    return ruling.but(**{"head" if head_fails else "base": shortened(failure.message, 80)})


def is_disputed(base: Outcome, head: Outcome) -> bool:
    """Tell whether two outcomes differ in a way that can be judged."""
    statuses = {base.status, head.status}
    return statuses == {"pass", "fail"} or (statuses == {"pass"} and any(_differing(base, head)))


def rule(base: Outcome, head: Outcome, truth: Outcome, is_valid: bool = False) -> Ruling | None:
    """Return which of two disputed outcomes is wrong, or None for a failure that ends with nothing more to say.

    `truth` is the referee's outcome. If the input `is_valid` for certain, then any failure is wrong.
    """
    if head.failure:
        ruling = _of_failure(head.failure, base, truth, True, is_valid)
    elif base.failure:
        ruling = _of_failure(base.failure, head, truth, False, is_valid)
    else:
        ruling = _of_values(base, head, by_name(truth))
    if ruling and ruling.verdict == "undecided" and not ruling.remark:
        return ruling.but(
            remark=truth.details.get("rejection", "") if truth.status == "pass" else truth.summary
        )
    return ruling
