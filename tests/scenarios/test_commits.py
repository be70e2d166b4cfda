"""Bisecting commit wheels: REFs, gaps, and the store's faults."""

import json
import os
import pty
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from world import CHECK, CLI, WHEEL, Project, bisect, breaks_at, prs, returns, wait_for, wheelhound

from wheelhound import api


@pytest.fixture(scope="module", params=["squash", "merge"])
def long_history(request, tmp_path_factory):
    """129 commits on the first-parent line. The package knows its place in it."""
    project = Project(tmp_path_factory.mktemp(request.param))
    line = [project.commit("PLACE = 0\n")]
    for place in range(1, 129):
        source = f"PLACE = {place}\n"
        if request.param == "merge":
            side = project.commit(source, "work in progress", line[-1:], "topic", wheel=False)
            line.append(
                project.commit(source, f"Merge pull request #{place} from ada/topic", [line[-1], side])
            )
        else:
            line.append(project.commit(source, f"Change (#{place})"))
    return project


@pytest.mark.parametrize("culprit", [1, 64, 128])
def test_names_the_pr_within_eleven_builds(long_history, culprit):
    result = long_history.bisect(check=f"import pkg\nassert pkg.PLACE < {culprit}\n")
    assert prs(result) == [[culprit]]
    assert result["stats"]["builds"] <= 11
    assert result["schema"] == 1
    assert result["findings"][0]["confidence"] >= 0.99


def test_tags_branches_dates_and_an_untouched_checkout(project):
    project.grow(9, breaks_at(5))
    project.git("tag", "-a", "v1.0", "-m", "annotated", project.commits[1])
    project.git("reset", "-q", "--hard")
    (project.repo / "pkg/__init__.py").write_text("unsaved work")

    def snapshot():
        return {path: path.read_bytes() for path in project.repo.rglob("*") if path.is_file()}

    before = snapshot()
    for good, bad in [("v1.0", "main"), ("1.0", project.commits[7][:8]), ("2023-11-17", "2023-11-21")]:
        assert prs(project.bisect(good=good, bad=bad)) == [[105]]
    assert snapshot() == before


def test_good_on_a_release_branch_starts_from_the_merge_base(project):
    project.grow(8, breaks_at(3))
    project.commit(returns(1), "backport", [project.commits[2]], "release/1", wheel=False)
    result = project.bisect(good="release/1", bad="main")
    assert prs(result) == [[103]]
    assert result["good"]["commit"] == project.commits[2]


def test_a_bad_merge_base_blames_nobody(project):
    project.grow(8, breaks_at(1))
    project.commit(returns(1), "mended on the branch", [project.commits[2]], "release/1")
    result = project.bisect(good="release/1", bad="main", code=1)
    assert (result["findings"], result["set_aside"][0]["reason"]) == ([], "fails")


def test_a_remote_repository(project):
    project.grow(6, breaks_at(4)).git("config", "uploadpack.allowFilter", "true")
    options = ["--repo", project.repo.as_uri(), "--wheel-url", project.template]
    assert prs(bisect(*options, "--good", project.commits[0], "--bad", "main")) == [[104]]


@pytest.mark.parametrize("status", [403, 404])
def test_a_gap_before_the_culprit_lists_every_suspect(project, server, status):
    project.grow(12, breaks_at(6))
    server.fault = lambda path, count: status if any(c in path for c in project.commits[4:6]) else None
    result = project.bisect("--out", "out")
    assert prs(result) == [[104, 105, 106]]
    assert result["findings"][0]["mention"] == []
    assert "Culprit" not in Path("out/report.md").read_text()


def test_gaps_elsewhere_and_at_the_ends_are_stepped_over(project):
    project.grow(16, breaks_at(12))
    for number in (0, 7, 8, 9, 15):
        project.wheel(number).unlink()
    assert prs(project.bisect()) == [[112]]


def test_no_wheels_at_all_is_a_usage_error(project):
    project.grow(3, breaks_at(1), wheel=False)
    assert "--wheel-url" in project.bisect(code=2)


@pytest.mark.parametrize("fault", [503, "cut", "corrupt", "stall"])
def test_a_failing_store_is_exit_3_and_never_a_verdict(project, server, home, monkeypatch, fault):
    if fault == "stall":
        monkeypatch.setenv("UV_HTTP_TIMEOUT", "1")
    project.grow(3, lambda i: breaks_at(1)(i) + f"# {i}")
    sound = project.wheel(1).read_bytes()
    if fault == "corrupt":
        project.wheel(1).write_bytes(sound[:50] + bytes(20) + sound[70:])
    else:
        server.fault = lambda path, count: fault if project.commits[1] in path else None
    assert "run the same command again" in project.bisect(code=3)
    runs = sqlite3.connect(home / "journal.sqlite").execute("SELECT run FROM runs").fetchall()
    assert project.commits[1] not in str(runs)
    server.fault = lambda path, count: None
    monkeypatch.delenv("UV_HTTP_TIMEOUT", raising=False)
    project.wheel(1).write_bytes(sound)
    assert prs(project.bisect()) == [[101]]


@pytest.mark.parametrize("fault", [500, "cut"])
def test_a_passing_fault_is_retried(project, server, fault):
    project.grow(3, breaks_at(2))
    server.fault = lambda path, count: fault if count == 2 else None
    assert prs(project.bisect()) == [[102]]


@pytest.mark.parametrize("served", [True, False])
def test_a_template_may_name_a_listing(project, server, served):
    project.grow(5, breaks_at(3))
    for number, commit in enumerate(project.commits):
        folder = project.store / commit[:7]
        folder.mkdir()
        project.wheel(number).rename(folder / f"pkg-1.0.dev2025010{number}+x-py3-none-any.whl")
        (folder / "pkg-2.0-cp27-cp27m-win32.whl").touch()
    project.template = f"{server.url if served else project.root}/store/{{short}}/"
    assert prs(project.bisect()) == [[103]]


def test_a_wheel_of_another_commit_is_a_gap(project):
    project.grow(7, breaks_at(4))
    shutil.copy(project.wheel(6), project.wheel(3))
    result = project.bisect()
    assert prs(result) == [[103, 104]]
    assert f"records commit {project.commits[6]}" in result["gaps"][project.commits[3][:10]]


@pytest.mark.parametrize(
    ("culprit", "ends", "reason"), [(9, (0, 3), "passes"), (0, (0, 3), "fails"), (2, (3, 0), "reversed")]
)
def test_ends_that_do_not_differ_blame_nobody(project, culprit, ends, reason):
    project.grow(4, breaks_at(culprit))
    result = project.bisect("--out", "out", good=ends[0], bad=ends[1], code=1)
    assert (result["findings"], result["set_aside"][0]["reason"]) == ([], reason)
    assert ("AssertionError: got 2" in Path("out/report.md").read_text()) == (reason != "passes")


def test_the_reports_commands_work_when_pasted(project, monkeypatch, tmp_path):
    project.grow(4, breaks_at(2))
    project.bisect("--out", "out", "--env", "NOTE=it's $(odd)")
    blocks = [block.partition("```")[0] for block in Path("out/report.md").read_text().split("```bash\n")[1:]]
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/wheelhound").symlink_to(Path(sys.executable).with_name("wheelhound"))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin", prepend=":")
    for block in blocks:
        done = subprocess.run(["bash", "-c", block], capture_output=True, text=True, cwd="/")
        assert done.stderr.count("AssertionError: got 2") == 1, done.stderr
    assert len(blocks) == 2


def test_report_runs_and_init(project):
    project.grow(4, breaks_at(2))
    Path("check.py").write_text(CHECK)
    wheelhound("init", *project.options(None, None), "--", "python", "check.py")
    assert "exists already" in wheelhound("init", code=2).stderr
    said = wheelhound("bisect", "--good", project.commits[0])
    assert "since PR #102" in said.stdout
    assert "\x1b" not in said.stderr
    assert "since PR #102" in wheelhound("runs").stdout
    assert "受到 pr_102 合入影响" in wheelhound("report", "1", "--lang", "zh").stdout
    assert prs(json.loads(wheelhound("report", "--json").stdout)) == [[102]]
    assert "wheelhound runs" in wheelhound("report", "7", code=2).stderr


def test_python_api(project):
    project.grow(4, breaks_at(2))
    Path("check.py").write_text(CHECK)
    source = {"repo": project.repo, "wheel_url": project.template}
    result = api.bisect(["python", "check.py"], good=project.commits[0], bad="main", out="out", **source)
    assert result.findings[0].suspects[0].pr == 102
    assert result.findings[0].after.wheel.endswith(WHEEL)
    assert Path("out/report.html").exists()
    with pytest.raises(api.UsageError, match="wheel-url"):
        api.bisect(["python"], wheel_ur="x")


def test_demo():
    done = wheelhound("demo")
    assert "sample" in done.stderr
    assert "PR #141" in done.stdout
    assert "Reverting 1 hunk in tinynet/activations.py" in done.stdout
    assert len(list(Path("wheelhound-demo/logs").iterdir())) > 8


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--good", "nowhere"], "Check the spelling"),
        (["--good", "main"], "two different"),
        (["--good", "2023-13-45"], "not a valid date"),
        (["--wheel-url", "/x/{sha}.whl"], "may use only {commit}"),
        (["--repo", "/nowhere"], "Correct --repo"),
        (["--python", "3.99"], "change --python"),
        (["--match", "("], "not a regular expression"),
        (["--env", "NO_SUCH_NAME"], "KEY=VALUE"),
        (["--preset", "padle"], "paddle-cuda118"),
        (["--with", "no-such-package"], "Check --with"),
        (["--requirements", "none.txt"], "Check the path"),
        (["--package", "other"], "Correct --package"),
        (["--lang", "fr"], "'en' or 'zh'"),
        (["--", "no-such-program"], "was not found"),
    ],
)
def test_bad_input_names_the_remedy(project, options, remedy):
    assert remedy in project.grow(2, breaks_at(1)).bisect(*options, code=2)


def test_a_bug_of_ours_is_not_read_as_a_verdict():
    broken = "import wheelhound._core.config as c, wheelhound.cli; del c.load; wheelhound.cli.main()"
    done = subprocess.run([sys.executable, "-c", broken, "bisect"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.endswith("that is a bug. Please report it.\n")) == (3, True)


def test_a_wrong_size_names_its_own_flag():
    assert "--max-size" in wheelhound("cache", "--max-size", "lots", code=2).stderr


def test_a_terminal_gets_bars_and_an_estimate(project, server, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    project.grow(9, lambda i: {"pkg/__init__.py": breaks_at(5)(i), "pkg/big": os.urandom(1 << 20)})
    shown = bytearray()

    def hold_until_the_bar_is_drawn(path, count):
        if count == 3 and project.commits[-1] in path:  # by now the first download has begun
            wait_for(lambda: re.search(rb"fetching \w+ .*MB", bytes(shown)))

    server.fault = hold_until_the_bar_is_drawn
    Path("check.py").write_text(CHECK)
    ours, theirs = pty.openpty()
    command = [*CLI, "bisect", "--json", *project.options(), "--", "python", "check.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):  # the terminal's end of file
            while chunk := os.read(ours, 4096):
                shown += chunk
        assert prs(json.load(process.stdout)) == [[105]]
    assert re.search(r"fetching \w+ .*MB", shown.decode())
    assert re.search(r"about \d builds and \d+ s left", shown.decode())
