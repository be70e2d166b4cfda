"""A damaged journal gets a clear message."""

import sqlite3
from contextlib import closing

import pytest
from world import breaks_at, wheelhound


def junk(path):
    path.write_bytes(b"junk" * 999)


def zeroed(path):
    path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\0"))


def garbled(path):
    with closing(sqlite3.connect(path)) as database, database:
        for table, column in (("runs", "run"), ("results", "result"), ("state", "value")):
            database.execute(f"UPDATE {table} SET {column} = substr({column}, 1, 9)")


@pytest.mark.parametrize("damage", [junk, zeroed, garbled])
def test_every_command_says_what_to_do(project, home, damage):
    project.grow(2, breaks_at(1)).bisect()
    damage(home / "journal.sqlite")
    for command in (["runs"], ["runs", "--csv"], ["report"]):
        assert "move it aside" in wheelhound(*command, code=3).stderr
    assert "move it aside" in project.bisect(code=3)
