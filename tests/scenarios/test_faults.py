"""Kills, a full disk and secrets: the right finding or exit 3, and nothing left behind."""

import os
import random
import re
import subprocess
import time
from pathlib import Path

import pytest
from world import CHECK, CLI, breaks_at, need, prs, wait_for, wheelhound

# WHEELHOUND_KILLS=50 for the full trial.
KILLS = int(os.environ.get("WHEELHOUND_KILLS", "6"))


def strays(home):
    """Processes and files that belong to no command."""
    processes = []
    for environ in Path("/proc").glob("[0-9]*/environ"):
        try:
            processes += [environ] * (f"VIRTUAL_ENV={home}".encode() in environ.read_bytes())
        except OSError:
            continue
    return [*processes, *(home / "cache/work").iterdir(), *home.rglob("*.part")]


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_kill_at_any_moment_loses_nothing(project, server, home, seed):
    rng = random.Random(seed)
    project.grow(20, lambda i: f"# {i}\n" + breaks_at(13)(i))
    check = "import subprocess\nsubprocess.Popen(['sleep', '600'])\n" + CHECK
    Path("check.py").write_text(check)
    command = [*CLI, "bisect", *project.options(), "--", "python", "check.py"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as first:
        wait_for(home.exists)
        said = [first.stderr.readline() for _ in range(rng.choice([0, 0, *range(6)]))]
        time.sleep(rng.uniform(0, 0.1 if said else 0.6))
        first.kill()
        said += first.stderr.readlines()
    result = project.bisect(check=check)
    assert prs(result) == [[113]]
    assert result["stats"]["reused_runs"] >= min(len(said) - 1, 6)  # a run is told of, and then journaled
    wait_for(lambda: not strays(home), 10)


@pytest.mark.parametrize("room", [20_000, 150_000, 400_000, 700_000, 1_000_000, 1_500_000])
def test_a_full_disk_ends_in_the_finding_or_in_exit_3(project, home, room):
    """On a small file system of its own, which is then emptied of ballast."""
    project.grow(
        8, lambda i: {"pkg/__init__.py": breaks_at(5)(i), "pkg/big": random.Random(i).randbytes(150_000)}
    )
    Path("check.py").write_text(CHECK)
    home.mkdir()
    script = f'head -c {20_000_000 - room} /dev/zero >{home}/ballast; "$@"; echo "exit $?"; rm {home}/ballast; "$@"'
    mounted = [
        need("bwrap"),
        "--dev-bind",
        "/",
        "/",
        "--size",
        "20000000",
        "--tmpfs",
        home,
        "sh",
        "-c",
        script,
        "sh",
    ]
    done = subprocess.run(
        [*mounted, *CLI, "bisect", *project.options(), "--", "python", "check.py"],
        capture_output=True,
        text=True,
    )
    first, code, second = re.split(r"exit (\d+)\n", done.stdout)
    assert "Traceback" not in done.stderr
    assert code == "3" or (code == "0" and "since PR #105" in first), done.stderr
    assert "since PR #105" in second


def test_tokens_and_url_passwords_are_stored_and_shown_nowhere(project, server, home, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_SECRETSECRET")
    project.template = project.template.replace("://", "://ada:p4SECRET@")
    project.grow(5, breaks_at(3)).wheel(1).unlink()
    Path("check.py").write_text(
        "import os\nprint(os.environ['HF_TOKEN'], os.environ['DB_PASSWORD'])\n" + CHECK
    )
    options = [*project.options(), "--env", "HF_TOKEN", "--env", "DB_PASSWORD=SECRET&too", "--out", "out"]
    runs = [wheelhound("bisect", *options, "--", "python", "check.py"), wheelhound("runs", "--csv")]
    server.fault = lambda path, count: 500
    runs.append(wheelhound("bisect", *options, "--", "python", "check.py", code=3))
    assert "*** ***" in Path("out/report.md").read_text()
    assert not any("SECRET" in done.stdout + done.stderr for done in runs)
    assert [
        p
        for top in (home, Path("out"))
        for p in top.rglob("*")
        if p.is_file() and b"SECRET" in p.read_bytes()
    ] == []
