#!/usr/bin/env python3
"""Time and peak memory at the usual size and at ten times that.

python benchmarks/scale.py [commits] [tests] [output] [ticks] [--keep FOLDER]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from world import CHECK, CLI, WHEEL, Project, Server, breaks_at, prs, returns

from wheelhound._core.config import load
from wheelhound._core.home import Home
from wheelhound._core.journal import Journal
from wheelhound._core.watching import TickLog
from wheelhound.workflows.sample import write_wheel
from wheelhound.workflows.watch.tick import identity

# Reports the orchestrator's own peak, without that of the tests that it starts.
MEASURED = (
    "import atexit, re, sys; from wheelhound.cli import main\n"
    "peak = lambda: re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1]\n"
    "atexit.register(lambda: print(peak(), file=sys.stderr))\n"
    "main()"
)


def measure(*arguments):
    started = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-c", MEASURED, *map(str, arguments)], capture_output=True, text=True
    )
    seconds = time.monotonic() - started
    return done.stdout, f"{seconds:.1f} s, {int(done.stderr.split()[-1]) / 1024:.0f} MB"


def commits(project, count):
    stream = "".join(
        f"commit refs/heads/main\ncommitter A <a@example.com> {i + 10**9} +0000\ndata <<E\nChange (#{i})\nE\n"
        for i in range(count)
    )
    project.git("fast-import", "--quiet", input=stream.encode())
    project.commits = project.git("rev-list", "--reverse", "main").split()
    place, server, asked = {sha: i for i, sha in enumerate(project.commits)}, Server(project.root), []

    def build_on_demand(path, times):
        asked.append(time.monotonic())
        if times == 1:
            number = place[path.split("/")[2]]
            write_wheel(project.wheel(number), {"pkg/__init__.py": breaks_at(count // 3)(number)})

    server.fault, project.template = build_on_demand, f"{server.url}/store/{{commit}}/{WHEEL}"
    Path("check.py").write_text(CHECK)
    started = time.monotonic()
    printed, cost = measure("bisect", "--json", *project.options(), "--", "python", "check.py")
    assert prs(json.loads(printed)) == [[count // 3]]
    return f"{cost}; first request after {asked[0] - started:.1f} s"


def suite(count):
    Path("test_many.py").write_text(
        f"import pkg, pytest\n@pytest.mark.parametrize('i', range({count}))\n"
        "def test_op(i): assert i % 500 or pkg.value() == 1"
    )


def tests(project, count):
    suite(count)
    printed, cost = measure(
        "bisect", "--json", *project.grow(8, breaks_at(5)).options(), "--", "pytest", "-q"
    )
    assert prs(json.loads(printed)) == [[105]]
    return cost


def output(project, megabytes):
    Path("check.py").write_text(f"for _ in range({megabytes}): print(('x' * 99 + '\\n') * 10_000)\n{CHECK}")
    printed, cost = measure(
        "bisect", "--json", *project.grow(2, breaks_at(1)).options(), "--", "python", "check.py"
    )
    assert prs(json.loads(printed)) == [[101]]
    return cost


def ticks(project, count):
    """One real tick of 2,000 tests, after `count` made-up ones."""
    suite(2000)
    project.commit(returns(1))
    Path("wheelhound.toml").write_text(
        f'repo = "{project.repo}"\nwheel-url = "{project.template}"\n[suites.ops]\ncommand = "pytest -q"'
    )
    subprocess.run([*CLI, "watch"], check=True, capture_output=True)
    journal, kind, rng = Journal(Home()), f"tick {identity(load())}", random.Random(0)
    first = TickLog.model_validate(journal.get(kind, "0"))
    spells = {f"test_many.py::test_op[{rng.randrange(2000)}]": rng.randrange(90) for _ in range(150)}
    for number in range(1, count):
        log = first.model_copy(update={"number": number}, deep=True)
        (shot,) = log.suites.values()
        shot.others = {test: "fail" for test, start in spells.items() if 0 <= number % 90 - start < 6}
        shot.errors = {
            test: (10 ** rng.gauss(-3 if test in shot.others else -6, 0.2), 1e-5) for test in spells
        }
        journal.put(kind, str(number), log)
    project.commit(returns(2))
    return measure("watch")[1]


SIZES = {commits: 5000, tests: 2000, output: 100, ticks: 876}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--keep", type=Path, help="work here, and leave the files")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        top = (args.keep or Path(temporary)).absolute()
        for case, usual in SIZES.items():
            for size in (usual, usual * 10) if case.__name__ in (args.names or [case.__name__]) else ():
                root = top / f"{case.__name__}-{size}"
                (root / "cwd").mkdir(parents=True)
                os.chdir(root / "cwd")
                os.environ["WHEELHOUND_HOME"] = str(root / "home")
                print(f"{size} {case.__name__}: {case(Project(root / 'project'), size)}", flush=True)
