"""`bisect --dependencies`, and what goes on to a dependency's release, on a local index."""

import shutil
import subprocess
from pathlib import Path

import pytest
from ticks import configure, filed, tick, titles
from world import Project, bisect, breaks_at, prs, returns

GOOD, BAD = returns(1), returns(2)
DATES = ["--good", "2024-01-15", "--bad", "2024-12-31"]


@pytest.fixture
def publish(project, server, monkeypatch):
    """Release version N of a package in month N."""
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{server.url}/index")

    def release(name, *sources, requires="", **facts):
        for number, source in enumerate(sources, 1):
            needs = requires if isinstance(requires, str) else requires[number - 1]
            if source is not None:
                own = facts.get(f"v{number}", {})
                project.release(str(number), source, name, needs, f"2024-{number:02}-01", **own)

    return release


def uses(*names):
    return "".join(f"import {name}\nassert {name}.value() == 1, '{name}'\n" for name in names)


def search(check, *options, code=0):
    return bisect("--dependencies", *options, check=check, code=code)


def named(result):
    return [(f["package"], f["before"]["ref"], f["after"]["ref"]) for f in result["findings"]]


def test_a_culprit_two_levels_down(publish):
    publish("top", GOOD, GOOD, requires="middle")
    publish("middle", GOOD, GOOD, requires="deep")
    publish("deep", GOOD, GOOD, BAD, BAD)
    result = search(uses("deep"), "--with", "top", *DATES, "--out", "out")
    dependency = result["findings"][0]["dependency"]
    assert named(result) == [("deep", "2", "3")]
    assert (dependency["required_by"], dependency["constraints"]) == (["middle"], ["deep<3"])
    assert (dependency["newest"], dependency["is_mended"], dependency["together"]) == ("4", False, [])
    assert Path("out/report.md").read_text().startswith("# check.py failing since deep 3\n")


def test_a_pair(publish):
    publish("left", GOOD, GOOD, BAD)
    publish("right", GOOD, BAD, BAD)
    check = "import left, right\nassert left.value() + right.value() < 4"
    (finding,) = search(check, "--with", "left", "--with", "right", *DATES)["findings"]
    moves = [finding["dependency"], *finding["dependency"]["together"]]
    assert {(move["package"], move["first_bad"]) for move in moves} == {("left", "3"), ("right", "2")}


def test_two_independent_culprits(publish):
    publish("one", GOOD, BAD)
    publish("two", GOOD, GOOD, BAD)
    check = "import one, two\nassert one.value() == two.value() == 1"
    result = search(check, "--with", "one", "--with", "two", *DATES)
    assert named(result) == [("one", "1", "2"), ("two", "2", "3")]
    assert result["findings"][0]["dependency"]["constraints"] == ["one<2", "two<3"]


def test_a_yanked_release_is_stepped_over_and_a_later_one_mends(publish, project):
    publish("dep", GOOD, BAD, BAD, v2={"yanked": True})
    project.release("4", GOOD, "dep", date="2025-06-01")
    result = search(uses("dep"), "--with", "dep", *DATES)
    dependency = result["findings"][0]["dependency"]
    assert (named(result), dependency["yanked"]) == ([("dep", "1", "3")], ["2"])
    assert (dependency["newest"], dependency["is_mended"]) == ("4", True)


def test_a_flaky_test(publish, tmp_path):
    publish("calm", GOOD, GOOD)
    publish("dep", GOOD, BAD)
    check = (
        f"import dep, os\nwith open('{tmp_path}/count', 'a+') as f:\n    f.write('x' * (dep.value() - 1))\n"
        "    assert dep.value() == 1 or f.tell() % 4 == 2"
    )
    result = search(check, "--with", "calm", "--with", "dep", *DATES)
    assert named(result) == [("dep", "1", "2")]
    assert {"code": "flaky", "values": {}} in result["findings"][0]["notes"]


def test_a_set_in_between_that_fails_for_its_own_reason_blames_nobody(publish):
    for name in ("aa", "bb"):
        publish(name, GOOD, BAD)
    publish("zz", GOOD, BAD)
    check = f"import aa, bb\nif aa.value() != bb.value():\n    raise OSError('mismatch')\n{uses('zz')}"
    assert named(search(check, "--with", "aa", "--with", "bb", "--with", "zz", *DATES)) == [("zz", "1", "2")]


def test_packages_that_must_move_together(publish):
    publish("core", GOOD, GOOD, BAD)
    publish("shell", GOOD, GOOD, GOOD, requires=["core==1", "core==2", "core==3"])
    result = search(uses("core"), "--with", "shell", *DATES)
    assert named(result) == [("shell", "2", "3")]
    assert result["findings"][0]["dependency"]["moves_with"] == [
        {"package": "core", "last_good": "2", "first_bad": "3"}
    ]


@pytest.mark.parametrize(
    ("requires", "check", "found", "constraints"),
    [
        (["extra", ""], "import extra", ("extra", "1", "none"), ["extra==1"]),
        (
            ["", "extra"],
            "import importlib.util as u\nassert not u.find_spec('extra')",
            ("extra", "none", "1"),
            ["top==1"],
        ),
    ],
)
def test_a_package_that_goes_or_comes(publish, requires, check, found, constraints):
    publish("extra", GOOD)
    publish("top", GOOD, GOOD, requires=requires)
    result = search(check, "--with", "top", *DATES)
    assert (named(result), result["findings"][0]["dependency"]["constraints"]) == ([found], constraints)


def test_the_project_in_the_working_directory_steps_back(publish):
    publish("dep", GOOD, GOOD)
    Path("pyproject.toml").write_text('[project]\nname = "app"\nversion = "1"\ndependencies = ["dep"]')
    result = search("import dep\nassert dep.value() == 2", "--bad", "2024-02-03", code=1)
    assert (result["good"]["ref"], result["set_aside"][0]["reason"]) == ("2024-01-30", "fails")


def test_lock_files_and_their_history(publish, tmp_path):
    from uv import find_uv_bin

    def run(*command):
        subprocess.run(command, check=True, capture_output=True)

    publish("dep", GOOD, GOOD, BAD)
    run("git", "init", "-q")
    for floor in ("==1", ">=3"):
        Path("pyproject.toml").write_text(
            f'[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3"\ndependencies = ["dep{floor}"]'
        )
        run(find_uv_bin(), "lock")
        run("git", "add", ".")
        run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qm", "Lock")
    assert named(search(uses("dep"), "--bad", "uv.lock")) == [("dep", "2", "3")]
    run(find_uv_bin(), "export", "-o", "pylock.toml")
    Path("old.txt").write_text("# pip freeze\r\nDep==2\r\n", encoding="utf-16")
    assert named(search(uses("dep"), "--good", "old.txt", "--bad", "pylock.toml")) == [("dep", "2", "3")]


def test_bad_input_gets_a_clear_message(publish, project):
    publish("dep", GOOD, BAD)
    publish("undated", GOOD)
    (project.index / "undated/index.json").unlink()
    Path("uv.lock").write_text("version = 1\n<<<<<<< HEAD")
    Path("clash.txt").write_text("dep==1\ndep==2")
    for options, said in [
        (["--with", "undated", *DATES], "gives no upload times for undated"),
        (["--good", "clash.txt", "--with", "dep"], "clash.txt does not resolve"),
        (["--good", "uv.lock", "--with", "dep"], "Cannot read uv.lock"),
        (["--good", "1.0", "--with", "dep"], "neither a date nor a file"),
        (DATES, "--requirements FILE"),
    ]:
        assert said in search("", *options, code=2)
    same = search("", "--with", "dep==1", *DATES, code=1)
    assert (same["notes"][0]["code"], same["stats"]["runs"]) == ("same_sets", 0)


def test_it_goes_on_to_the_pr_of_a_configured_repository(publish, project):
    project.grow(6, breaks_at(3))
    for version, number in (("1", 0), ("2", 5)):
        files = {
            "pkg/__init__.py": breaks_at(3)(number),
            "pkg/version.py": f"commit = {project.commits[number]!r}\n",
        }
        project.release(version, files, date=f"2024-0{version}-01")
    Path("wheelhound.toml").write_text(
        f'[repositories.pkg]\nrepo = "{project.repo}"\nwheel-url = "{project.template}"'
    )
    result = search(uses("pkg"), "--with", "pkg", *DATES)
    assert (named(result), prs(result)) == ([("pkg", "1", "2")], [[103]])


def test_a_culprit_that_bumps_a_pin_goes_on_to_the_release(publish, tmp_path):
    publish("dep", GOOD, GOOD, BAD, BAD)
    project = Project(tmp_path / "other")
    for pin in (1, 1, 4):
        project.commit("from dep import value\n", requires=f"dep=={pin}")
    (finding,) = project.bisect()["findings"]
    assert (finding["suspects"][0]["pr"], finding["package"], finding["dependency"]["first_bad"]) == (
        102,
        "dep",
        "3",
    )


def test_a_bump_whose_builds_cannot_run_on_each_others_pins(publish, tmp_path):
    publish("dep", f"{GOOD}old = 1", *[f"{GOOD}new = 1"] * 2, *[f"{BAD}new = 1"] * 2)
    project = Project(tmp_path / "other")
    for name, pin in (("old", 1), ("new", 5)):
        project.commit(f"from dep import {name}, value\n", requires=f"dep=={pin}")
    (finding,) = project.bisect()["findings"]
    assert (finding["cause"], finding["package"], finding["dependency"]["first_bad"]) == (
        "dependency",
        "dep",
        "4",
    )


def test_a_bump_that_only_a_mix_of_its_builds_can_cross(publish, tmp_path):
    publish("dep", f"{GOOD}old = 1", f"{BAD}new = 1", f"{BAD}new = 1")
    project = Project(tmp_path / "other")
    for old, new, pin in (("from dep import old", "", 1), ("", "from dep import new", 3)):
        project.commit("\n".join([old, *"#" * 9, new, "from dep import value"]), requires=f"dep=={pin}")
    result = project.bisect()
    assert (prs(result), result["findings"][0]["dependency"]["first_bad"]) == ([[101]], "2")
    assert "bridged" in codes(result)


def codes(result):
    return [note["code"] for note in result["findings"][-1]["notes"]]


def test_a_failure_that_came_back_is_dated_from_then_also_in_a_second_command(publish):
    publish("dep", GOOD, BAD, BAD, BAD, GOOD, BAD)
    for good in ("2024-01-15", "2024-01-20"):  # the same sets under other names
        assert named(search(uses("dep"), "--with", "dep", "--good", good)) == [("dep", "5", "6")]


def test_a_constraint_is_run_as_an_installer_would_apply_it(publish):
    publish("dep", GOOD, GOOD, BAD)
    publish("top", GOOD, BAD, GOOD, requires=["dep", "dep", "dep>=3"])
    result = search(uses("top", "dep"), "--with", "top", *DATES)
    assert sorted(result["findings"][-1]["dependency"]["constraints"]) == ["dep<3", "top==1"]


def test_a_constraint_that_breaks_another_test_says_so(publish, project, wheelhouse):
    for tool in wheelhouse.iterdir():
        project.index.mkdir(exist_ok=True)
        (project.index / tool.name).symlink_to(tool)
    publish("dep", GOOD, returns(0), BAD)
    Path("test_it.py").write_text(
        "from dep import value\ndef test_a(): assert value() < 2\ndef test_b(): assert value()"
    )
    Path("old.txt").write_text("dep==1")
    assert "others_fail" in codes(search("", "--with", "dep", "--good", "old.txt", "--", "pytest"))


def test_a_release_that_a_cap_holds_back(publish, project):
    publish("dep", BAD, GOOD)
    publish("top", GOOD, None, GOOD, requires=["dep", "", "dep<2"])
    result = search(uses("dep"), "--with", "top", "--good", "2024-02-15")
    assert result["findings"][0]["dependency"]["held_back_by"][0]["package"] == "top"


def test_a_freeze_with_a_tool_and_a_marker_against_a_project_with_a_floor(publish):
    publish("dep", GOOD, BAD)
    publish("tool", GOOD)
    Path("old.txt").write_text('dep==1\ntool==1\ncolorama==0.4.6 ; sys_platform=="win32"')
    assert named(search(uses("tool", "dep"), "--good", "old.txt")) == [("dep", "1", "2")]
    Path("requirements.txt").write_text("dep>=2")
    result = search(uses("tool", "dep"), "--good", "old.txt")
    assert (named(result), "ruled_out" in codes(result)) == ([("dep", "1", "2")], True)


def test_uvs_own_tables_and_a_locks_extra_for_tests(publish):
    from uv import find_uv_bin

    publish("capped", GOOD, BAD)
    publish("dep", GOOD, GOOD, BAD)
    Path("pyproject.toml").write_text(
        '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3"\noptional-dependencies.test = ["dep"]\n'
        '[tool.uv]\nconstraint-dependencies = ["capped<2"]\ndev-dependencies = ["capped"]'
    )
    subprocess.run([find_uv_bin(), "lock"], check=True, capture_output=True)
    result = search(uses("capped", "dep"), "--good", "2024-02-15", "--bad", "uv.lock")
    assert named(result) == [("dep", "2", "3")]


def test_wheels_without_dates_beside_the_index(publish, project, tmp_path, monkeypatch):
    publish("calm", GOOD)
    publish("other", GOOD, GOOD)
    publish("dep", GOOD, BAD)
    (tmp_path / "links").mkdir()
    shutil.copy(next(project.index.glob("calm/*.whl")), tmp_path / "links")
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path / "links"))
    options = "--with", "calm", "--with", "other", "--with", "dep"
    assert named(search(uses("dep"), *options, *DATES)) == [("dep", "1", "2")]


def test_watch_names_the_release_behind_a_drift(publish, project, tmp_path):
    publish("dep", GOOD)
    watched = Project(tmp_path / "other")
    watched.commit("from dep import value\n", requires="dep")
    configure(watched)
    tick()
    publish("dep", None, GOOD, BAD, BAD)
    tick()
    assert ["since dep 3," in title for title in titles()] == [True]
    assert "dep\\<3" in "".join(filed().values())
