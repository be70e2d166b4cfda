"""Weeks in which a regression could be lost, or filed twice, on real wheels."""

import shutil
from pathlib import Path

import pytest
from ticks import PYTEST_SUITE, SUITE, actions, comments, configure, filed, tick, titles
from world import CHECK, Project, breaks_at, prs, returns, wheelhound

OK, BAD, OTHER, NO_IMPORT = returns(1), returns(2), "def value(): raise KeyError", "import gone"
SKIPS = "def value(): raise SystemExit(125)"


def off_by(count, largest):
    return f"def value(): assert 0, 'total: 80 diff count:{count} max:{largest} delta:1e-05'"


def raises(message):
    return f"def value(): raise ValueError({message!r})"


def week(project, *ticks, **settings):
    """Make a baseline, and then a tick after each list of commits."""
    project.commit(OK)
    configure(project, **settings)
    for sources in ([], *ticks):
        for source in sources:
            project.commit(f"{source}\n# {len(project.commits)}")
        tick()


@pytest.mark.parametrize(
    ("ticks", "still_open", "closed"),
    [
        ([[NO_IMPORT], [OK, BAD]], ["failing since PR #103"], 1),
        ([[BAD, NO_IMPORT]], ["failing since PR #101", "in another way since PR #102"], 0),
        ([[NO_IMPORT], [NO_IMPORT, BAD]], ["failing between"], 1),
        ([[BAD], [NO_IMPORT], [BAD]], ["failing since PR #101"], 1),
        ([[BAD], [BAD, OTHER]], ["in another way since PR #103"], 1),
        ([[BAD], [OTHER], [BAD]], ["failing since PR #101"], 1),
        ([[off_by(2, 2e-5)], [off_by(3, 5e-5)]], ["since PR #101"], 0),
        ([[off_by(2, 2e-5), off_by(2, 0.7)]], ["since PR #101", "far worse since PR #102"], 0),
        ([[off_by(2, 2e-5)], [off_by(80, "nan")], [off_by(2, 2e-5)]], ["since PR #101"], 1),
        ([[raises("bad stride")], [OK, raises("no such key in it")]], ["failing since PR #103"], 1),
        ([[OK, SKIPS]], ["no longer running since PR #102"], 0),
        ([[SKIPS], [OK]], [], 1),
    ],
)
def test_each_change_is_explained(project, ticks, still_open, closed):
    week(project, *ticks)
    assert [part in title for part, title in zip(still_open, titles(), strict=True)] == [True] * len(
        still_open
    )
    assert len(titles("closed")) == closed
    assert not any("@ada" in text for text in filed().values() if "doubtful" in text)


@pytest.mark.parametrize("error", ["OSError", "AssertionError"])
def test_a_break_behind_a_drift(project, tmp_path, error):
    down = tmp_path / "down"
    week(
        project, check=f"import os, pkg\nif os.path.exists('{down}'): raise {error}\nassert pkg.value() == 1"
    )
    down.touch()
    project.commit(BAD)
    tick()
    down.unlink()
    assert prs(tick()) == [[101]]
    assert ["drifted" in title for title in titles("closed")] == [True]


def test_an_edit_of_a_failing_test_is_no_news(project):
    week(project, [BAD])
    Path("check.py").write_text("\n\n" + CHECK)
    assert actions(tick()) == []
    project.commit(OK)
    assert actions(tick()) == ["commented", "closed"]


@pytest.mark.parametrize(
    "edit",
    [("test_a(", "test_b("), ("def ", "import pytest\n@pytest.mark.xfail\ndef "), ("suites.all", "suites.b")],
)
def test_a_red_test_that_is_renamed_or_excused_keeps_its_issue(project, edit):
    Path("test_a.py").write_text("import pkg\ndef test_a(): assert pkg.value() == 1")
    week(project, [BAD], more=PYTEST_SUITE)
    for path in (Path("test_a.py"), Path("wheelhound.toml")):
        path.write_text(path.read_text().replace(*edit))
    tick()
    assert (len(titles()), comments(1)) == (1, [])
    project.commit(OK)
    tick()
    assert (titles(), len(titles("closed"))) == ([], 1)
    assert "Nothing new" in wheelhound("report", 1, "--post").stdout


def test_two_folders_that_watch_one_repository(project, monkeypatch):
    folders = [Path(name).absolute() for name in "ab"]
    for source in (OK, BAD):
        project.commit(source)
        for folder in folders:
            folder.mkdir(exist_ok=True)
            monkeypatch.chdir(folder)
            configure(project)
            assert actions(tick()) == ["baseline" if source == OK else "filed"]


def test_a_flaky_regression_is_filed(project):
    check = "import os, pkg\nif pkg.value() > 1:\n  open('runs.log', 'a').write('.')\n"
    check += "  assert os.path.getsize('runs.log') % 3 == 0"
    week(project, [OK, BAD], check=check)
    assert titles() == ["check.py failing since PR #102 on main"]


def test_a_new_test_that_the_last_build_passes(project):
    Path("test_a.py").write_text("def test_old(): pass")
    week(project, more=PYTEST_SUITE)
    Path("test_b.py").write_text(
        "import pkg\ndef test_new(): assert pkg.value() == 1\ndef test_never(): assert 0"
    )
    project.commit(BAD)
    assert [finding["tests"] for finding in tick()["findings"]] == [["test_b.py::test_new"]]


def test_a_force_push_that_drops_the_fix_or_rewrites_the_culprit(project):
    week(project, [BAD], [OK])
    project.commit(BAD + "# later", parents=project.commits[1:2])
    assert actions(tick()) == ["commented", "reopened"]
    rewritten = project.commit(BAD + "# again", "Change 1 (#101)", parents=project.commits[:1])
    assert actions(tick()) == ["updated"]
    assert rewritten in filed()["1"]


def test_a_failure_is_filed_when_no_earlier_wheel_is_left(project):
    week(project)
    project.wheel(0).unlink()
    project.commit(BAD)
    assert (actions(tick()), actions(tick())) == (["filed"], [])
    assert titles() == ["check.py failing, and no cause was found"]


def test_a_corrupt_wheel_is_a_gap_until_it_is_mended(broken):
    project = broken()
    sound = project.wheel(2).read_bytes()
    project.wheel(2).write_bytes(sound[:300])
    assert (prs(tick()), actions(tick())) == ([[102, 103]], [])
    project.wheel(2).write_bytes(sound)
    assert actions(tick()) == ["updated", "commented"]
    assert titles() == ["check.py failing since PR #103 on main"]
    assert "@ada" in comments(1)[0]


def test_bisect_steps_over_a_wheel_that_stays_corrupt(project):
    project.grow(4, breaks_at(2))
    project.wheel(1).write_bytes(b"PK")
    project.bisect(code=3)
    assert prs(project.bisect()) == [[101, 102]]


@pytest.mark.parametrize("order", [("cpu", "gpu"), ("gpu", "cpu")])
def test_a_range_joins_the_culprit_of_another_environment(project, order):
    stores = {"cpu": project.template, "gpu": project.template.replace("/store/", "/gpu/")}
    configure(
        project, SUITE + "".join(f'[environments.{name}]\nwheel-url = "{stores[name]}"\n' for name in order)
    )
    for sources in ([OK], [OK, BAD], [BAD, OK]):
        for source in sources:
            project.commit(f"{source}# {len(project.commits)}")
        shutil.copytree(project.store, project.root / "gpu", dirs_exist_ok=True)
        for lacking in project.commits[1::2]:
            shutil.rmtree(project.root / "gpu" / lacking)
        tick()
    assert titles("closed") == ["check.py failing since PR #102 on main, in several environments"]
    assert (titles(), comments(1)) == ([], [f"Fixed by #104 ({project.commits[4][:10]}): Change 4 (#104)\n"])


def test_a_fix_is_credited_only_for_its_tests(project):
    Path("test_a.py").write_text("import pkg\ndef test_a(): assert pkg.A\ndef test_b(): assert pkg.B")
    configure(project, PYTEST_SUITE)
    for source in ("A = B = 1", "A = B = 0", "A, B = 1, 0"):
        project.commit(source)
        tick()
    (comment,) = comments(1)
    assert "holds for test_a.py::test_a." in comment
    assert "to pass: default / all / test_a.py::test_b." in comment


def test_moving_the_folder_with_the_repository_in_it(tmp_path, monkeypatch):
    project = Project(Path("project").absolute())
    configure(project.grow(1, breaks_at(1)))
    Path("wheelhound.toml").write_text(Path("wheelhound.toml").read_text().replace(f"{Path.cwd()}/", ""))
    tick()
    project.commit(BAD)
    tick()
    project.commit(OK)
    project.commit(OTHER)
    wheelhound("mark", "--mute", "other")
    monkeypatch.chdir(Path.cwd().rename(tmp_path / "moved"))
    assert actions(tick()) == ["commented", "closed", "filed"]
    wheelhound("mark", "--unmute", "other")


def test_a_metric_that_gets_worse_and_recovers(project):
    check = "import pkg\nprint('took', pkg.value(), 'ms')"
    week(project, [OK, BAD, BAD], more=SUITE + "metric = 'took (\\S+)'", check=check)
    assert titles() == ["check.py measuring worse since PR #102 on main"]
    assert "is 2.000 times" in filed()["1"]
    project.commit(OK)
    assert actions(tick()) == ["commented", "closed"]
    assert "Fixed by #104" in comments(1)[0]
