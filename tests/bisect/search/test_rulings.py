"""Which of two builds the referee finds wrong."""

import numpy as np
import pytest

from wheelhound._core.model import Failure, Outcome, Values
from wheelhound.bisect.search.rulings import disputed_gradients, is_disputed, rule
from wheelhound.kernels.samples import values
from wheelhound.kernels.truths import truth

X = np.linspace(1, 2, 6, dtype="float32")
ERROR, CRASH = (
    Outcome(test="t", status="fail", failure=Failure(kind=kind)) for kind in ("exception", "signal")
)
SILENT = Outcome(test="t", status="pass")
REJECTS = SILENT.but(details={"rejection": "ValueError"})


def named(outputs, gradient):
    arrays = {f"output {n}": output for n, output in enumerate(outputs)} | {"gradient 0": gradient}
    return {name: np.asarray(array) for name, array in arrays.items() if array is not None}


def gives(*outputs, gradient=None):
    tolerance = {"float16": 1e-2, "float32": 1e-4}
    arrays = [(name, x, tolerance.get(x.dtype.name, 0)) for name, x in named(outputs, gradient).items()]
    return SILENT.but(values=[Values(**values(name, x, allowed, allowed)) for name, x, allowed in arrays])


def says(*outputs, gradient=None, slack=0.0):
    arrays = named(outputs, gradient).items()
    return SILENT.but(values=[Values(**truth(n, x, np.zeros(x.size) + slack, "numpy")) for n, x in arrays])


NOT_FIRST = np.r_[np.inf, np.zeros(5)]
FIRST_OFF = X + np.eye(6, dtype="float32")[0]


@pytest.mark.parametrize(
    ("base", "head", "reference", "verdict"),
    [
        (gives(X), gives(X * 1.01), says(X), "head_wrong"),
        (gives(X * 1.01), gives(X), says(X), "base_wrong"),
        (gives(X), gives(X * np.nan), says(X), "head_wrong"),
        (gives(X * 0), gives(X * np.nan), says(X * np.nan), "base_wrong"),
        (gives(X), gives(X[:, None]), says(X), "head_wrong"),
        (gives(X, X), gives(X), says(X, X), "head_wrong"),
        (gives(X + 1), gives(X + 2), says(X), "both_wrong"),
        (gives(X + 1), gives(X + 9), says(X), "worse"),
        (gives(X + 1e-3), gives(X - 2e-3), says(X), "both_wrong"),
        (gives(X + 1e-3), gives(X + 5e-3), says(X), "head_wrong"),
        (gives(X + 1.5e-4), gives(X - 4e-4), says(X), "rounding"),
        (gives(X), gives(X + 0.1), says(X, slack=0.2), "rounding"),
        (gives(X), gives(X.astype("float16")), SILENT, "dtype"),
        (gives(X // 1), gives(X.astype("int32")), SILENT, "dtype"),
        (gives(X), gives(X.astype("int32")), says(X), "head_wrong"),
        (gives(np.float16([np.inf])), gives(np.float16([1])), says([1e6]), "head_wrong"),
        # The reference is silent there, refuses the input, or means something else.
        (gives(X), gives(X + 1), SILENT, "undecided"),
        (gives(X), gives(FIRST_OFF), says(X, slack=NOT_FIRST), "undecided"),
        (gives(X), gives(X + 1), REJECTS, "undecided"),
        (gives(X), gives(X + 1), says(X[:3]), "undecided"),
        (gives(X, X), gives(X, X + 1), says(-X, X), "undecided"),
        (gives(X + 1, X), gives(X, X + 1), says(X), "undecided"),
        (gives(X, gradient=X), gives(X, gradient=X * 0), says(gradient=X), "head_wrong"),
        (gives(X, gradient=X), gives(X), says(gradient=X), "head_wrong"),
        (gives(X, gradient=X * 0), gives(X), says(gradient=X * 0), "undecided"),
        (gives(X + 1, gradient=X), gives(X, gradient=X + 1), says(X), "base_wrong"),
        # One fault must not hide the next.
        (gives(X + 1, gradient=X), gives(X, gradient=X * np.nan), says(X, gradient=X), "undecided"),
        (gives(FIRST_OFF), gives(X * 1.01), says(X), "worse"),
        (gives(X[None]), gives(X * np.nan), says(X), "worse"),
        (gives(np.int64([50000])), gives(np.float32([50001])), says([50000]), "undecided"),
        (gives(X), CRASH, SILENT, "head_wrong"),
        (gives(X), CRASH, REJECTS, "undecided"),
        (gives(X), ERROR, says(X), "head_wrong"),
        (gives(X), ERROR, says(-X), "undecided"),
        (gives(X), ERROR, SILENT, "undecided"),
        (gives(X), ERROR, REJECTS, "rejected"),
        (ERROR, gives(X), says(X), "base_wrong"),
        (ERROR, gives(X), says(-X), "both_wrong"),
        (ERROR, gives(X), SILENT, None),
        (CRASH, gives(X), SILENT, "base_wrong"),
    ],
)
def test_verdicts(base, head, reference, verdict):
    assert is_disputed(base, head)
    ruling = rule(base, head, reference)
    assert (ruling and ruling.verdict) == verdict


def test_a_model_may_not_be_refused():
    assert rule(gives(X), ERROR, SILENT, is_valid=True).verdict == "head_wrong"


def test_the_three_values_are_those_of_the_worst_element():
    right = np.arange(6, dtype="float32").reshape(2, 3)
    ruling = rule(gives(right), gives(right + np.float32([[0, 1, 0], [5, 0, 0]])), says(right))
    assert (ruling.place, ruling.base, ruling.head, ruling.reference) == ("output 0[1, 0]", "3", "8", "3")


def test_gradients_are_checked_at_small_gaps_too():
    right = np.zeros(100, "float32")
    gaps = np.float32(np.r_[np.full(10, 9), np.ones(10), np.zeros(80)])
    places = disputed_gradients(gives(X, gradient=right), gives(X, gradient=gaps))["gradient 0"]
    assert set(gaps[places]) == {9, 1, 0}


@pytest.mark.parametrize("seed", range(20))
def test_undoing_a_fix_is_a_regression_and_no_regression_is_one_both_ways(seed):
    rng = np.random.default_rng(seed)
    for _ in range(20):
        a, b = (gives(np.float32(X + rng.normal(size=6) * 10.0 ** rng.integers(-6, 1))) for _ in range(2))
        if is_disputed(a, b) and is_disputed(b, a):
            one, other = rule(a, b, says(X)).referee, rule(b, a, says(X)).referee
            assert one != "base_wrong" or other == "head_wrong"
            assert {one, other} != {"head_wrong"}
