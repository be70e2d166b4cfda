"""What a release stored opens in every later one."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from world import CHECK, DATA, Project, breaks_at, returns, wheelhound

from wheelhound._core import watching
from wheelhound._core.home import Home
from wheelhound._core.journal import Journal
from wheelhound.builds.store import STAMP, Store
from wheelhound.builds.wheel import Wheel
from wheelhound.runners.files.run_times import RunTimes

FORMAT_1 = DATA / "home-1"


@pytest.fixture
def old_home(home):
    shutil.copytree(FORMAT_1, home)
    for path in (home / "cache/objects").iterdir():  # git keeps no times
        os.utime(path, (STAMP, STAMP))
    return home


def test_a_home_of_format_1_opens_whole(old_home):
    listed = json.loads(wheelhound("runs", "--json").stdout)["runs"]
    assert [run["command"] for run in listed] == ["triage", "compare", "watch", "bisect"]
    reports = [wheelhound("report", run["id"]).stdout for run in listed]
    for report, fact in zip(
        reports, ["More is needed", "New failures: 1", "since PR #102", "since PR #102"], strict=True
    ):
        assert fact in report
    assert wheelhound("runs", "--csv").stdout.count("AssertionError: got 2") > 4

    kinds = {"filing": watching.Filing, "suite": watching.SuiteState, "tick": watching.TickLog}
    with closing(sqlite3.connect(old_home / "journal.sqlite")) as database:
        stored = {kind.split()[0]: kind for (kind,) in database.execute("SELECT kind FROM state")}
    for name, model in kinds.items():
        journal = Journal(Home())
        for key, record in journal.records(stored[name], model).items():
            assert record.model_dump(mode="json", exclude_unset=True) == journal.get(stored[name], key)

    store = Store(Home())
    wheels = [store.load(path.stem, Wheel) for path in (old_home / "cache/layers").iterdir()]
    assert [(wheel.name, store.complete(wheel)) for wheel in wheels] == [("pkg", True)] * 3


@pytest.mark.parametrize("part", ["journal", "cache"])
def test_a_home_from_a_newer_release_is_refused_untouched(old_home, part):
    if part == "cache":
        (old_home / "cache/format-2").touch()
    else:
        with closing(sqlite3.connect(old_home / "journal.sqlite")) as database:
            database.execute("PRAGMA user_version = 2")

    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in old_home.rglob("*")}

    before = snapshot()
    assert "newer Wheelhound" in wheelhound("runs", code=2).stderr
    assert "newer Wheelhound" in wheelhound("cache", "--clear", code=2).stderr
    assert snapshot() == before


def resume_watch(name, home):
    """Take over from a release, whose ticks saw 2 commits and then 5, of which PR 103 breaks the check.

    The configuration reaches its folders through /proc/self/cwd, so that they are the same wherever this runs.
    """
    shutil.copytree(DATA / "watch-1" / name, Path(), dirs_exist_ok=True)
    home.mkdir()
    shutil.move("journal.sqlite", home)
    Path("check.py").write_text(CHECK)
    return Project(Path("project").absolute()).grow(6, breaks_at(3))


def tick():
    return [event["action"] for event in json.loads(wheelhound("watch", "--json").stdout)["events"]]


def issues():
    return {path.stem: path.read_text() for path in sorted(Path("issues").glob("*.md"))}


@pytest.mark.parametrize("name", ["open-issue", "masked-kind"])
def test_an_open_issue_is_not_filed_twice_and_is_closed_by_its_fix(home, monkeypatch, name):
    """`masked-kind` was made with the password `regression`."""
    if name == "masked-kind":
        monkeypatch.setenv("DB_PASSWORD", "regression")
    project = resume_watch(name, home)
    assert "filed" not in tick()
    assert "Nothing new" in wheelhound("report", 1, "--post").stdout
    project.commit(returns(1))
    assert tick() == ["commented", "closed"]
    assert list(issues()) == ["1.comment-1", "1"]
    assert "Fixed by #106" in issues()["1.comment-1"]


def test_a_watch_with_histories_goes_on(home):
    """This one has symptoms, and a history for each test. PR 106 fails in another way."""
    project = resume_watch("with-history", home)
    assert (tick(), tick()) == (["updated"], [])  # once, to today's layout
    project.commit("def value(): raise KeyError")
    assert sorted(tick()) == ["closed", "commented", "filed"]


def test_a_break_behind_an_issue_of_the_release_is_found(home):
    project = resume_watch("open-issue", home)
    project.commit(returns(1))
    project.commit("def value(): raise KeyError")
    tick()
    assert "Fixed by #106" in issues()["1.comment-1"]
    assert "failing since PR #107" in issues()["2"]


def test_a_failure_that_was_missed_under_a_masked_name_is_filed(home):
    """It was made with the password `password`, and the test `reset_password`."""
    resume_watch("masked-test", home)
    assert (tick(), tick()) == (["filed"], [])
    assert "since PR #103" in issues()["1"]


def test_a_cached_wheel_with_masked_paths_is_read_again(project, server, home):
    project.commit({"pkg/__init__.py": "", "pkg/postgres.py": ""})
    command = [
        "run",
        project.template.format(commit=project.commits[0]),
        "--",
        "python",
        "-c",
        "import pkg.postgres",
    ]
    wheelhound(*command)
    for layer in (home / "cache/layers").iterdir():
        layer.write_text(layer.read_text().replace("postgres", "***").replace(',"verbatim":true', ""))
    wheelhound(*command)


def test_run_times_of_format_1(home):
    """One run has ended, and one was killed."""
    shutil.copytree(DATA / "run-times-1", home / "run-times")
    (killed,) = (home / "run-times").glob("3*")
    os.utime(killed, ns=(4 * 10**9, 4 * 10**9))
    spans = RunTimes(Home()).read()
    builds = [[span.build for span in spans.at(int(second * 10**9))] for second in (1.5, 2.5, 3.5, 4.5)]
    assert builds == [["aa"], [], ["bb"], []]
