"""`--explain`: the lines, the op, a small reproducer, and the newest build."""

import subprocess
import sys
from pathlib import Path

import pytest
from repos import package
from ticks import SUITE, filed, tick
from world import CHECK, DATA, bisect, breaks_at, need, prs, returns

GOOD, BAD = returns(1), returns(2)
GAP = "\n#\n" * 4  # between two hunks


def changed(finding):
    return [
        line for line in finding["patch"].splitlines() if line[0] in "+-" and line[:3] not in ("+++", "---")
    ]


def left_out(finding):
    return {part: note["code"] for part, note in finding["explanation"]["left_out"].items()}


def assert_the_reversal_mends(project):
    project.git("checkout", "-qf", "main")
    project.git("apply", "-R", Path("out/1-lines.patch").resolve())
    subprocess.run([sys.executable, "-c", CHECK], cwd=project.repo, check=True)


def nine_files(number, harmful):
    """Ten constants, which all change together. `value` is 1 as long as the harmful ones have not."""
    files = {f"pkg/m{i}.py": f"C{i} = {number}\n" for i in range(9)}
    files["pkg/m4.py"] += f"{GAP}C9 = {number}\n"
    imports = "".join(f"from .m{i} import *\n" for i in range(9))
    return files | {"pkg/__init__.py": imports + returns(f"1 + ({harmful})")}


@pytest.mark.parametrize(
    ("harmful", "lines"),
    [
        ("C9", ["-C9 = 0", "+C9 = 1"]),
        ("C2 or C4", ["-C2 = 0", "+C2 = 1", "-C4 = 0", "+C4 = 1"]),
    ],
)
def test_the_hunks_that_matter_among_ten(project, harmful, lines):
    project.grow(4, lambda i: nine_files(int(i >= 2), harmful))
    result = project.bisect("--explain", "--out", "out")
    (finding,) = result["findings"]
    assert (prs(result), changed(finding)) == ([[102]], lines)
    assert finding["explanation"]["newest"]["is_mended_by_patch"] is True
    assert left_out(finding) == {"op": "not_paddle", "reproducer": "short"}
    assert_the_reversal_mends(project)


def test_of_a_fix_it_gives_what_is_enough(project):
    project.grow(3, lambda i: nine_files(int(i < 1), "C3"))
    (finding,) = project.bisect("--explain", good=-1, bad=0)["findings"]
    assert (finding["kind"], changed(finding)) == ("fix", ["-C3 = 1", "+C3 = 0"])


def test_a_flaky_test_does_not_pass_a_harmless_hunk(project, tmp_path):
    project.grow(2, lambda i: nine_files(i, "C6"))
    check = (
        f"import pkg\nwith open('{tmp_path}/count', 'a+') as f:\n    f.write('x' * (pkg.value() - 1))\n"
        "    assert pkg.value() == 1 or f.tell() % 2 == 0"
    )
    assert changed(project.bisect("--explain", check=check)["findings"][0]) == ["-C6 = 0", "+C6 = 1"]


def test_a_mix_cannot_remove_the_users_files(project):
    for value, (folder, rest) in enumerate([("data/cache", ""), ("data", "/cache")], 1):
        code = f"import shutil\nfrom .place import DIR\nshutil.rmtree(DIR + {rest!r}, True)\n{returns(value)}"
        project.commit({"pkg/__init__.py": code, "pkg/place.py": f"DIR = {folder!r}\n"})
    Path("data").mkdir()
    Path("data/mine.txt").write_text("precious")
    assert project.bisect("--explain")["findings"][0]["patch"]
    assert Path("data/mine.txt").read_text() == "precious"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"pkg/__init__.py": GOOD.replace("\n", "\r\n")}, {"pkg/__init__.py": BAD.replace("\n", "\r\n")}),
        (
            {"pkg/__init__.py": returns("1 + __import__('os').path.exists(__path__[0] + '/a b.py')")},
            {"pkg/a b.py": ""},
        ),
    ],
)
def test_git_applies_the_patch(project, before, after):
    project.commit(before)
    project.commit(before | after)
    project.bisect("--explain", "--out", "out")
    assert_the_reversal_mends(project)


def test_a_file_that_the_repository_lacks_is_said_to(project, server):
    for minor in range(2):
        project.commit(f"N = {minor}\n", wheel=False)
        project.git("tag", f"v1.{minor}", project.commits[-1])
        project.release(
            f"1.{minor}", {"pkg/__init__.py": f"N = {minor}\n", "pkg/made.py": returns(1 + minor)}
        )
    options = *server.index, "--repo", project.repo, "--good", "1.0", "--bad", "1.1", "--explain"
    (finding,) = bisect(*options, check="import pkg.made\nassert pkg.made.value() == 1")["findings"]
    assert finding["explanation"]["lines"]["generated"] == ["pkg/made.py"]


def test_a_number_is_mended_only_near_its_old_value(project):
    project.grow(2, lambda i: nine_files(i, "60 * C1 + 40 * C7"))
    (finding,) = project.bisect("--explain", "--metric", "(.+)", check="import pkg\nprint(pkg.value())")[
        "findings"
    ]
    assert finding["explanation"]["lines"]["files"] == ["pkg/m1.py", "pkg/m7.py"]


def test_a_part_that_runs_out_of_time_costs_only_itself(project):
    Path("wheelhound.toml").write_text("explain-budget = 0.001\n")
    result = project.grow(4, breaks_at(2)).bisect("--explain")
    (finding,) = result["findings"]
    assert (prs(result), finding["patch"], left_out(finding)["lines"]) == ([[102]], None, "out_of_time")


def test_the_fixing_pr(project):
    project.grow(7, lambda i: BAD if 2 <= i < 5 else GOOD)
    newest = project.bisect("--explain", "--branch", "main", bad=3)["findings"][0]["explanation"]["newest"]
    assert (newest["shows"], newest["fixed_by"]["pr"]) == ("passes", 105)


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([BAD, GOOD, GOOD], {"shows": "passes", "fixed_in": "1.3", "pin": None}),
        ([f"# moved\n{BAD}"], {"shows": "fails", "is_mended_by_patch": True, "pin": "1.0"}),
        ([returns("1 + 1")], {"shows": "fails", "is_mended_by_patch": None, "pin": "1.0"}),
        (["import gone"], {"shows": "other", "fixed_in": None, "pin": "1.0"}),
    ],
)
def test_the_fixing_release_or_the_one_to_pin(project, server, later, expected):
    for minor, source in enumerate([GOOD, BAD, *later]):
        project.release(f"1.{minor}", source)
    (finding,) = bisect(*server.index, "--good", "1.0", "--bad", "1.1", "--explain")["findings"]
    assert finding["explanation"]["newest"].items() >= expected.items()


def test_today_of_one_failure_after_another(project, server):
    for minor, source in enumerate([GOOD, BAD, returns("{}[0]"), BAD + "#"]):
        project.release(f"1.{minor}", source)
    findings = bisect(*server.index, "--good", "1.0", "--bad", "1.2", "--explain")["findings"]
    newest = [finding["explanation"]["newest"] for finding in findings]
    assert [(each["shows"], each["pin"]) for each in newest] == [("fails", "1.0"), ("other", None)]


def test_a_build_that_never_had_the_change_is_not_its_fix(project, server):
    project.release("1.0", GOOD)
    project.release("1.1rc1", BAD)
    (finding,) = bisect(*server.index, "--good", "1.0", "--bad", "1.1rc1", "--explain")["findings"]
    assert left_out(finding)["newest"] == "not_later"


def test_between_two_releases_the_lines_history_is_a_lead(repo):
    repo.grow(6, lambda i: package(f"{returns(1 + (i >= 3))}{GAP}N = {i}\n"))
    (finding,) = repo.bisect("--explain")["findings"]
    assert len(finding["suspects"]) == 5
    assert [lead["pr"] for lead in finding["explanation"]["lines"]["leads"]] == [103]


def native(number):
    broken = int(number >= 2)
    code = (
        f"int other(void) {{ return {number}; }}\n"
        + "//\n" * 8
        + f"int value(void) {{ return {1 + broken}; }}\n"
    )
    loader = "import ctypes\nvalue = ctypes.CDLL(__path__[0] + '/native.so').value\n"
    return package({"native.c": code, "pkg/__init__.py": f"{loader}N = {number}\n"})


def test_a_library_is_named_and_followed_to_its_source(repo):
    need("cc")
    repo.grow(4, native)
    (finding,) = repo.bisect("--explain")["findings"]
    assert (finding["explanation"]["lines"]["binaries"], finding["patch"]) == (["pkg/native.so"], None)
    (finding,) = repo.bisect("--explain", "--build")["findings"]
    assert changed(finding) == ["-int value(void) { return 1; }", "+int value(void) { return 2; }"]


def test_watch_files_the_lines(broken):
    broken(f"explain = true\n{SUITE}")
    tick()
    assert "-    return 1\n+    return 2\n" in filed()["1"]


def test_a_script_shrinks_in_the_sandbox(project, tmp_path):
    need("bwrap")
    noise = "".join(f"a{i} = {i}\n" for i in range(14))
    # Without its guard, this line would write outside the sandbox.
    guarded = f"import os\nif a1 > 5:\n    open({str(tmp_path / 'harm')!r}, 'w')\n"
    (finding,) = project.grow(2, breaks_at(1)).bisect("--explain", check=noise + guarded + CHECK)["findings"]
    assert finding["explanation"]["reproducer"]["script"] == CHECK
    assert not (tmp_path / "harm").exists()


MODEL = """import numpy as np, paddle
x = paddle.exp(paddle.to_tensor(np.linspace(-1, 1, 6, dtype="float32")))
y = paddle.tanh(x)
assert np.allclose(paddle.exp(y).numpy(), np.exp(np.tanh(x.numpy())))
"""


@pytest.mark.parametrize(
    ("fault", "how"),
    [("x / 2", "values"), ("ctypes.string_at(0)", "fails"), ("{}['tanh']", "fails")],
)
def test_the_guilty_call(project, fault, how):
    sound = (DATA / "fake_paddle.py").read_text()
    for source in (sound, f"{sound}def tanh(x):\n    return {fault}\n"):
        project.commit({"paddle/__init__.py": source}, requires="numpy")
    call = project.bisect("--explain", "--out", "out", check=MODEL)["findings"][0]["explanation"]["op"]
    assert (call["api"], call["place"], call["how"]) == ("paddle.tanh", "check.py:3", how)
    assert call["line"] == 'paddle.tanh(Tensor([6],"float32"), )'
    assert prs(project.bisect("--", "python", "out/1-call.py")) == [[101]]


@pytest.mark.parametrize(
    ("ending", "place"),
    [
        ("print(paddle.tanh(x))\nassert np.allclose(y.numpy(), np.tanh([0.5]))", "check.py:3"),
        ("assert paddle.PI", None),
        ("assert np.allclose(paddle.tanh(x).numpy() + y.numpy(), 2 * np.tanh(0.5))", "check.py:3"),
    ],
)
def test_a_call_that_differs_is_named_only_if_it_causes_the_failure(project, ending, place):
    sound = (DATA / "fake_paddle.py").read_text()
    for source in (f"{sound}PI = 3\n", f"{sound}def tanh(x):\n    return x / 2\n"):
        project.commit({"paddle/__init__.py": source}, requires="numpy")
    check = f"import numpy as np, paddle\nx = paddle.to_tensor([0.5])\ny = paddle.tanh(x)\n{ending}\n"
    (finding,) = project.bisect("--explain", check=check)["findings"]
    assert (finding["explanation"]["op"] or {}).get("place") == place
    assert left_out(finding).get("op") == (None if place else "not_the_cause")
