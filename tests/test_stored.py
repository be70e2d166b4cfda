"""What a release stored opens in every later one."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from world import wheelhound

from wheelhound._core import watching
from wheelhound._core.home import Home
from wheelhound._core.journal import Journal
from wheelhound.wheels.store import STAMP, Store
from wheelhound.wheels.wheel import Wheel

FORMAT_1 = Path(__file__).parent / "data/home-1"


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
        for value in Journal(Home()).latest(stored[name]).values():
            assert model.model_validate(value).model_dump(mode="json", exclude_unset=True) == value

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


def test_a_damaged_journal_says_what_to_do(old_home):
    (old_home / "journal.sqlite").write_bytes(b"junk" * 999)
    assert "move it aside" in wheelhound("runs", code=3).stderr
