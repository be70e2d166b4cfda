"""--setup runs once for each build, and what it makes reaches no other."""

import os
from collections import Counter
from pathlib import Path

import pytest
from qa import put
from ticks import actions, configure, tick, titles
from world import breaks_at, prs, returns, wheelhound

PLACES = {
    "the venv": "sysconfig.get_path('purelib')",
    "the suite's folder": "'.'",
    "a new folder in it": "'build/lib'",
    "a folder beside it": "'../ops'",
    "a compiler's cache": "os.path.expanduser('~/.cache/paddle_extensions')",
}


def compiled_into(place, log):
    """Like a build system, it does nothing if its product is there."""
    head = f"import os, sys, sysconfig, pkg.version\nproduct = {place} + '/op.so'\n"
    work = "os.makedirs(os.path.dirname(product), exist_ok=True)\n"
    work += f"print(pkg.version.commit, file=open({str(log)!r}, 'a'))\n"
    work += "os.path.exists(product) or open(product, 'w').write(str(pkg.value()))"
    put({"compile.py": head + work, "../ops/op.cc": ""})
    return f"{head}assert open(product).read() == '1'"


@pytest.mark.parametrize("place", PLACES)
def test_what_it_makes_stays_with_its_build(project, tmp_path, place):
    (tmp_path / "user/.cache/paddle_extensions").mkdir(parents=True)
    check = compiled_into(PLACES[place], tmp_path / "setups")
    jobs = ["--jobs", 2] if place == "the venv" else []
    result = project.grow(6, breaks_at(3)).bisect("--setup", "python compile.py", *jobs, check=check)
    assert (prs(result), result["findings"][0]["doubts"]) == ([[103]], [])
    assert set(Counter((tmp_path / "setups").read_text().split()).values()) == {1}
    assert not list(tmp_path.rglob("op.so"))


def test_one_that_fails_from_some_commit_on_is_a_regression_and_one_that_failed_for_a_while_is_not(project):
    project.grow(8, lambda i: f"{breaks_at(4)(i)}HEADER = {i < 6}\nLIBRARY = {i != 2}")
    setup = "python -c 'import pkg, sys; pkg.LIBRARY or sys.exit(2); assert pkg.HEADER'"
    result = project.bisect("--setup", setup, "--out", "out")
    assert prs(result)[-1] == [106]
    assert [102] not in prs(result)
    assert result["findings"][-1]["doubts"] == []
    assert "# The set-up failing since PR #106" in Path("out/report.md").read_text()


def test_one_bad_moment_is_no_steady_failure(project, tmp_path):
    setup = f"test -e {tmp_path}/seen || {{ touch {tmp_path}/seen; exit 1; }}"
    assert project.grow(3, breaks_at(9)).bisect("--setup", setup, "--max-runs", 12, code=1)["findings"] == []


@pytest.mark.parametrize(
    ("setup", "code", "said"),
    [
        ("no-such-compiler", 1, "Check --setup"),
        ("rm -r $VIRTUAL_ENV/lib/*/site-packages/pkg-*", 2, "--no-deps"),
        ("echo 'Failed to establish a new connection'; exit 1", 3, "Cannot run --setup"),
    ],
)
def test_what_is_no_builds_fault(project, setup, code, said):
    put({"check.py": "import pkg"})
    options = [*project.grow(2, breaks_at(1)).options(), "--setup", setup, "--python", "3"]
    done = wheelhound("bisect", *options, "--", "python", "check.py", code=code)
    assert said in done.stdout + done.stderr


def test_one_that_patches_the_build_patches_no_other(project):
    project.grow(2, lambda i: returns(1))
    options = ["--repo", project.repo, "--wheel-url", project.template]
    patch = ["--setup", "echo 'print(7)' >> $(python -c 'import pkg; print(pkg.__file__)')"]
    assert project.bisect(*patch, "--max-runs", 4, code=1)["findings"] == []
    assert wheelhound("run", *options, *patch, "main", "--", "python", "-c", "import pkg").stdout == "7\n"
    assert wheelhound("run", *options, "main", "--", "python", "-c", "import pkg").stdout == ""


def test_under_watch_and_on_a_cluster(project, server, cluster, tmp_path):
    address, start = cluster
    start("one")
    check = compiled_into("'build'", os.devnull)
    configure(
        project.grow(1, breaks_at(2)),
        'setup = "python compile.py"\n[suites.s]\ncommand = "python check.py"',
        check,
    )
    assert actions(tick("--cluster", address)) == ["baseline"]
    project.grow(3, breaks_at(2))
    assert actions(tick("--cluster", address)) == ["filed"]
    assert titles() == ["check.py failing since PR #102 on main"]


def test_what_was_made_by_hand_is_made_again_and_the_steps_keep_their_folder(project):
    rule = "op.py: gen.py\n\tpython gen.py > op.py\n"
    put(
        {
            "op/Makefile": rule,
            "op/gen.py": "import pkg; print(f'VALUE = {pkg.value()}')",
            "op/op.py": "VALUE = 1",
        }
    )
    check = "from op.op import VALUE; assert VALUE == 1"
    result = project.grow(4, breaks_at(2)).bisect("--setup", "cd op && make", "--out", "out", check=check)
    assert prs(result) == [[102]]
    assert "\nsh -c 'cd op && make'\n" in Path("out/report.md").read_text()


@pytest.mark.parametrize(("flag", "value"), [("--setup", "echo \udcff"), ("--container", "")])
def test_a_value_that_cannot_be_meant_is_refused(project, flag, value):
    project.grow(2, breaks_at(1))
    assert flag in wheelhound("bisect", *project.options(), flag, value, "--", "true", code=2).stderr
