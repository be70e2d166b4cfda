"""An outcome is reused only when the wheel, the dependencies and the test's files are the same."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from world import CHECK, CLI, alive, breaks_at, prs, returns, wait_for, wheelhound

from wheelhound.workflows.sample import write_wheel


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_resume(project, tmp_path, how):
    project.grow(40, breaks_at(27))
    pids = tmp_path / "pids"
    check = f"import os, time\nopen('{pids}', 'a').write(f'{{os.getpid()}} ')\n"
    check += f"time.sleep(600 * (len(open('{pids}').read().split()) == 6))\n{CHECK}"
    Path("check.py").write_text(check)
    # A shell starts background jobs with SIGINT ignored, and children inherit that unless it is handled.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([*CLI, "bisect", *project.options(), "--", "python", "check.py"]) as first:
        wait_for(lambda: pids.exists() and len(pids.read_text().split()) == 6)
        first.send_signal(how)
    wait_for(lambda: not alive(int(pids.read_text().split()[-1])))
    result = project.bisect(check=check)
    assert (prs(result), result["stats"]["reused_runs"]) == ([[127]], 5)


def test_a_changed_test_or_environment_reuses_nothing(project, monkeypatch):
    project.grow(8, returns)
    Path("helper.py").write_text("SHIFT = 0")
    Path("limit.txt").write_text("3")
    check = "import helper, pkg\nopen('result.txt', 'a').write('.')\n"
    check += "assert pkg.value() < int(open('limit.txt').read()) + helper.SHIFT"

    def again(*options):
        result = project.bisect(*options, check=check)
        return prs(result)[0][0], result["stats"]["reused_runs"] > 0

    assert [again(), again(), again("--fresh")] == [(103, False), (103, True), (103, False)]
    Path("limit.txt").write_text("4")
    assert again() == (104, False)
    Path("helper.py").write_text("SHIFT = 1 ")
    assert [again(), again("--env", "A=1")] == [(105, False)] * 2
    monkeypatch.setenv("FLAGS_use_mkldnn", "1")
    assert again() == (105, False)


def test_a_search_that_found_nothing_is_not_replayed(project):
    check = "import pkg\nassert str(pkg.value()) == open('want.txt').read()"
    project.grow(4, breaks_at(2)).bisect(check=check, code=1)
    Path("want.txt").write_text("1")
    assert prs(project.bisect(check=check)) == [[102]]


def is_reused(result):
    return result["stats"]["reused_runs"] > 0


def test_a_repeated_search_makes_only_its_confirming_runs(project):
    first, second = project.grow(16, breaks_at(9)).bisect(), project.bisect()
    assert second["stats"]["runs"] + second["stats"]["reused_runs"] == first["stats"]["runs"]
    assert second["stats"]["reused_runs"] == first["stats"]["builds"] + 1
    assert second["findings"][0]["confidence"] == first["findings"][0]["confidence"]


def test_what_runs_write_is_no_input_and_what_the_user_adds_is(project):
    project.grow(4, breaks_at(2))
    check = (
        "import uuid\nfor name in (uuid.uuid4().hex, 'old.csv'): open(name, 'w').write(uuid.uuid4().hex)\n"
    )
    Path("old.csv").write_text("from a run by hand")
    project.bisect(check=check + CHECK)
    wheelhound("run", project.wheel(0), "--", "python", "check.py")
    assert is_reused(project.bisect(check=check + CHECK))
    Path("weights.bin").write_text("new")
    project.bisect(check=check + CHECK, good=1)  # another search in between hides nothing
    assert not is_reused(project.bisect(check=check + CHECK))


def test_the_file_that_takes_our_own_output_is_no_input(project):
    project.grow(4, breaks_at(2))
    Path("check.py").write_text(CHECK)
    for _ in range(2):
        with open("said.txt", "a") as said:
            command = [*CLI, "bisect", "--json", *project.options(), "--", "python", "check.py"]
            printed = subprocess.run(
                command, stdout=subprocess.PIPE, stderr=said, text=True, check=True
            ).stdout
    assert '"reused_runs": 0' not in printed


def replace_keeping_size_and_time(path):
    before = path.stat()
    path.write_bytes(b"b" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("name", "content", "change"),
    [
        ("limit.txt", "a", Path.unlink),
        (".env", "a", lambda path: path.write_text("b")),
        ("sub/flag", None, Path.touch),
        ("big.bin", "a" * (2 << 20), replace_keeping_size_and_time),
    ],
    ids=["removed", "hidden", "new and empty", "large"],
)
def test_any_change_to_the_tests_files_reuses_nothing(project, name, content, change):
    Path("sub").mkdir()
    if content:
        Path(name).write_text(content)
    project.grow(4, breaks_at(2)).bisect()
    change(Path(name))
    assert not is_reused(project.bisect())


@pytest.mark.parametrize("cache", ["warm", "cleared"])
@pytest.mark.parametrize("change", ["replaced", "withdrawn"])
def test_a_wheel_that_changed_at_its_url_gives_the_same_answer_on_any_cache(project, server, cache, change):
    project.grow(4, breaks_at(2)).bisect()
    project.wheel(2).unlink()
    if change == "replaced":
        write_wheel(project.wheel(2), {"pkg/__init__.py": returns(1)})
    if cache == "cleared":
        wheelhound("cache", "--clear")
    assert prs(project.bisect()) == {"replaced": [[103]], "withdrawn": [[102, 103]]}[change]


def test_reused_runs_that_a_confirming_run_contradicts_are_dropped(project, tmp_path):
    project.grow(16, returns)
    check = f"import pkg\nassert pkg.value() < int(open('{tmp_path}/service').read())"
    for limit in (5, 11):
        (tmp_path / "service").write_text(str(limit))
        result = project.bisect(check=check)
        assert (prs(result), result["findings"][0]["notes"]) == ([[100 + limit]], [])
