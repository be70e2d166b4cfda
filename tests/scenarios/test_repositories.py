"""Histories in which the obvious commit is innocent."""

import pytest
from repos import codes, module, package
from world import CHECK, prs, returns

from wheelhound.workflows.sample import write_wheel

NEEDS_DATA = (
    "import os\ndef value(): return {} if os.path.exists(os.path.dirname(__file__) + '/t.dat') else 3\n"
)


def test_a_source_build_is_not_held_against_a_served_wheel(repo, tmp_path):
    for number in range(9):
        code = NEEDS_DATA.format(2 if number >= 7 else 1) + f"N = {number}\n"
        sha = repo.commit(package(code))
        if number % 4 == 0:
            write_wheel(
                tmp_path / sha / "pkg-1-py3-none-any.whl", {"pkg/__init__.py": code, "pkg/t.dat": ""}, ""
            )
    served = f"{tmp_path}/{{commit}}/pkg-1-py3-none-any.whl"
    result = repo.bisect("--build", "--wheel-url", served, good=repo.commits[0], bad="main")
    assert (prs(result), codes(result)) == ([[105, 106, 107, 108]], ["unlike_served"])


def test_a_release_that_stands_in_for_its_unbuildable_commit_is_a_doubt(repo):
    code = NEEDS_DATA.format(1)
    repo.commit(package(code) | {"generate.py": "raise SystemExit('no tool')"})
    repo.release("1.0", files={"pkg/__init__.py": code, "pkg/t.dat": ""})
    for number in range(3):
        repo.commit(package({"pkg/__init__.py": code, "pkg/n.py": f"N = {number}"}))
    repo.release("1.1")
    assert codes(repo.bisect("--build"), "doubts") == ["mixed"]


def test_no_commit_is_named_against_what_the_wheels_show(repo):
    def tree(data, number):
        code = "import os\ndef value(): return int(open(os.path.dirname(__file__) + '/v.txt').read())\n"
        return package({"pkg/__init__.py": code, "pkg/v.txt": data, "pkg/n.py": f"N = {number}"})

    repo.commit(tree("1", 0))
    repo.release("1.0", tag=None)
    repo.commit(tree("2", 0))
    repo.git("tag", "v1.0")
    repo.commit(tree("2", 1))
    repo.release("1.1")
    result = repo.bisect()
    assert (prs(result), codes(result, "doubts")) == ([[]], ["outside"])


def test_a_sibling_that_is_released_in_step_comes_from_the_commit(repo):
    write_wheel(repo.index / "core-1.0-py3-none-any.whl", {"core/__init__.py": returns(1)}, "")
    for number in range(6):
        version = "1.1.dev0" if number >= 4 else "1.0"
        own = package("from core import value", folder="pkg/", version=version, needs=[f"core=={version}"])
        repo.commit(own | package(module(number, 2), name="core", folder="core/", version=version))
    assert prs(repo.bisect("--build", good=repo.commits[0], bad="main")) == [[102]]


def test_a_commit_that_drops_a_requirement_is_found(repo):
    repo.grow(5, lambda i: package(module(i, 9), needs=["iniconfig"] if i < 3 else []))
    result = repo.bisect("--build", check=CHECK + "import iniconfig")
    assert (prs(result), result["findings"][0]["cause"]) == ([[103]], "dependency")


def test_a_history_that_was_merged_into_another_repository(repo):
    repo.grow(5)
    repo.git("checkout", "-q", "--orphan", "mono")
    repo.git("rm", "-rfq", ".")
    repo.commit({"OTHER": "x"})
    repo.git("merge", "-q", "--allow-unrelated-histories", "main", "-m", "Import pkg (#120)")
    repo.git("tag", "-f", "v1.1")
    assert prs(repo.bisect("--build")) == [[103]]


@pytest.mark.parametrize(("forks_broken", "doubts"), [(False, []), (True, ["in_branch"])])
def test_a_merged_branch_of_direct_commits(repo, forks_broken, doubts):
    repo.commit(package(returns(2 if forks_broken else 1)))
    repo.git("branch", "develop")
    repo.commit(package(module(0)))
    repo.release("1.0")
    repo.git("checkout", "-q", "develop")
    repo.commit(package(module(1)), "Tidy")
    culprit = repo.commit(package(module(3)), "Rewrite", "Grace")
    repo.git("checkout", "-q", "main")
    merge = repo.merge("develop", "Merge pull request #120 from o/develop")
    repo.release("1.1")
    result = repo.bisect("--build")
    assert result["findings"][0]["after"]["commit"] == (merge if forks_broken else culprit)
    assert codes(result, "doubts") == doubts


@pytest.mark.parametrize("text", ['project = "oops"', "[[project]]", "tool = 1\nbuild-system = 2"])
def test_a_fixture_with_an_odd_pyproject(repo, text):
    repo.grow(4, lambda i: package(module(i)) | {"tests/data/pyproject.toml": text})
    assert prs(repo.bisect("--build")) == [[103]]


def test_an_edited_builder_script_builds_anew(repo, tmp_path):
    script, build = tmp_path / "build.sh", "python -c 'import backend; backend.build_wheel(\".\")'"
    repo.grow(4)
    for text, expected in ((f"git checkout v1.0 -- pkg\n{build}", []), (build, [103])):
        script.write_text(text)
        assert prs(repo.bisect("--builder", f"sh {script}")) == [expected]
