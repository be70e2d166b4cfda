"""`watch`, tick by tick."""

import itertools
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from ticks import PYTEST_SUITE, SUITE, actions, configure, filed, tick
from typer.testing import CliRunner
from world import CLI, breaks_at, prs, returns, wait_for, wheelhound

from wheelhound.cli import app
from wheelhound.runners import workspace


@pytest.mark.parametrize("scope", ["all", "write:issue"])
def test_a_week_on_gitea(project, server, gitea, monkeypatch, scope):
    monkeypatch.setenv("GITEA_TOKEN", gitea.tokens[scope])

    def source(*broken):
        return f"BROKEN = {broken}\n"

    project.release("1", returns(1), name="dep")
    project.commit(source(), requires="dep")
    Path("test_ops.py").write_text(
        "import dep, pkg, pytest\n@pytest.mark.parametrize('op', 'abcdef')\n"
        "def test_op(op): assert op not in pkg.BROKEN\n"
        "def test_dep(): assert dep.value() == 1\ndef test_old(): assert 0\n"
    )
    gitea.api("POST", "/labels", name="bug", color="#ff0000")
    configure(
        project,
        f'index-url = "{server.url}/index"\n[environments.cuda11]\nenv = {{ N = 11 }}\n'
        f"[environments.cuda12]\nenv = {{ N = 12 }}\n"
        f'[suites.ops]\ncommand = "pytest -q -p no:cacheprovider"{gitea.settings}labels = ["bug"]',
    )
    assert (actions(tick()), gitea.issues()) == (["baseline"] * 2, [])

    for broken in ("", "ab", "ab", "abcde", "abcde"):
        project.commit(source(*broken), requires="dep")
    assert prs(tick()) == [[102], [104]]
    assert wheelhound("watch").stdout == ""

    project.release("2", returns(2), name="dep")
    drift = tick()
    assert (drift["findings"], actions(drift)) == ([], ["filed"])

    project.commit(source(*"abcde"), requires="dep")
    project.commit(source(*"cde"), 'Revert "Change 2 (#102)" (#107)', requires="dep")
    assert actions(tick()) == ["commented", "closed"]

    first, second, third = gitea.issues()
    assert [issue["state"] for issue in (first, second, third)] == ["closed", "open", "open"]
    assert "PR #102" in first["title"]
    assert second["labels"][0]["name"] == "bug"
    assert "Environments: cuda11, cuda12" in second["body"]
    assert all(f"`test_ops.py::test_op[{op}]`" in second["body"] for op in "cde")
    assert "dep 1 → 2" in third["body"]
    assert third["body"].count("test_dep` |") == 2
    (comment,) = gitea.comments(1)
    assert "Fixed by #107" in comment


@pytest.mark.parametrize("how", ["kill before", "kill after", "cut"])
def test_each_step_of_posting_happens_exactly_once(broken, github, home, tmp_path, how):
    project = broken(SUITE + github.settings)
    for title in "abc":
        github.add(title)
    github.add("a PR", pull_request=dict.fromkeys(("diff_url", "html_url", "patch_url", "url")))
    # While the tracker is down, the report and then its closing wait.
    github.interfere = lambda *request: (503, {})
    assert prs(tick(code=3)) == [[103]]
    project.commit(returns(1))
    tick(code=3)
    shutil.copytree(home, tmp_path / "waiting")

    for step in range(1, 20):
        shutil.rmtree(home)
        shutil.copytree(tmp_path / "waiting", home)
        del github.issues[4:], github.comments[:], github.log[:]
        process = subprocess.Popen([*CLI, "watch"], stdout=subprocess.DEVNULL)

        def interfere(method, path, done, step=step, process=process):
            if len(github.log) != step or done == (how == "kill before"):
                return None
            if how != "cut":
                process.kill()
            return "cut"

        github.interfere = interfere
        if process.wait() == 0:
            break
        github.interfere = lambda *request: None
        tick()
        assert [issue["state"] for issue in github.issues[4:]] == ["closed"], step
        assert ["Fixed by #105" in comment["body"] for comment in github.comments] == [True], step
    assert step == 7


def test_github_gets_people_labels_and_waits_out_a_rate_limit(broken, github):
    project = broken(SUITE + github.settings)
    project.commit(returns(2))
    limits = [
        (429, {"retry-after": "1"}),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": int(time.time())}),
    ]
    github.interfere = lambda method, path, done: limits.pop() if limits and method == "POST" else None
    tick()
    (issue,) = github.issues
    assert (limits, issue["labels"]) == ([], ["bug"])
    assert "@the-author @the-approver @ada could you" in issue["body"]
    issue["labels"].append("wheelhound:wrong")
    assert actions(tick()) == ["commented", "closed"]


def test_later_tests_update_the_issue_and_codeowners_are_mentioned(project):
    owners = {".github/CODEOWNERS": "* @everyone\n/pkg/ @org/kernels ada@example.com\ndocs/* @writer\n"}
    project.commit(returns(1), tree=owners)
    configure(project, SUITE + '[suites.slow]\ncommand = "python check.py slow"\n')
    tick()
    project.grow(3, breaks_at(2))
    assert [actions(tick("--suite", name)) for name in ("check", "slow", "slow")] == [
        ["filed"],
        ["updated"],
        [],
    ]
    (text,) = filed().values()
    assert "`python check.py slow`" in text
    assert "@ada @org/kernels could you" in text


def test_a_range_mentions_nobody_and_a_wheel_not_yet_built_is_waited_for(broken):
    project = broken()
    project.wheel(2).unlink()
    project.commit(returns(2), wheel=False)
    assert prs(tick()) == [[102, 103]]
    assert not re.search(r"@\w", filed()["1"])  # a processor's name may hold "@ 2.00GHz"


def test_a_dry_run_posts_and_remembers_nothing(broken):
    broken()
    assert "**Culprit**: #103" in wheelhound("watch", "--dry-run").stdout
    assert filed() == {}
    assert actions(tick()) == ["filed"]


def test_a_failure_that_returns_reopens_its_issue(broken):
    project = broken()
    tick()
    project.commit(returns(1))
    tick()
    project.commit(returns(2))
    assert actions(tick()) == ["updated", "commented", "reopened"]
    assert "title: check.py failing since PR #106" in filed()["1"]
    assert "earlier about #103" in filed()["1"]
    assert list(filed()) == ["1.comment-1", "1.comment-2", "1"]
    assert "#106" in filed()["1.comment-2"]
    assert "@ada" in filed()["1.comment-2"]


def test_an_issue_that_a_person_closed_stays_closed(broken):
    project = broken()
    tick()
    Path("wheelhound-issues/1.md").write_text(filed()["1"].replace("state: open", "state: closed"))
    before = filed()
    project.commit(returns(1))
    assert (actions(tick()), actions(tick()), filed()) == ([], [], before)


def test_marking_a_finding_wrong_and_muting_a_test(broken):
    broken()
    wheelhound("mark", "--mute", "*check.py")
    assert actions(tick()) == []
    wheelhound("mark", "--unmute", "*check.py")
    assert actions(tick()) == ["filed"]
    assert "It filed: 1" in wheelhound("mark", "--wrong", 9, code=2).stderr
    wheelhound("mark", "--wrong", 1)
    assert actions(tick()) == ["commented", "closed"]
    assert "Nothing new" in wheelhound("report", "--post").stdout


def test_a_flaky_test_is_tracked_and_not_filed(project):
    check = "import os, pkg\nopen('runs.log', 'a').write('.')\nassert os.path.getsize('runs.log') % 2\n"
    configure(project.grow(1, returns), check=check)
    tick()
    for _ in range(3):
        project.grow(2, returns)
        assert actions(tick()) == []
    assert "Flaky tests (1)" in Path("wheelhound-site/index.html").read_text()


def test_a_force_push(project):
    configure(project.grow(4, breaks_at(9)))
    tick()
    project.commit(returns(1) + "# rewritten", parents=project.commits[1:2])
    project.commit(returns(2))
    assert prs(tick()) == [[105]]
    project.commit(returns(1), parents=project.commits[4:5])
    assert actions(tick()) == ["commented", "closed"]


def test_a_tick_that_runs_out_of_time_is_continued(broken, monkeypatch):
    broken(SUITE + "[watch]\nbudget = 2.5")
    # A second passes whenever the budget is looked at, so each tick has room for two runs.
    monkeypatch.setattr(workspace, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    results = [json.loads(CliRunner().invoke(app, ["watch", "--json"]).stdout) for _ in range(6)]
    assert "time budget" in results[0]["incomplete"]
    assert [found for result in results for found in prs(result)] == [[103]]
    assert (results[-1]["incomplete"], list(filed())) == (None, ["1"])


def test_overlapping_ticks_do_not_collide(project):
    configure(
        project.grow(1, returns),
        check="import os, time\nopen('in.log', 'w')\nwhile not os.path.exists('go.log'): time.sleep(0.05)",
    )
    with subprocess.Popen([*CLI, "watch"]) as first:
        wait_for(Path("in.log").exists)
        second = tick()
        Path("go.log").touch()
    assert (second["skipped"], first.returncode) == (True, 0)


def test_report_post_files_a_manual_bisection_once_and_csv_is_inert(project):
    project.grow(4, breaks_at(2))
    Path("=sum.sh").write_text("#!/bin/sh\npython check.py")
    Path("=sum.sh").chmod(0o755)
    project.bisect("--env", "PATH=.:/usr/bin:/bin", "--", "=sum.sh")
    assert "Filed" in wheelhound("report", 1, "--post").stdout
    assert "Nothing new" in wheelhound("report", 1, "--post").stdout
    rows = wheelhound("runs", "--csv").stdout.splitlines()
    assert rows[0] == "time,environment,suite,build,commit,test,status,seconds,error,message"
    assert ",'=sum.sh,fail," in rows[1]


def test_schedule_keeps_other_lines_and_its_line_runs_in_a_bare_environment(project, tmp_path, monkeypatch):
    table = tmp_path / "table"
    table.write_bytes(b"# mine \xff\n0 0 * * * backup\n")
    (tmp_path / "crontab").write_text(
        f'#!/bin/sh\nif [ "$1" = -l ]; then cat {table}; else cat > {table}; fi\n'
    )
    (tmp_path / "crontab").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    Path("it's 100% 中文").mkdir()
    monkeypatch.chdir("it's 100% 中文")
    configure(project.grow(1, breaks_at(9)))
    wheelhound("schedule", "--install")
    line = wheelhound("schedule", "--install", "--when", "@daily").stdout
    assert table.read_bytes() == b"# mine \xff\n0 0 * * * backup\n" + line.encode()
    command = ["/bin/sh", "-c", line.removeprefix("@daily").replace("\\%", "%")]
    said = [subprocess.run(command, env={}, cwd="/", capture_output=True, text=True) for _ in range(2)]
    assert [(done.stdout[:8], done.stderr) for done in said] == [("Baseline", ""), ("", "")]
    wheelhound("schedule", "--remove")
    assert table.read_bytes() == b"# mine \xff\n0 0 * * * backup\n"


def test_schedule_carries_the_index_settings_and_says_which_it_cannot(project, monkeypatch):
    configure(project.grow(1, returns))
    carried = {"PIP_CONFIG_FILE": "pip.conf", "UV_CONFIG_FILE": "uv.toml", "PIP_CERT": "ca.pem"}
    for name, value in (carried | {"PIP_INDEX_URL": "http://me:hunter2222@127.0.0.1:1/simple"}).items():
        monkeypatch.setenv(name, value)
    done = wheelhound("schedule")
    assert all(f"{name}={Path(file).absolute()}" in done.stdout for name, file in carried.items())
    assert "leaves out PIP_INDEX_URL" in done.stderr
    assert "hunter" not in done.stdout + done.stderr


def test_a_test_that_needs_an_earlier_one_is_judged_in_the_whole_suite(project):
    Path("test_a.py").write_text(
        "import pkg\nS = {}\ndef test_export(): S['m'] = pkg.value()\ndef test_predict(): assert S['m'] == 1"
    )
    configure(project.grow(1, breaks_at(2)), PYTEST_SUITE)
    tick()
    project.grow(2, breaks_at(2))
    assert (prs(tick()), list(filed())) == ([[102]], ["1"])
    wheelhound("compare", "--base", "main~1", "--head", "main", code=1)
    assert (
        "No suite has a test"
        in wheelhound("compare", "--base", "main", "--head", "main", "--test", "x", code=2).stderr
    )


@pytest.mark.parametrize("away", ["pytest.exit('no device', 125)", "pytest.importorskip('gone')"])
def test_a_tick_on_which_tests_cannot_run_closes_nothing(project, away):
    test = "import pkg, pytest\n{}\ndef test_it(): assert pkg.value() == 1"
    Path("test_a.py").write_text(test.format(""))
    configure(project.grow(1, breaks_at(1)), PYTEST_SUITE)
    tick()
    project.grow(1, breaks_at(1))
    assert actions(tick()) == ["filed"]
    Path("test_a.py").write_text(test.format(away))
    tick()
    assert "state: open" in filed()["1"]
    assert "1.comment-1" not in filed()
