"""What a report's code cannot reach or bring in."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from bug_reports import ERROR, GOOD, PRINTS, RAISES
from world import need, wait_for, wheelhound

from wheelhound._core import config
from wheelhound.runners.venvs.venv import Venv
from wheelhound.runners.workspace import Workspace
from wheelhound.workflows.triage import job


def test_the_sandbox_has_a_time_zone_with_a_name(triage):
    named = RAISES.replace(":\n", ":\n    __import__('os').readlink('/etc/localtime')\n")
    assert triage(PRINTS + ERROR, named, GOOD)["verdict"] == "fixed"


def test_nothing_is_installed_on_a_reports_word(triage, project, server):
    project.release("1", "", name="extra")
    text = "With pkg 1.0 this raises a KeyError.\n"
    text += "```\n$ pip install extra\n```\n```\nimport extra, pkg\npkg.value()\n```"
    assert triage(text, RAISES)["verdict"] == "needs_info"
    assert "--package" in wheelhound("triage", "report.md", *server.index[2:], code=2).stderr
    assert not any("extra" in path for path in server.requests)
    Path("wheelhound.toml").write_text('[triage]\nallow = ["extra"]')
    assert triage(text)["verdict"] == "always_failed"


def attempt(triage, code, **options):
    """The outcome of running the code as a report's reproducer."""
    result = triage(
        f"With pkg 1.0 this raises a LookupError.\n```python\nimport os, pkg\n{code}\n```", GOOD, **options
    )
    return result["versions"][0]["outcome"]


def test_the_sandbox_hides_files_tokens_and_the_network(triage, tmp_path, monkeypatch, home):
    (tmp_path / "user/planted").write_text("secret")
    monkeypatch.setenv("GH_TOKEN", "ghp_planted_token")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = (
            f"import glob, socket\nprint(os.path.exists('{tmp_path}/user/planted'),\n"
            f"    os.path.exists('{home}/journal.sqlite'),\n"
            "    any('ghp_' in value for value in os.environ.values()),\n"
            f"    socket.socket().connect_ex({listener.getsockname()}) == 0, len(glob.glob('/proc/[0-9]*')) > 2)"
        )
        assert attempt(triage, code, options=["--env", "GH_TOKEN"])["text"].split() == ["False"] * 5
        assert attempt(triage, code, options=["--no-sandbox"])["text"].split() == [
            "True",
            "True",
            "False",
            "True",
            "True",
        ]


@pytest.mark.parametrize("path", ["pkg.__file__", "os.__file__", "'/planted'"])
def test_the_sandbox_cannot_write_to_the_cache_or_the_system(triage, path):
    assert "Read-only file system" in attempt(triage, f"open({path}, 'a')")["text"]


@pytest.mark.parametrize(
    ("code", "said"),
    [
        (
            "import subprocess, time\n"
            "subprocess.Popen(['sleep', '98765'], start_new_session=True)\ntime.sleep(99)",
            "timed out",
        ),
        ("import time\nblock = b'x' * (600 << 20)\ntime.sleep(99)", "past the sandbox's limits"),
        (
            "import subprocess\nfor p in [subprocess.Popen(['sleep', '98765']) for _ in range(80)]: p.wait()",
            "past the sandbox's limits",
        ),
    ],
)
def test_nothing_outlives_the_sandboxs_limits(triage, code, said):
    timeout = 2 if said == "timed out" else 90
    Path("wheelhound.toml").write_text(f'[triage]\ntimeout = {timeout}\nmemory = "300MB"')
    own = f"98765.{os.getpid()}"  # another worker may be running this test too
    assert said in json.dumps(attempt(triage, code.replace("98765", own)))
    wait_for(lambda: f"sleep {own}".encode() not in subprocess.check_output(["ps", "-eo", "args"]))


def test_without_a_sandbox_it_refuses(triage, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "--no-sandbox" in triage(f"pkg 1.0 raises a KeyError.\n{PRINTS}", RAISES, code=2)


def test_a_token_goes_only_to_its_own_host(github):
    github.add("A report", PRINTS)
    github.interfere = lambda method, path, done: (404, {}) if "/api/v1/" in path else None
    assert json.loads(wheelhound("triage", f"{github.url}/o/r/issues/1", "--dry-run", "--json").stdout)[
        "repro"
    ]
    assert {token for _, _, token in github.log} == {None}


def test_a_wheel_that_is_evicted_before_its_first_import_is_fetched_again(project, server, home, monkeypatch):
    need("bwrap")
    assemble, evicted = Venv.assemble, []

    def after_an_eviction(*arguments):
        if not evicted:
            evicted.extend(path.unlink() for path in (home / "cache/objects").iterdir())
        assemble(*arguments)

    monkeypatch.setattr(Venv, "assemble", after_an_eviction)
    project.release("1.0", RAISES)
    Path("wheelhound.toml").write_text(f'package = "pkg"\nindex-url = "{server.index[-1]}"\n')
    with Workspace(config.load()) as workspace:
        result = job.triage(workspace, job.Source(PRINTS + ERROR))
    assert evicted
    assert result.verdict == "always_failed"
