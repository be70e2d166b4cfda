"""A release's commit is what its files show."""

import pytest
from repos import codes, module, package
from world import prs, returns, wheelhound

ALL = [[101, 102, 103, 104, 105]]


@pytest.mark.parametrize("tag", ["rel_{}", "pkg=={}", "another-name-{}", None])
def test_with_any_tag_or_none(repo, tag):
    result = repo.grow(tag=tag).bisect()
    assert (prs(result), codes(result, "doubts")) == (ALL, [])


@pytest.mark.parametrize("tag", ["pkg-{}", None])
def test_a_misleading_tag_is_not_believed(repo, tag):
    repo.grow(tag=tag).git("tag", "1.0", repo.commits[3])
    assert prs(repo.bisect()) == ALL
    assert prs(repo.bisect("--build", bad="main")) == [[103]]


def test_a_tag_before_a_commit_that_only_adds_a_file(repo):
    repo.commit(package(module(0)))
    repo.release("1.0")
    repo.commit(package(module(1)))
    repo.git("tag", "v1.1")
    repo.commit(package({"pkg/__init__.py": module(1), "pkg/plugin.py": "x = 1\n"}))
    repo.release("1.1", tag=None)
    assert prs(repo.bisect(check="import pkgutil, pkg\nassert not pkgutil.get_loader('pkg.plugin')")) == [
        [101, 102]
    ]


def test_without_tags_commits_with_the_same_python_are_all_suspects(repo):
    repo.grow(tree=lambda i: package({"pkg/__init__.py": returns(1 + (i >= 3)), "notes": str(i)}), tag=None)
    assert prs(repo.bisect()) == ALL


@pytest.mark.parametrize(
    "change", [lambda text: text.replace("\n", "\r\n"), lambda text: f"{text}__version__ = '9'\n"]
)
def test_a_build_may_stamp_the_version_or_change_line_endings(repo, change):
    for number, version in ((0, "1.0"), (3, None), (4, "1.1")):
        repo.commit(package(module(number)))
        if version:
            repo.release(version, files={"pkg/__init__.py": change(module(number)), "pkg/made.py": "x = 1"})
    result = repo.bisect()
    assert (prs(result), codes(result, "doubts")) == ([[101, 102]], [])


def test_a_release_that_is_not_in_the_repository_is_said_at_once(repo):
    repo.grow().release("1.2", files={"pkg/__init__.py": returns(1) + "other = 1\n"})
    repo.release("1.3", files={"pkg/__init__.py": returns(2) + "other = 2\n"})
    done = wheelhound(
        "bisect", *repo.options("1.2", "1.3"), "--", "python", "-c", "import pkg; assert pkg.value() == 1"
    )
    assert "no commit of the repository matches the files of 1.3" in done.stderr.splitlines()[0]
    assert "Change" not in done.stdout


@pytest.mark.parametrize("broken", ["1.1", "1.0"])
def test_no_range_is_claimed_when_the_commits_do_not_show_the_change(repo, broken):
    """The release was packaged wrongly: it lacks a file, or has one that its commit does not make."""
    source = "import os\ndef value():\n    return 2 - os.path.exists(__path__[0] + '/table.txt')\n"
    for number in range(6):
        files = {"pkg/__init__.py": f"{source}N = {number}\n"}
        repo.commit(package(files | ({"pkg/table.txt": ""} if broken == "1.1" else {})))
        if version := {0: "1.0", 5: "1.1"}.get(number):
            repo.release(version, files=files | ({"pkg/table.txt": ""} if version == "1.0" else {}))
    result = repo.bisect("--build")
    assert (prs(result), codes(result)) == ([[]], ["not_in_commits"])
