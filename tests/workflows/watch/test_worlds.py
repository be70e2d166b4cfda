"""`watch` on simulated runs. `benchmarks/` plays many more."""

import pytest
import slowdowns
import worlds


@pytest.mark.parametrize("seed", [13, 19, 45, 172])
def test_a_random_world(seed):
    counts, mistakes = worlds.play(seed)
    assert mistakes == []
    assert counts["breaks seen"] > 3


def test_a_noisy_machine_files_nothing():
    assert slowdowns.quiet(0)["that filed"] == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_slowdown_is_found_through_the_noise(seed):
    assert slowdowns.slowdown(seed)["right PR"] == 1


def played(folder, factors, settings='metric = "time"'):
    """Return each issue's suspects, and whether it is open. `factors` has those of each tick's commits."""
    machine = slowdowns.Machine(folder, 0, noise=0, settings=settings)
    for commits in factors:
        for factor in commits:
            machine.land(factor)
        machine.tick()
    return [([s.pr for s in filing.finding.suspects], not issue.closed) for issue, filing in machine.issues()]


@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        pytest.param([[1, 1.2, 1], [1]], [([102], True)], id="once"),
        pytest.param([[1.2, 1, 1.2]], [([101], True), ([103], True)], id="two between ticks"),
        pytest.param([[0.5], [1, 1.2]], [([103], True)], id="after a gain"),
        pytest.param([[1.03], [1.03], [1.03], [1.03]], [([101, 102, 103, 104], True)], id="a creep"),
        pytest.param([[1.08]], [], id="under the threshold"),
        pytest.param([[1.2], [1, 1 / 1.2]], [([101], False)], id="mended"),
        pytest.param([[1.3], [1.6], [1 / 1.3]], [([101], False), ([102], True)], id="one of two mended"),
        pytest.param([[2], [0.85], [0.8]], [([101], False)], id="mended by degrees"),
        pytest.param([[2], [0.85]], [([101], True)], id="a little better"),
    ],
)
def test_the_course_of_a_metric(tmp_path, factors, expected):
    assert sorted(played(tmp_path, factors)) == expected


@pytest.mark.parametrize(
    ("settings", "factor", "is_filed"),
    [
        ('metric = "x"\nthreshold = "5%"', 1.08, True),
        ('metric = "x"\nthreshold = 0.3', 1.2, False),
        ('metric = "x"\nbetter = "higher"', 1.2, False),
        ('metric = "x"\nbetter = "higher"', 0.8, True),
        ("metric = '(\\S+) images/s'", 0.8, True),
        ("metric = '(\\S+) images/s'\nbetter = 'lower'", 0.8, False),
    ],
)
def test_the_threshold_and_the_direction(tmp_path, settings, factor, is_filed):
    assert bool(played(tmp_path, [[factor]], settings)) == is_filed
