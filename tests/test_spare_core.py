"""What goes on beside a test: compiling bytecode, prefetching, and repeats that fill a wait."""

import time

from world import CHECK, breaks_at, prs, returns, wait_for

from wheelhound._core.config import Environment
from wheelhound._core.home import Home
from wheelhound._core.model import Build
from wheelhound._core.progress import Progress
from wheelhound.runners.lab import LocalLab
from wheelhound.runners.prefetch import Prefetcher
from wheelhound.wheels.store import Store

LARGE = "".join(f"name_{i} = {i}\n" for i in range(20_000))


def test_sources_are_compiled_beside_the_test_unless_they_warn(project):
    # The largest comes first, so the one that warns has had its turn when the other's bytecode appears.
    files = {"pkg/warns.py": LARGE + "name_1 is 1\n", "pkg/large.py": LARGE}
    project.grow(2, lambda i: files | {"pkg/__init__.py": breaks_at(1)(i)})
    check = (
        "import importlib.util as u, os, time\n"
        "while not os.path.exists(u.find_spec('pkg.large').cached):\n    time.sleep(0.01)\n"
        "assert not os.path.exists(u.find_spec('pkg.warns').cached)\n"
    )
    assert prs(project.bisect("--timeout", 60, check=check + CHECK)) == [[101]]


def test_repeats_of_a_failure_fill_the_wait_for_a_slow_download(project, server):
    project.grow(65, breaks_at(64))
    server.fault = lambda path, count: time.sleep(0.3)
    result = project.bisect()
    order = [trial["position"] for trial in result["findings"][0]["trials"]]
    assert prs(result) == [[164]]
    assert 64 in order[order.index(0) : order.index(63)]
    assert len(order) <= 16


def test_a_wrong_guess_leaves_the_cache_unless_it_was_there_before(project):
    project.grow(4, returns)
    old, wrong, right, later = (Build(ref=str(i), wheel=str(project.wheel(i))) for i in range(4))
    lab = LocalLab(Store(Home()), Environment(), 10**9, False, Progress())
    lab.wheel(old)
    prefetcher = Prefetcher(lab)
    prefetcher.expect([], [wrong, right])
    lab.spare_core.set()
    wait_for(lambda: lab.has(wrong) and lab.has(right))
    prefetcher.expect([right], [old, later])
    prefetcher.close()
    assert [lab.has(build) for build in (old, wrong, right, later)] == [True, False, True, False]
