"""A finding depends on the builds, and on nothing about how they were fetched or scheduled."""

import os
import random
import shutil
from pathlib import Path

import pytest
from world import CHECK, breaks_at, prs, returns, wheelhound

from wheelhound import api
from wheelhound.runners.executors.prefetch import Prefetcher

SOURCES = [returns(1), returns(1), returns(2), returns("1 / 0"), "import gone"]


@pytest.mark.parametrize("seed", range(6))
def test_cache_state_prefetching_and_jobs_change_no_finding(project, server, home, monkeypatch, seed):
    """On histories that break, mend and break again, where another path would end at another commit."""
    rng = random.Random(seed)
    middle = [source for _ in range(7) for source in [rng.choice(SOURCES)] * rng.randrange(1, 6)]
    for number, source in enumerate([returns(1), *middle, returns(2)]):
        project.commit(f"{source}\n# {number}", wheel=not 0 < number <= len(middle) or rng.random() > 0.1)
    Path("check.py").write_text(CHECK)

    def search(**options):
        ends = {"good": project.commits[0], "bad": "main"}
        result = api.bisect(
            ["python", "check.py"], repo=project.repo, wheel_url=project.template, **ends, **options
        )
        return [
            (f.before.ref, f.after.ref, f.confidence, f.doubts, [trial.position for trial in f.trials])
            for f in result.findings
        ], result.gaps

    cold = search()
    assert cold[0]
    assert search() == cold  # from the journal
    shutil.rmtree(home)
    for number in rng.sample(range(len(project.commits)), 4):
        wheelhound("run", *project.options(None, None), project.commits[number], "--", "true", code=None)
    assert search() == cold
    assert search(fresh=True, jobs=rng.randrange(2, 6)) == cold
    shutil.rmtree(home / "cache")
    monkeypatch.setattr(Prefetcher, "expect", lambda self, certain, likely: None)
    assert search(fresh=True) == cold


def counting(tmp_path):
    """Source for `RUNS`, the number of runs so far. It stands for the machine's load, or for a service."""
    return f"import os, pkg\nopen('{tmp_path}/runs', 'a').write('.')\nRUNS = os.path.getsize('{tmp_path}/runs')\n"


def test_a_metric_is_measured_anew_when_the_load_rises(project, tmp_path):
    project.grow(32, lambda i: returns(110 if i >= 20 else 100))
    check = counting(tmp_path) + "print('ms:', pkg.value() * (1.15 if RUNS > 6 else 1))"
    assert prs(project.bisect("--metric", r"ms: (\S+)", check=check)) == [[120]]


@pytest.mark.parametrize("says", ["print('cat' if {} else 'dog')", "assert {}"])
def test_a_service_that_changes_after_the_ends_gets_nobody_named(project, tmp_path, says):
    check = counting(tmp_path) + says.format("RUNS <= 5 and pkg.value() == 1")
    result = project.grow(32, breaks_at(20)).bisect("--max-runs", 30, check=check, code=None)
    assert [suspects for suspects in prs(result) if len(suspects) == 1] == []


@pytest.mark.parametrize(
    ("options", "answers"), [([], "assert pkg.value() == 1"), (["--metric", r"\d+"], "print(9)")]
)
def test_a_request_that_yields_nothing_is_not_repeated_without_end(project, tmp_path, options, answers):
    check = counting(tmp_path) + f"if RUNS > 2: exit(125)\n{answers}"
    result = project.grow(8, breaks_at(5)).bisect(*options, check=check, code=1)
    assert (result["set_aside"][0]["reason"], result["stats"]["runs"]) == ("untestable", 7)


@pytest.mark.parametrize("option", ["--lf", "--sw", "--ff"])
def test_what_pytest_remembers_of_another_build_selects_no_test(project, option):
    project.grow(6, returns)
    Path("test_a.py").write_text(
        "import pkg, pytest\n@pytest.mark.parametrize('at', [2, 4, 0])\ndef test_op(at): assert pkg.value() < at\n"
    )
    assert prs(project.bisect("--", "pytest", option)) == [[102], [104]]


def test_the_api_leaves_its_callers_process_as_it_was(project, server):
    project.grow(8, breaks_at(5))
    Path("check.py").write_text(CHECK)
    before = os.sched_getaffinity(0), os.nice(0), dict(os.environ), os.getcwd()
    api.bisect(["python", "check.py"], good=project.commits[0], repo=project.repo, wheel_url=project.template)
    assert (os.sched_getaffinity(0), os.nice(0), dict(os.environ), os.getcwd()) == before
