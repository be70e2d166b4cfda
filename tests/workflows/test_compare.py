"""`compare`: a PR's own failures, and those of its base."""

import json
from pathlib import Path

import pytest
from world import BUILDABLE, CHECK, breaks_at, returns, spans, wheelhound

PREDICT = """def predict(model, block, append):
    if not block and not append{guard}:
        raise ValueError("no attention is on")
    if model == "mixtral":
        raise MemoryError("Out of memory error on GPU 0")
    if model == "qwen2":
        raise IndexError("cache")
"""
ADDED = """    if model == "llama" and append and not block:
        raise RuntimeError("append attention broke")
    if model == "gpt":
        return "never run"
"""
MATRIX = """
[suites.predictor]
command = "python predictor.py {model} {block} {append}"
matrix = { model = ["llama", "qwen2", "mixtral", "chat glm"], block = [0, 1], append = [0, 1] }
expect-failure = [{ block = 0, append = 0, match = "ValueError" }]
exclude = [{ model = "chat glm", block = 1, reason = "has no block attention" }]
"""


def compare(*options, code):
    result = json.loads(wheelhound("compare", "--json", *options, code=code).stdout)
    return result, {case["id"]: case["change"] for case in result["cases"]}


def matrix_project(project, tracker="", guard=""):
    base = project.commit(PREDICT.format(guard=""), branch="develop")
    project.commit(PREDICT.format(guard=guard) + ADDED, branch="topic", parents=[base])
    Path("predictor.py").write_text("import pkg, sys\npkg.predict(sys.argv[1], *map(int, sys.argv[2:]))")
    Path("wheelhound.toml").write_text(MATRIX + tracker)
    return [*project.options(None, None), "--base", "develop", "--head", "topic"]


def test_the_comment_on_a_gitea_pr_is_updated_in_place(project, gitea):
    gitea.api("POST", "/contents/a.txt", content="YQ==", new_branch="topic")
    gitea.api("POST", "/pulls", title="Block attention", head="topic", base="main")
    options = [*matrix_project(project, gitea.settings), "--post", "--pr", 1]
    compare(*options, "--test", "model=llama,block=1,append=1", code=0)
    result, changes = compare(*options, "--coverage", code=1)
    assert [case for case, change in changes.items() if change == "new_failure"] == [
        "model=llama,block=0,append=1"
    ]
    assert result["coverage"]["files"] == [{"path": "pkg/__init__.py", "percent": 75.0, "missed": [11]}]
    (comment,) = gitea.comments(1)
    for row in (
        "| model=llama | ✅ fails as expected | ❌ new failure | ✅ passes | ✅ passes |",
        "| model=qwen2 | ✅ fails as expected |" + " ⚠️ also fails on develop |" * 3,
        "| model=mixtral | ✅ fails as expected |" + " not run (out of memory) |" * 3,
        "not run (has no block attention)",
        "$ python predictor.py llama 0 1",
        "RuntimeError: append attention broke",
        "Patch coverage is 75.0%",
    ):
        assert row in comment


def test_a_missing_expected_error_is_a_failure(project, github):
    github.add("the PR")
    options = [*matrix_project(project, github.settings, guard=" and model != 'llama'"), "--post", "--pr", 1]
    for test in ("model=qwen2,block=1,append=1", "model=llama,block=0,append=0"):
        changes = compare(*options, "--test", test, code=None)[1]
    assert changes == {test: "new_failure"}
    assert ["the expected error did not come" in comment["body"] for comment in github.comments] == [True]


def test_the_working_tree_as_head(project):
    project.commit(returns(1), tree=BUILDABLE)
    project.git("reset", "-q", "--hard")
    (project.repo / "pkg/__init__.py").write_text("from .new import value\n")
    (project.repo / "pkg/new.py").write_text(returns(2))
    Path("check.py").write_text(CHECK)
    options = [*project.options(None, None), "--base", "main", "--head", ".", "--coverage", "--out", "out"]
    result, changes = compare(*options, "--", "python", "check.py", code=1)
    assert (changes, result["coverage"]["lines"]) == ({"python check.py": "new_failure"}, 3)
    assert "<h1>New failures: 1" in Path("out/report.html").read_text()
    assert project.git("status", "--porcelain").split() == ["M", "pkg/__init__.py", "??", "pkg/new.py"]


def test_a_failure_is_rerun_before_it_is_called_new(project):
    project.grow(2, breaks_at(1))
    Path("test_a.py").write_text(
        "import os, pkg\ndef test_fixed(): assert pkg.value() == 2\ndef test_flaky():\n"
        "    open('runs.log', 'a').write('.')\n    assert os.path.getsize('runs.log') != 2\n"
    )
    changes = compare("--base", project.wheel(0), "--head", project.wheel(1), "--", "pytest", code=0)[1]
    assert changes == {"test_a.py::test_fixed": "fixed", "test_a.py::test_flaky": "passing"}


def test_a_shared_failure_is_bisected_over_the_upstream_package(project, server):
    for version, value in (("1", 1), ("2", 2), ("3", 2), ("4", 1)):
        project.release(version, returns(value), name="framework")
    project.grow(2, lambda i: f"from framework import value  # {i}", requires="framework")
    Path("check.py").write_text(CHECK)
    options = [
        *project.options(None, None),
        *server.index[2:],
        "--with",
        "framework==3",
        "--upstream",
        "framework",
    ]
    result, changes = compare(
        *options, "--base", "main~1", "--head", "main", "--", "python", "check.py", code=0
    )
    assert list(changes.values()) == ["already_failing"]
    assert spans(result) == [("regression", "1", "2"), ("fix", "3", "4")]


def test_the_checkouts_own_source_does_not_hide_the_base(project, monkeypatch):
    test = (
        "import pkg, subprocess, sys\ndef test_value():\n"
        "    said = subprocess.check_output([sys.executable, '-c', 'import pkg; print(pkg.value())'], env={})\n"
        "    assert (pkg.value(), int(said)) == (1, 1)\n"
    )
    project.commit(returns(1), tree=BUILDABLE | {"tests/__init__.py": "", "tests/test_a.py": test})
    project.git("reset", "-q", "--hard")
    monkeypatch.chdir(project.repo)
    Path("pkg/__init__.py").write_text(returns(2))
    options = ["--repo", ".", "--build", "--base", "main", "--head", ".", "--", "python", "-m", "pytest"]
    assert compare(*options, code=1)[1] == {"tests/test_a.py::test_value": "new_failure"}
    Path("pkg/inside_test.py").write_text(test)
    assert "shadows the wheel" in wheelhound("compare", *options, code=2).stderr


@pytest.mark.parametrize(
    ("test", "argument", "cause"),
    [
        ("import pytest\ndef test_a(): pytest.skip('needs a GPU')", ".", "needs a GPU"),
        ("import absent\ndef test_a(): pass", ".", "No module named 'absent'"),
        ("def test_a(): pass", "misspelt.py", "not found: misspelt.py"),
    ],
)
def test_a_comparison_in_which_nothing_ran_is_not_a_clean_one(project, test, argument, cause):
    project.grow(2, breaks_at(1))
    Path("test_a.py").write_text(test)
    done = wheelhound(
        "compare", "--base", project.wheel(0), "--head", project.wheel(1), "--", "pytest", argument, code=2
    )
    assert "nothing was compared" in done.stderr
    assert cause in done.stderr.partition("nothing was compared")[2]


SUITE = "import pkg\ndef test_fine(): pass\ndef test_value(): assert pkg.value() == 1\n"


def base_against_head(project, code):
    return compare("--base", project.wheel(0), "--head", project.wheel(1), "--", "pytest", code=code)


@pytest.mark.parametrize("where", ["conftest.py", "test_a.py"])
def test_a_base_that_dies_once_at_its_start_is_run_again(project, where):
    project.grow(2, breaks_at(1))
    Path("test_a.py").write_text(SUITE)
    dies = "import os\nopen('runs.log', 'a').write('.')\nif os.path.getsize('runs.log') == 1: os.abort()\n"
    Path(where).write_text(dies + (SUITE if where == "test_a.py" else ""))
    assert list(base_against_head(project, 1)[1].values()) == ["passing", "new_failure"]


@pytest.mark.parametrize("conftest", ["import pkg", ""])
@pytest.mark.parametrize(("value", "change", "code"), [(1, "passing", 0), (2, "not_run", 3)])
def test_a_base_that_never_starts_fixes_and_excuses_nothing(project, conftest, value, change, code):
    project.commit("import gone")
    project.commit(returns(value))
    Path("test_a.py").write_text(SUITE)
    Path("conftest.py").write_text(conftest)
    result, changes = base_against_head(project, code)
    assert changes == {"test_a.py::test_fine": "passing", "test_a.py::test_value": change}
    assert [(note["code"], note["values"]["count"]) for note in result["notes"]] == [
        ("base_never_started", "2")
    ]


def test_one_failure_of_the_base_is_not_a_fix(project):
    project.grow(2, breaks_at(9))
    Path("test_a.py").write_text(
        "import os\ndef test_flaky():\n    open('runs.log', 'a').write('.')\n"
        "    assert os.path.getsize('runs.log') > 1\n"
    )
    (case,) = base_against_head(project, 0)[0]["cases"]
    assert (case["change"], case["flaky"]) == ("passing", True)


@pytest.mark.parametrize(
    ("base", "head"), [("raise MemoryError", "assert False"), ("pass", "raise MemoryError")]
)
def test_a_fault_that_may_hide_a_new_failure_is_not_a_clean_comparison(project, base, head):
    for body in (base, head):
        project.commit(f"def run(): {body}")
    Path("test_a.py").write_text("import pkg\ndef test_fine(): pass\ndef test_op(): pkg.run()\n")
    done = wheelhound(
        "compare", "--base", project.wheel(0), "--head", project.wheel(1), "--json", "--", "pytest", code=3
    )
    assert "test_op" in json.loads(done.stdout)["incomplete"]


def test_a_base_that_dies_on_import_excuses_no_failure(project):
    for source in ("raise ImportError('no')", "def run(): assert False"):
        project.commit(source)
    ends = ["--base", project.wheel(0), "--head", project.wheel(1)]
    assert "could not run" in str(
        wheelhound("compare", *ends, "--json", "--", "python", "-c", "import pkg; pkg.run()", code=3)
    )
