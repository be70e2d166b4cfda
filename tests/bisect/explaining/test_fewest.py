"""The search for the fewest changes."""

import random

import pytest

from wheelhound.bisect.explaining.fewest import ever_fewer


def fewest(items, suffice):
    return [items, *ever_fewer(items, suffice)][-1]


@pytest.mark.parametrize("seed", range(40))
def test_it_keeps_exactly_those_that_are_needed(seed):
    rng = random.Random(seed)
    items = list(range(rng.randint(1, 200)))
    needed, asked = set(rng.sample(items, min(len(items), rng.randint(1, 3)))), []
    assert fewest(items, lambda some: asked.append(some) or needed <= set(some)) == sorted(needed)
    assert len(asked) <= 22 * len(needed)


@pytest.mark.parametrize("seed", range(40))
def test_whatever_the_answers_each_subset_sufficed_and_the_last_has_none_to_spare(seed):
    def suffice(some):
        return random.Random(f"{seed}{some}").random() < 0.4

    steps = [list(range(12)), *ever_fewer(range(12), suffice)]
    assert all(map(suffice, steps[1:]))
    last = steps[-1]
    assert len(last) == 1 or not any(suffice([item for item in last if item != gone]) for gone in last)


def test_two_that_can_only_go_together():
    assert fewest([0, 1, 2, 3, 4], lambda some: {0, 2, 3} <= set(some) and (1 in some) == (4 in some)) == [
        0,
        2,
        3,
    ]
