"""A command leaves no process behind."""

import os
import subprocess
import sys

import pytest
from world import alive, wait_for

from wheelhound._core import process

# It leaves its parent, its session and its variables, and has a child of its own.
DAEMON = "(setsid env -i sh -c 'sleep 600 & echo $! >pid; wait' >/dev/null 2>&1 &)"
DAEMON += "; until [ -s pid ]; do sleep 0.01; done"


def run(tmp_path, script, **options):
    return process.run(
        ["sh", "-c", script], cwd=tmp_path, env=os.environ, timeout=60, scratch=tmp_path, **options
    )


def test_a_daemon_ends_with_the_command(tmp_path):
    assert run(tmp_path, f"{DAEMON}; exit 7").code == 7
    assert not alive(int((tmp_path / "pid").read_text()))


def test_a_daemon_ends_when_we_are_killed(tmp_path):
    code = "import os, pathlib, sys\nfrom wheelhound._core.process import run\nhere = pathlib.Path()\n"
    code += "run(['sh', '-c', sys.argv[1]], cwd=here, env=os.environ, timeout=600, scratch=here)"
    with subprocess.Popen(
        [sys.executable, "-c", code, f"{DAEMON}; touch up; sleep 600"], cwd=tmp_path
    ) as owner:
        wait_for((tmp_path / "up").exists)
        owner.kill()
    wait_for(lambda: not alive(int((tmp_path / "pid").read_text())))


@pytest.mark.parametrize(
    ("script", "code"), [("kill -SEGV $$", -11), ("kill -PIPE $$", -13), ("kill 0", -15)]
)
def test_a_signal_is_reported_as_it_came(tmp_path, script, code):
    assert run(tmp_path, script).code == code


def test_a_timeout_kills_what_ignores_a_polite_signal(tmp_path):
    said = tmp_path / "pid"
    command = ["sh", "-c", "trap '' TERM; sleep 600 & echo $! >part; mv part pid; wait"]
    ticks = iter(range(10**9))
    # The clock starts when the child is there.
    ended = process.run(
        command,
        cwd=tmp_path,
        env=os.environ,
        timeout=0.1,
        scratch=tmp_path,
        heartbeat=lambda: said.exists() or 2 + next(ticks),
    )
    assert ended.timed_out
    assert not alive(int(said.read_text()))


def test_long_output_keeps_its_start_and_end(tmp_path):
    command = ["sh", "-c", "echo start; head -c 50000000 /dev/zero; echo end"]
    ended = process.run(command, cwd=tmp_path, env=os.environ, timeout=60, scratch=tmp_path)
    assert (ended.stdout[:5], ended.stdout[-4:]) == ("start", "end\n")
    assert "bytes left out" in ended.stdout
    assert sum(path.stat().st_size for path in tmp_path.glob("stdout*")) < 4 * process.KEPT_BYTES
