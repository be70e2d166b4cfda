"""The file store: damage, eviction and sharing."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from world import (
    CHECK,
    CLI,
    MB,
    breaks_at,
    heavy,
    prs,
    returns,
    wait_for,
    wheelhound,
)


def test_a_damaged_cache_file_is_fetched_again(project, home):
    project.grow(4, breaks_at(2)).bisect()
    for path in (home / "cache/objects").iterdir():
        if path.read_bytes() == returns(1).encode():
            status = path.stat()
            path.write_text(returns(2))
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        elif path.suffix == ".pyc":
            path.write_bytes(b"junk")
    next((home / "cache/layers").iterdir()).write_text("{")
    assert prs(project.bisect("--fresh")) == [[102]]


def test_a_cache_file_that_vanishes_in_mid_search_is_fetched_again(project, home):
    entry_points = {"pkg-0.0.0.dist-info/entry_points.txt": "[console_scripts]\nvanishing = pkg:value\n"}
    project.grow(6, lambda i: entry_points | {"pkg/__init__.py": breaks_at(4)(i)})
    check = (
        f"import os, pathlib\nos.system('echo >> runs.log')\nif os.path.getsize('runs.log') == 4:\n"
        f"    for path in pathlib.Path('{home}/cache/objects').iterdir():\n        path.unlink()\n"
    )
    assert prs(project.bisect(check=check + CHECK)) == [[104]]


@pytest.mark.parametrize("shrink", [["--clear"], ["--max-size", "1GB"]])
def test_shrinking_the_cache_refuses_a_missing_configuration(shrink):
    assert "absent.toml" in wheelhound("cache", *shrink, "--config", "absent.toml", code=2).stderr


def test_a_second_bisection_downloads_nothing_that_it_has(project, server):
    project.grow(9, heavy(4))
    assert project.bisect()["stats"]["bytes_downloaded"] > 6 * MB
    second = project.bisect(check="# another test\n" + CHECK, good=3, bad=4)
    assert (prs(second), second["stats"]["bytes_downloaded"]) == ([[104]], 0)


def test_eviction_takes_the_least_recently_used_and_spares_what_is_in_use(project, server, tmp_path):
    project.grow(3, heavy(9))

    def command(number, script=""):
        return ["run", project.template.format(commit=project.commits[number]), "--", "python", "-c", script]

    def size(*options):
        return round(json.loads(wheelhound("cache", "--json", *options).stdout)["bytes"] / MB)

    for number in (0, 1, 2, 0):
        wheelhound(*command(number))
    assert (size(), size("--max-size", "5.6MiB")) == (6, 5)
    server.sent = 0
    wheelhound(*command(0))
    wheelhound(*command(2))
    assert server.sent < 100
    with subprocess.Popen(
        [*CLI, *command(2, "open('started', 'w'); input()")], stdin=subprocess.PIPE
    ) as busy:
        wait_for(Path("started").exists)
        assert size("--clear") == 4
        busy.communicate(b"\n")
    assert size("--clear") == 0


def test_four_processes_share_a_home_with_a_small_cache(project, server, home):
    project.grow(12, heavy(7))
    Path("check.py").write_text(CHECK)
    Path("wheelhound.toml").write_text('cache-size = "5MB"')
    command = [*CLI, "bisect", "--json", *project.options(), "--", "python", "check.py"]
    processes = [subprocess.Popen([*command, str(i)], stdout=subprocess.PIPE) for i in range(4)]
    assert [prs(json.loads(process.communicate()[0])) for process in processes] == [[[107]]] * 4
    assert list((home / "cache/work").iterdir()) == []
