#!/usr/bin/env python3
"""Measure how often `watch` files a slowdown that is not there, and how often it finds one that is.

    python benchmarks/slowdowns.py [--quiet-ticks 1000] [--slowdowns 200] [--size 0.15] [--noise 0.05]

Each run has its own noise, and one in 50 takes half as long again. The machine's speed wanders by 1% a run, and
jumps by up to 30% between ticks. A slowdown lands among 20 commits, and has one tick to be found.
"""

import argparse
import math
import random
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from stage import Stage

from wheelhound._core.model import Outcome

_TICKS = 20


class Machine(Stage):
    def __init__(self, folder, seed, noise=0.05, settings='metric = "time"'):
        super().__init__(folder, ["bench"], settings=settings)
        self.rng, self.noise, self.load, self.costs = random.Random(seed), noise, 0.0, {None: 1.0}
        self.land()
        self.tick()

    def land(self, factor=1.0):
        """Add a commit that multiplies the metric, and return its PR."""
        pr, cost = 100 + len(self.parents), self.costs[self.tip] * factor
        self.costs[self.commit(pr)] = cost
        return pr

    def tick(self):
        self.load = self.rng.uniform(-0.3, 0.3)
        return super().tick()

    def outcomes(self, environment, commit, tests):
        self.load += self.rng.gauss(0, self.noise / 5)
        spike = 1.5 if self.noise and self.rng.random() < 0.02 else 1
        number = self.costs[commit] * math.exp(self.load + self.rng.gauss(0, self.noise)) * spike
        return [Outcome(test="bench", status="pass", metric=number)]


def quiet(seed, noise=0.05, ticks=_TICKS):
    with tempfile.TemporaryDirectory() as folder:
        machine, filed = Machine(Path(folder), f"quiet {seed}", noise), 0
        for _ in range(ticks):
            machine.land()
            filed += bool(machine.tick().events)
        return Counter({"quiet ticks": ticks, "that filed": filed, "their runs": machine.runs})


def slowdown(seed, size=0.15, noise=0.05):
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder), f"slow {seed}", noise)
        place = machine.rng.randrange(20)
        culprit = [machine.land(1 + size if at == place else 1) for at in range(20)][place]
        found = [[suspect.pr for suspect in finding.suspects] for finding in machine.tick().findings]
        if not found:
            verdict = "missed"
        elif len(found) > 1 or culprit not in found[0]:
            verdict = "wrong"
        else:
            verdict = "right PR" if len(found[0]) == 1 else "range that holds it"
        return Counter({"slowdowns": 1, verdict: 1, "runs for them": machine.runs})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for flag, default in {"--quiet-ticks": 1000, "--slowdowns": 500, "--size": 0.15, "--noise": 0.05}.items():
        parser.add_argument(flag, type=type(default), default=default)
    args, total = parser.parse_args(), Counter()
    with ProcessPoolExecutor() as pool:
        for counts in (
            *pool.map(partial(quiet, noise=args.noise), range(args.quiet_ticks // _TICKS)),
            *pool.map(partial(slowdown, size=args.size, noise=args.noise), range(args.slowdowns)),
        ):
            total.update(counts)
    print(*(f"{name}: {count}" for name, count in total.items()), sep="\n")


if __name__ == "__main__":
    main()
