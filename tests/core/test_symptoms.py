import math

import pytest

from wheelhound._core.model import Failure, Outcome
from wheelhound._core.symptoms import far_above, hides, sizes


def at(site, name="A", **fields):
    return Failure(kind="exception", name=name, site=site, **fields)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (at("t.py:9"), at("t.py:10"), True),
        (at("t.py:10"), at("t.py:9"), False),
        (at("t.py:9"), at("t.py:9", "B"), False),
        (at("t.py:9,util.py:2"), at("t.py:9,util.py:3"), True),
        (at("a.py:1"), at("b.py:2"), False),
        (at("t.py:9", on_import=True), at("t.py:2"), True),
        (at("t.py:1"), at("t.py:2", on_import=True), False),
        (Failure(kind="untestable"), at("t.py:1"), True),
        (Failure(kind="signal", name="SIGSEGV"), at("t.py:1"), False),
    ],
)
def test_which_failure_hides_which(first, second, expected):
    assert hides(first, second) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("total: 80 diff count:2 max:2e-05 delta:1e-05", {"largest": 2e-05, "count": 2}),
        ("total: 80 diff count:80 max:nan delta:1e-05", {"largest": math.inf, "count": 80}),
        (
            "Mismatched elements: 1 / 3 (33%)\nMax absolute difference among violations: 2.",
            {"largest": 2, "count": 1},
        ),
        ("E   Max absolute difference: 1.e-05", {"largest": 1e-05}),
        ("Greatest absolute difference: 0.5 at index (1,)", {"largest": 0.5}),
        ("Max absolute difference: unknown", {}),
    ],
)
def test_the_size_of_an_error(text, expected):
    assert sizes(Outcome(test="t", status="fail", text=text)) == expected


@pytest.mark.parametrize(
    ("then", "now", "limit"), [(1, 9, None), (1, 100, 10), (1, math.inf, 10), (math.inf, math.inf, None)]
)
def test_far_worse(then, now, limit):
    assert far_above({"largest": now}, {"largest": then}).get("largest") == limit
