"""An outcome for each test, whatever starts it."""

from pathlib import Path

import pytest
from qa import LOOP, THREE_TESTS, put, run_once, statuses, three_breaks
from ticks import actions, configure, tick, titles
from world import prs, wheelhound

CASES = "".join(f"    def test_{n}(self): self.assertNotIn({n}, pkg.BROKEN)\n" for n in range(3))
UNITTEST = (
    f"import unittest, pkg\nclass T(unittest.TestCase):\n{CASES}if __name__ == '__main__': unittest.main()\n"
)
BY_FILE = {"test_0.py::test_op": "fail", "test_1.py::test_op": "pass", "test_2.py::test_op": "pass"}
BY_CASE = {
    "test_ops.py::T::test_0": "fail",
    "test_ops.py::T::test_1": "pass",
    "test_ops.py::T::test_2": "pass",
}
CRASH = "import ctypes\ndef kernel(): ctypes.string_at(0)\n"


@pytest.fixture
def once(project):
    project.grow(1, three_breaks)

    def run(files, command="sh run.sh", tests=None, **flags):
        put(files)
        return run_once(project, command, tests, **flags)

    return run


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ({"run.sh": LOOP}, "sh run.sh"),
        ({"run.sh": "set -e\nfor f in test_*.py; do pytest $f; done"}, "sh run.sh"),
        ({"run.sh": "pytest -x > log.txt 2>&1"}, "sh run.sh"),
        ({"run.sh": "for f in test_*.py; do pytest $f & done; wait; pytest test_0.py --co"}, "sh run.sh"),
        ({"run.sh": "pytest | tee log.txt; ! grep FAILED log.txt"}, "sh run.sh"),
        ({"Makefile": "test:\n\t@pytest test_0.py\n\tpytest test_1.py::test_op test_2.py\n"}, "make test"),
        (
            {"go.py": "import pytest, sys\nsys.exit(max(pytest.main([f'test_{n}.py']) for n in range(3)))"},
            "python go.py",
        ),
    ],
)
def test_pytest_under_a_script(once, script, command):
    found = statuses(once(THREE_TESTS | script, command))
    del found[command]
    assert found == BY_FILE


@pytest.mark.parametrize(
    "command", ["python test_ops.py", "python -m unittest -f", "python -m unittest -b test_ops"]
)
def test_unittest(once, command):
    assert statuses(once({"test_ops.py": UNITTEST}, command)) == {command: "fail", **BY_CASE}


def test_unittests_fixtures_skips_and_imports(once):
    tests = """
import unittest
class A(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise KeyError('no model')
    def test_a(self): pass
class B(unittest.TestCase):
    @classmethod
    def tearDownClass(cls): raise OSError('leak')
    def test_last(self): pass
class C(unittest.TestCase):
    def test_places(self):
        with self.subTest('cpu'): self.fail('wrong')
        with self.subTest('gpu'): self.skipTest('no GPU')
    def test_cpu_only(self):
        with self.subTest('cpu'): pass
        with self.subTest('gpu'): self.skipTest('no GPU')
    @unittest.skip('later')
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
"""
    found = once({"test_a.py": tests, "test_b.py": "import gone"}, "python -m unittest")
    del found["python -m unittest"]
    assert {test.rpartition("::")[2]: outcome.summary for test, outcome in found.items()} == {
        "test_a": "KeyError: 'no model'",
        "test_last": "OSError: leak",
        "test_places": "AssertionError: wrong",
        "test_cpu_only": "pass",
        "test_skipped": "later",
        "test_known": "pass",
        "test_b.py": "ModuleNotFoundError: No module named 'gone'",
    }


@pytest.mark.parametrize("runner", ["pytest -q", "python -m unittest"])
def test_a_crash_or_a_hang_costs_one_test_although_its_output_is_hidden(once, runner):
    tests = (
        f"{CRASH}import time, unittest\nclass T(unittest.TestCase):\n    def test_a(self): kernel()\n"
        "    def test_b(self): print('waiting'); time.sleep(600)\n    def test_c(self): pass\n"
    )
    found = once({"test_x.py": tests, "run.sh": f"{runner} > log.txt 2>&1 || exit 1"}, timeout=6)
    assert [outcome.summary for test, outcome in found.items() if "::" in test] == [
        "killed by SIGSEGV in kernel (test_x.py:2)",
        "timed out",
        "pass",
    ]
    assert "*" not in found
    assert "pluggy" not in found["test_x.py::T::test_a"].text


def test_one_test_in_two_modes_and_two_folders_has_four_outcomes(once):
    test = "import os\ndef test_op(): assert os.environ['MODE'] == 'fp32'"
    script = "set -e\nfor d in a b; do cd $d; MODE=fp16 pytest -q; MODE=fp32 pytest -q; cd ..; done"
    found = once({"a/test_m.py": test, "b/test_m.py": test, "run.sh": script})
    assert statuses(found) == {"sh run.sh": "fail"} | {
        f"{folder}/test_m.py::test_op{turn}": status
        for folder in "ab"
        for turn, status in (("", "fail"), (" (2)", "pass"))
    }
    assert (
        found["b/test_m.py::test_op"].details["rerun"] == "(cd b && MODE=fp16 pytest -q test_m.py::test_op)"
    )


def test_a_rerun_imports_only_the_files_that_it_needs(once):
    files = {name: f"open('imported', 'a').write(__name__)\n{text}" for name, text in THREE_TESTS.items()}
    assert statuses(once(files | {"run.sh": LOOP}, tests=["test_1.py::test_op"])) == {
        "test_1.py::test_op": "pass"
    }
    assert Path("imported").read_text() == "test_1"


@pytest.mark.parametrize(
    "script",
    [
        "d=$(mktemp -d); cp test_0.py $d; pytest $d",
        "python -c 'import unittest\nclass T(unittest.TestCase):\n def test_a(s): s.fail()\nunittest.main()'",
    ],
)
def test_tests_that_no_other_run_would_know_are_left_to_the_exit_code(once, script):
    assert statuses(once(THREE_TESTS | {"run.sh": script})) == {"sh run.sh": "fail"}


def test_a_runner_that_a_test_starts_is_not_the_suite(once):
    outer = "import subprocess\ndef test_outer(): assert subprocess.call(['pytest', 'test_0.py']) == 1"
    found = once(THREE_TESTS | {"test_outer.py": outer, "run.sh": "pytest test_outer.py"})
    assert statuses(found) == {"sh run.sh": "pass", "test_outer.py::test_outer": "pass"}


@pytest.mark.parametrize("command", ["pytest -s", "pytest", "sh run.sh"])
def test_what_a_passing_test_prints_is_kept(once, command):
    tests = "import os\ndef test_a(): print('max:1e-07'); os.system('echo from C')\n"
    tests += "def test_b(capfd): os.system('echo mine'); assert capfd.readouterr().out == 'mine\\n'"
    found = once({"test_x.py": tests, "run.sh": "pytest -sv"}, command)
    assert found["test_x.py::test_a"].text == "max:1e-07\nfrom C"
    assert set(statuses(found).values()) == {"pass"}


def test_a_skipped_subtest_erases_no_failed_one(once):
    tests = "def test_a(subtests):\n    with subtests.test(): assert False\n"
    tests += "    with subtests.test(): __import__('pytest').skip()"
    assert statuses(once({"test_x.py": tests}, "pytest")) == {"test_x.py::test_a": "fail"}


def test_groups_of_xdist_can_be_rerun(once):
    tests = (
        f"{CRASH}import pytest\n@pytest.mark.xdist_group('gpu')\ndef test_a(): pass\ndef test_b(): kernel()"
    )
    command, flags = "pytest -n 1 --dist loadgroup", {"with_": ["pytest-xdist"]}
    found = once({"test_x.py": tests}, command, **flags)
    (grouped,) = (test for test in found if "test_a" in test)  # some versions add `@gpu`
    assert statuses(found) == {grouped: "pass", "test_x.py::test_b": "fail"}
    assert statuses(once({}, command, [grouped], **flags)) == {grouped: "pass"}


def test_an_old_failure_hides_neither_a_test_nor_the_scripts_own_step(project):
    project.grow(6, lambda i: f"{three_breaks(i)}\nEXPORTS = {i < 5}")
    put(THREE_TESTS | {"run.sh": "set -e\npytest -q\npython -c 'import pkg; assert pkg.EXPORTS'"})
    result = project.bisect("--out", "out", "--", "sh", "run.sh")
    assert prs(result) == [[102], [104], [105]]
    assert [f["tests"] for f in result["findings"]] == [["test_1.py::test_op"], ["test_2.py::test_op"], ["*"]]
    assert "\npytest -q test_1.py::test_op\n" in Path("out/report.md").read_text()


def test_steps_keep_the_script_if_a_test_fails_otherwise_without_it(project):
    project.grow(2, lambda i: f"OK = {not i}")
    test = "import pkg\ndef test_model():\n    open('exported.txt')\n    assert pkg.OK"
    put({"test_x.py": test, "run.sh": "echo 1 > exported.txt; pytest; code=$?; rm exported.txt; exit $code"})
    assert prs(project.bisect("--out", "out", "--", "sh", "run.sh")) == [[101]]
    assert "\nsh run.sh\n" in Path("out/report.md").read_text()


def test_a_script_that_expects_a_failure_and_one_named_by_test_are_judged_as_before(project):
    project.grow(3, lambda i: f"BROKEN = {[0] if i < 2 else []}")
    put(THREE_TESTS | {"run.sh": "! pytest test_0.py"})
    for options in ([], ["--test", "sh run.sh"]):
        result = project.bisect(*options, "--", "sh", "run.sh")
        assert (prs(result), result["findings"][0]["tests"]) == ([[102]], ["sh run.sh"])


def test_a_module_that_both_ends_lack_is_named(project):
    project.grow(2, three_breaks)
    put({"test_x.py": "import paddlenlp_ops"})
    said = wheelhound("bisect", *project.options(), "--", "pytest", code=1).stdout
    assert "for want of the module paddlenlp_ops" in said
    assert "older" not in said


def test_watch_and_compare_see_the_tests_of_a_script(project):
    configure(project.grow(1, three_breaks), '[suites.all]\ncommand = "sh run.sh"')
    put(THREE_TESTS | {"run.sh": "pytest -q"})
    assert actions(tick()) == ["baseline"]
    project.grow(2, three_breaks)
    assert actions(tick()) == ["filed"]
    assert titles() == ["test_1.py failing since PR #102 on main"]
    said = wheelhound("compare", "--base", project.commits[0], "--head", "main", code=1).stdout
    assert "New failures: 1, also failing on" in said


def unittest_file(*checks, top="import os, pkg"):
    cases = "".join(f"    def test_{n}(self): assert {check}\n" for n, check in enumerate(checks))
    return f"{top}\nimport unittest\nclass T(unittest.TestCase):\n{cases}unittest.main()\n"


@pytest.fixture
def blamed(project):
    """The PRs that are named without a doubt, among commits whose pkg.N counts up."""
    project.grow(6, lambda i: f"N = {i}")

    def search(files, code=0):
        put(files)
        findings = project.bisect("--", "sh", "run.sh", code=code)["findings"]
        return [f["suspects"][0]["pr"] for f in findings if not f["doubts"]]

    return search


@pytest.mark.parametrize(
    "script",
    [
        "set -e\nrm -f model.txt\npython test_export.py\npython test_infer.py",
        "rm -f model.txt\npython test_export.py\npython -c \"assert int(open('model.txt').read()) < 4\"",
        "set -e\nmkdir work\npython test_export.py\npython test_infer.py\nrmdir work",
    ],
)
def test_a_step_that_needs_a_passing_test_is_seen_behind_an_old_failure(blamed, script):
    files = {
        "test_export.py": unittest_file("False", "open('model.txt', 'w').write(str(pkg.N))"),
        "test_infer.py": unittest_file("int(open('model.txt').read()) < 4"),
    }
    assert blamed(files | {"run.sh": script}) == [104]


RETRY = "for m in fp32 fp16 int8; do export MODE=$m; python test_a.py || python test_a.py || bugs=1; done"
SHIFT = "for m in $(python -c \"import pkg; print('fp32 fp16 int8' if pkg.N < 3 else 'fp32 int8')\"); do"


@pytest.mark.parametrize(
    ("script", "passes", "named", "code"),
    [
        (RETRY, "dict(fp32=pkg.N >= 3, fp16=True, int8=False)", [], 1),
        (RETRY, "dict(fp32=False, fp16=pkg.N < 4, int8=True)", [104], 0),
        (f"{SHIFT} MODE=$m python test_a.py; done; true", "dict(fp32=True, fp16=True, int8=False)", [], 0),
    ],
)
def test_repeats_are_compared_with_their_like(blamed, script, passes, named, code):
    assert (
        blamed({"test_a.py": unittest_file(f"{passes}[os.environ['MODE']]"), "run.sh": script}, code) == named
    )


def test_each_file_that_dies_before_its_runner_has_an_outcome(blamed):
    files = {
        "test_a.py": unittest_file("True", top="import pkg; pkg.N < 2 or pkg.gone"),
        "test_b.py": unittest_file("True", top="import ctypes, pkg; pkg.N < 4 or ctypes.string_at(0)"),
        "test_c.py": unittest_file("True"),
    }
    assert blamed(files | {"run.sh": "for f in test_*.py; do python $f; done"}) == [102, 104]


def test_the_line_that_reruns_a_test_keeps_pythons_options(once):
    found = once(THREE_TESTS, "python -W error -m pytest")
    assert found["test_0.py::test_op"].details["rerun"] == "python -W error -m pytest test_0.py::test_op"
