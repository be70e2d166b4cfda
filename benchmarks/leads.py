#!/usr/bin/env python3
"""Count the builds that the search needs for real regressions, with and without leads. Nothing is built or run.

    python benchmarks/leads.py numpy=CLONE scipy=CLONE sympy=CLONE networkx=CLONE

The lines that each fix of regressions.txt added to the tests stand for the reproducer. The culprit lies at
ten seeded places in a range of 256 commits of the real history.
"""

import random
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from statistics import mean

import simulate

from wheelhound._core.home import Home
from wheelhound.bisect.leads import Changes, used_names
from wheelhound.builds.git import Repository

COMMITS, PLACES = 256, 10


def reproducer(repository, fix):
    def git(*arguments):
        return subprocess.check_output(["git", "-C", repository.path, *arguments]).decode(errors="replace")

    show = ("show", "--format=", fix)
    tests = [path for path in git(*show, "--name-only").split() if re.search(r"(^|/)test.*\.py$", path)]
    imports = [
        line for path in tests for line in re.findall(r"(?m)^import .*", repository.read(fix, path) or "")
    ]
    return "\n".join(imports + re.findall(r"(?m)^\+(?!\+\+)(.*)", git(*show, "-U0", "--", *tests)))


def builds(culprit, leads):
    world = simulate.World(0, 1, seed=0, size=COMMITS + 1)
    world.culprit = culprit
    assert simulate.wheelhound(world, leads=leads)[0] == culprit
    return len(world.streams)


def searches(package, repository, fix, culprit):
    """Builds with leads and without, for each place of the culprit."""
    history = [entry.sha for entry in repository.chain(None, "HEAD")]
    at, names = history.index(repository.resolve(culprit)), used_names(reproducer(repository, fix), [package])
    changed = repository.changed_paths(history[at - COMMITS], history[at + COMMITS])
    read = cache(lambda path: (path.startswith(f"{package}/") and repository.read(history[at], path)) or "")
    for place in random.Random(fix).sample(range(1, COMMITS + 1), PLACES):
        steps = {step: changed.get(history[at - place + step], []) for step in range(1, COMMITS + 1)}
        yield builds(place, Changes(steps, read).suspicion(names)), builds(place, None)


def main():
    clones = dict(argument.split("=", 1) for argument in sys.argv[1:]) or sys.exit(__doc__)
    rows = []
    for line in Path(__file__).with_name("regressions.txt").read_text().splitlines()[1:]:
        package, fix, culprit = line.split()
        if package in clones:
            rows += searches(package, Repository(clones[package], Home()), fix, culprit)
    for name, counts in zip(("with leads", "without"), zip(*rows, strict=True), strict=True):
        print(
            f"{name}: {mean(counts):.1f} builds on average, {max(counts)} at most, in {len(counts)} searches"
        )
    print(f"leads cost builds in {mean(led > plain for led, plain in rows):.0%}")


if __name__ == "__main__":
    main()
