"""Seeded properties of the pure search."""

import itertools
import random

import pytest
import simulate

from wheelhound.bisect.search.decision import PASS, SKIP, Conditions, Observation, Probe, decide


def search(result_at, size, missing=frozenset(), budget=400, **more):
    seen = []
    while True:
        step = decide(seen, Conditions(size, missing, out_of_runs=len(seen) >= budget, **more))
        if not isinstance(step, Probe):
            return step, seen
        assert step.position not in missing
        seen.append(Observation(step.position, result_at(step.position), step.confirms))


def builds_in(seen):
    return {observation.position for observation in seen}


def edges(step):
    return [(change.near, change.far) for change in step.changes]


def test_every_culprit_among_129_commits_takes_at_most_eleven_builds():
    for culprit in range(1, 129):
        step, seen = search(lambda p, culprit=culprit: "x" if p >= culprit else PASS, 129)
        assert edges(step) == [(culprit - 1, culprit)]
        assert len(builds_in(seen)) <= 11
        assert [each.position for each in seen if each.confirms][:3] == [culprit - 1, culprit, culprit - 1]


@pytest.mark.parametrize("seed", range(60))
def test_with_gaps_the_range_is_the_tightest_true_one(seed):
    rng = random.Random(seed)
    size = rng.randrange(2, 60)
    culprit = rng.randrange(1, size)
    missing = frozenset(p for p in range(1, size - 1) if rng.random() < 0.4)
    broken = set(rng.sample(range(1, size - 1), min(size - 2, rng.randrange(10))))

    def result_at(p):
        return SKIP if p in broken else "x" if p >= culprit else PASS

    step, _ = search(result_at, size, missing)
    usable = set(range(size)) - missing - broken
    assert edges(step) == [(max(p for p in usable if p < culprit), min(p for p in usable if p >= culprit))]


@pytest.mark.parametrize("seed", range(60))
def test_whatever_the_history_a_named_commit_did_change_the_outcome(seed):
    rng = random.Random(seed)
    truth = [label for _ in range(6) for label in [rng.choice([PASS, "x", "y", "z"])] * rng.randrange(1, 12)]
    step, _ = search(truth.__getitem__, len(truth), scan=seed % 2 == 0)
    for change in step.changes:
        assert change.far == change.near + 1
        assert (truth[change.near], truth[change.far]) == (change.near_label, change.far_label)
        assert change.near_label != change.far_label
    assert step.changes or truth[0] != PASS or truth[-1] == PASS


def test_a_failure_that_hides_ours_for_a_while_is_no_finding():
    truth = [PASS] * 10 + ["ours"] * 10 + ["other"] * 30 + ["ours"] * 14
    assert edges(search(truth.__getitem__, 64)[0]) == [(9, 10)]


@pytest.mark.parametrize("budget", range(2, 12))
def test_a_spent_budget_never_names_one_commit_without_confidence(budget):
    step, _ = search(lambda p: "x" if p >= 20 else PASS, 64, budget=budget)
    assert step.reason == "budget"
    assert all(c.near < 20 <= c.far and (c.far - c.near > 1 or c.confidence >= 0.99) for c in step.changes)


def test_a_spent_budget_widens_an_unconfirmed_culprit_to_a_range():
    step, seen = search(lambda p: "x" if p >= 20 else PASS, 64, budget=5, leads={20: 1.0})
    assert {19, 20} <= builds_in(seen)
    assert edges(step) == [(0, 20)]


@pytest.mark.parametrize("seed", range(60))
def test_leads_change_the_order_of_runs_and_not_the_result(seed):
    rng = random.Random(seed)
    size = rng.randrange(8, 300)
    culprit, led = rng.randrange(1, size), rng.sample(range(1, size), rng.randrange(1, 6))
    leads = dict.fromkeys(led, 1 / len(led))
    step, seen = search(lambda p: "x" if p >= culprit else PASS, size, leads=leads)
    assert edges(step) == [(culprit - 1, culprit)]
    assert decide(seen, Conditions(size)) == step  # as sure as it would be without them


def test_a_right_lead_saves_builds_and_a_wrong_one_costs_few():
    def builds(culprit, lead):
        return len(builds_in(search(lambda p: "x" if p >= culprit else PASS, 129, leads={lead: 1.0})[1]))

    assert max(builds(culprit, culprit) for culprit in range(1, 129)) <= 5
    assert max(builds(culprit, 1 + (culprit * 37) % 128) for culprit in range(1, 129)) <= 13


@pytest.mark.parametrize("seed", range(100))
def test_an_outage_at_any_time_names_no_innocent_commit(seed):
    """For a while, or from some run on, every run fails or every run passes."""
    rng = random.Random(seed)
    size, start, forced = rng.randrange(3, 100), rng.randrange(16), rng.choice(["x", PASS])
    culprit, outage = rng.randrange(1, size), range(start, start + rng.choice([1, 2, 3, 5, 8, 999]))
    clock = itertools.count()
    step, _ = search(lambda p: forced if next(clock) in outage else "x" if p >= culprit else PASS, size)
    assert [edge for edge in edges(step) if edge[1] - edge[0] == 1] in ([], [(culprit - 1, culprit)])


def test_runs_that_were_not_made_to_confirm_name_nobody():
    seen = [Observation(position, label) for position, label in [(0, PASS), (1, "x")] * 50]
    assert decide(seen, Conditions(2)) == Probe(0, confirms=True)


@pytest.mark.parametrize("rates", [(0, 0.5), (0, 0.3), (0.1, 0.7)])
def test_flaky_failures_are_placed(rates):
    rows = [simulate.trial((simulate.wheelhound, rates, seed, 0.99)) for seed in range(30)]
    assert sum(row[0] is True for row in rows) >= 28
    assert sum(row[2] for row in rows) / 30 <= 15


def test_an_even_flake_has_no_culprit():
    assert {simulate.trial((simulate.wheelhound, (0.3, 0.3), seed, 0.99))[0] for seed in range(50)} == {None}


def test_a_scan_places_both_edges_of_a_flaky_stretch():
    rng = random.Random(1)
    step, _ = search(lambda p: "x" if 8 <= p < 14 and rng.random() < 0.6 else PASS, 20, scan=True)
    assert edges(step) == [(7, 8), (13, 14)]
