import math
import random

import pytest

from wheelhound.bisect.search.ratios import estimate, sample, verdict


def test_the_interval_holds_the_truth_as_often_as_it_says():
    rng = random.Random(0)
    ratios = [estimate([rng.gauss(0.1, 0.07) for _ in range(rng.randint(10, 40))]) for _ in range(2000)]
    assert 0.98 < sum(each.low < 0.1 < each.high for each in ratios) / len(ratios) < 1


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ([0.0] * 2, None),
        ([0.0] * 3, "same"),
        ([0.14, 0.14, -0.3], None),  # a spike on the older build
        ([0.14] * 9, None),
        ([0.14] * 10, "worse"),
        ([0.14] * 9 + [-3.0], "worse"),
        ([-0.14] * 10, "better"),
        ([0.07] * 3, "same"),
        ([0.9, -0.6] * 20, "same"),
    ],
)
def test_a_verdict(samples, expected):
    assert verdict(samples, 0.1, 0.1) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"), [(1, math.e, 1), (0, 0, 0), (0, 3, 1), (-4, -2, 0.5)]
)
def test_a_sample_of_any_two_numbers(first, second, expected):
    assert sample(first, second) == pytest.approx(expected)
