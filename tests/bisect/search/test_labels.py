"""Labelling by wall time, on made-up timings."""

import pytest

from wheelhound._core.model import Build, Run
from wheelhound._core.process import Exit
from wheelhound.bisect.search.decision import PASS, Probe, Settled
from wheelhound.bisect.search.labels import Labeller, Sighting
from wheelhound.runners.suites.outcomes import WALL_TIME, OutcomeReader


def timed(position, seconds):
    outcome = OutcomeReader("pkg", str, None, WALL_TIME).of_command(
        "t", Exit(0, False, seconds, "", ""), None
    )
    return Sighting(position, Run(build=Build(ref=str(position)), outcomes=[outcome]), outcome)


@pytest.mark.parametrize(
    ("good", "bad", "expected"),
    [
        ([1.0, 1.1, 0.9], [2.5, 2.4, 2.6], [PASS] * 3 + ["metric"] * 3),
        ([1.0, 1.1, 0.9], [2.5, 2.4], Probe(9)),
        ([1.0, 1.6, 0.7], [1.4, 2.0, 1.1], Probe(0)),  # too noisy so far
        ([1.0, 1.001] * 6, [1.03, 1.031] * 6, Settled("passes")),  # steady, but under 5%
    ],
)
def test_a_slowdown_must_stand_out_from_the_noise(good, bad, expected):
    seen = [timed(0, seconds) for seconds in good] + [timed(9, seconds) for seconds in bad]
    found = Labeller(9, by_metric=True, is_wall_time=True).label(seen)
    assert ([s.label for s in found] if isinstance(found, list) else found) == expected
