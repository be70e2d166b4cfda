#!/usr/bin/env python3
"""Drive the real search, plain bisection and git-bayesect through simulated flaky histories.

    pip install git-bayesect scipy    # optional; its rows are left out without it
    python benchmarks/simulate.py --searches 1000

Each commit has its own seeded stream of results, so every strategy meets the same luck.
"""

import argparse
import random
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from itertools import product
from statistics import mean

from wheelhound._core.config import DEFAULT_MAX_RUNS
from wheelhound.bisect.search import posterior
from wheelhound.bisect.search.decision import PASS, Conditions, Observation, Probe, decide

COMMITS = 256
CASES = [(0, 1), (0, 0.5), (0, 0.3), (0.1, 0.7), (0.3, 0.3)]


class World:
    def __init__(self, before, after, seed, size=COMMITS):
        self.size, self.seed, self.rates = size, f"{before} {after} {seed}", (before, after)
        self.culprit = random.Random(self.seed).randrange(1, size)
        self.streams, self.runs = {}, 0

    def fails(self, commit):
        self.runs += 1
        if commit not in self.streams:
            self.streams[commit] = random.Random(f"{self.seed} {commit}")
        return self.streams[commit].random() < self.rates[commit >= self.culprit]


def wheelhound(world, confidence=0.99, leads=None):
    seen = []
    while True:
        conditions = Conditions(
            world.size, confidence=confidence, leads=leads, out_of_runs=len(seen) >= DEFAULT_MAX_RUNS
        )
        step = decide(seen, conditions)
        if not isinstance(step, Probe):
            named = [change for change in step.changes if change.far - change.near == 1]
            return (named[0].far, named[0].confidence) if named else None
        label = "fail" if world.fails(step.position) else PASS
        seen.append(Observation(step.position, label, step.confirms))


def led(world, confidence=0.99):
    """Three leads, of which one is the culprit."""
    leads = {world.culprit, *random.Random(f"leads {world.seed}").sample(range(1, world.size), 2)}
    return wheelhound(world, confidence, leads=dict.fromkeys(leads, 1 / len(leads)))


def misled(world, confidence=0.99):
    """Three leads, drawn at random."""
    leads = random.Random(f"leads {world.seed}").sample(range(1, world.size), 3)
    return wheelhound(world, confidence, leads=dict.fromkeys(leads, 1 / 3))


def plain(world, confidence=None):
    good, bad = 0, world.size - 1
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if world.fails(middle) else (middle, bad)
    return bad, 1.0


def bayesect(world, confidence=0.99):
    import numpy as np
    from git_bayesect import Bisector

    # git-bayesect counts from the newest commit.
    search = Bisector(np.ones(world.size))
    while search.distribution.max() < confidence and world.runs < DEFAULT_MAX_RUNS:
        index = search.select()
        search.record(index, world.fails(world.size - 1 - index))
    best = search.distribution.max()
    return (world.size - 1 - int(search.distribution.argmax()), best) if best >= confidence else None


def trial(job):
    """Return whether the name was right (None for no name), its confidence, builds and runs."""
    strategy, rates, seed, confidence = job
    world = World(*rates, seed)
    named, stated = strategy(world, confidence) or (None, None)
    right = None if named is None else named == world.culprit and rates[0] != rates[1]
    return right, stated, len(world.streams), world.runs


def mixes(count):
    """Failure rates to check the stated confidence on: as the search expects them, and far flakier."""
    steps = [((round(before, 2), round(after, 2)), weight) for before, after, weight in posterior._STEPS]
    flat = sum(weight for _, weight in steps) / (1 / posterior._NO_CULPRIT_PRIOR - 1) / len(posterior._FLAT)
    rates, weights = zip(*steps, *(((rate, rate), flat) for rate in posterior._FLAT), strict=True)
    prior = random.Random(0).choices(rates, weights, k=count)
    return {"drawn from the prior": prior, "the five rows alike": [CASES[i % 5] for i in range(count)]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--searches", type=int, default=1000)
    parser.add_argument("--table", choices=["accuracy", "calibration"], help="print only this one")
    args = parser.parse_args()
    peers = [plain, *([bayesect] if find_spec("git_bayesect") else [])]
    with ProcessPoolExecutor() as pool:

        def trials(strategy, rates, confidence):
            jobs = [(strategy, rates, seed, confidence) for seed in range(args.searches)]
            return list(pool.map(trial, jobs, chunksize=25))

        print("| Rates | Search | Names a PR | Named PR is right | Builds | Runs |\n" + "| --- " * 6 + "|")
        for rates in CASES if args.table != "calibration" else ():
            for strategy in [wheelhound, led, misled, *peers]:
                rows = trials(strategy, rates, 0.99)
                named = [row[0] for row in rows if row[0] is not None]
                print(
                    f"| {rates[0]} → {rates[1]} | {strategy.__name__} | {len(named) / len(rows):.1%} "
                    f"| {f'{mean(named):.1%}' if named else '-'} "
                    f"| {mean(row[2] for row in rows):.1f} | {mean(row[3] for row in rows):.1f} |",
                    flush=True,
                )
        if args.table == "accuracy":
            return
        print("\n| Histories | `--confidence` | PRs named | Mean stated | Right |\n" + "| --- " * 5 + "|")
        for (name, mix), confidence in product(mixes(args.searches).items(), (0.8, 0.9, 0.99)):
            jobs = [(wheelhound, rates, seed, confidence) for seed, rates in enumerate(mix)]
            rows = list(pool.map(trial, jobs, chunksize=25))
            named = [row for row in rows if row[0] is not None]
            stated, right = mean(row[1] for row in named), mean(row[0] for row in named)
            print(f"| {name} | {confidence} | {len(named)} | {stated:.1%} | {right:.1%} |", flush=True)


if __name__ == "__main__":
    main()
