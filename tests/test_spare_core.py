"""What goes on beside a test: compiling bytecode, prefetching, and repeats that fill a wait."""

import time
from pathlib import Path

import pytest
from world import CHECK, breaks_at, prs, returns, wait_for, wheelhound

from wheelhound._core.config import Environment
from wheelhound._core.home import Home
from wheelhound._core.model import Build
from wheelhound._core.progress import Progress
from wheelhound.runners import machine
from wheelhound.runners.lab import LocalLab
from wheelhound.runners.prefetch import Prefetcher
from wheelhound.wheels.store import Store

needs_a_spare_core = pytest.mark.skipif(machine.cores() == 1, reason="there is no spare core")
LARGE = "".join(f"name_{i} = {i}\n" for i in range(20_000))


@needs_a_spare_core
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


@needs_a_spare_core
def test_a_source_that_the_test_edits_is_never_served_stale(project):
    project.grow(2, lambda i: {"pkg/large.py": LARGE * 3 + "V = 1\n", "pkg/__init__.py": breaks_at(1)(i)})
    check = (
        "import importlib.util as u, os, time\nspec = u.find_spec('pkg.large')\ntime.sleep(0.1)\n"
        "os.system(f'sed -i s/V.=.1/V=22/ {spec.origin}')\n"
        "while not os.path.exists(spec.cached):\n    time.sleep(0.01)\n"
        "from pkg.large import V\nif V != 22: exit(125)\n"
    )
    Path("check.py").write_text(check)
    options = ["--timeout", 60, "--base", project.wheel(0), "--head", project.wheel(1)]
    assert "passing: 1" in wheelhound("compare", *options, "--", "python", "check.py").stdout


def test_repeats_of_a_failure_fill_the_wait_for_a_slow_download(project, server):
    project.grow(65, breaks_at(64))
    server.fault = lambda path, count: time.sleep(0.3)
    result = project.bisect()
    order = [trial["position"] for trial in result["findings"][0]["trials"]]
    assert prs(result) == [[164]]
    assert 64 in order[order.index(0) : order.index(63)]
    assert len(order) <= 17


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
