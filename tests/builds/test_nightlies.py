"""Nightlies follow their branch."""

import pytest
from repos import codes, module, package
from world import bisect, prs, spans, wheelhound


def nightly(repo, version, number, records=True, commit=None):
    sha = commit or repo.commits[-1]
    stamp = {"pkg/version.py": f"commit = '{sha}'\n"} if records else {}
    repo.release(version.format(sha[:11]), tag=None, files={"pkg/__init__.py": module(number), **stamp})


@pytest.fixture(params=["3.4.0.post202501{:02}+{{}}", "3.4.0.dev202501{:02}"])
def two_branches(request, repo):
    """The release branch broke on day 3, and main on day 5."""
    repo.commit(package(module(0)))
    nightly(repo, "3.4.0.dev20250101", 0)
    repo.git("branch", "release")
    for day, number in ((2, 1), (3, 9), (4, 2), (5, 3), (6, 8)):
        on_main = number < 8
        repo.git("checkout", "-q", "main" if on_main else "release")
        repo.commit(package(module(number)))
        nightly(repo, ("3.5.0.dev202501{:02}" if on_main else request.param).format(day), number)
    repo.git("checkout", "-q", "main")
    return repo


def test_another_branchs_nightlies_are_left_out(two_branches):
    result = two_branches.bisect("--pre", good="2025-01-01", bad="2025-01-06")
    assert spans(result) == [("regression", "3.5.0.dev20250104", "3.5.0.dev20250105")]
    assert prs(result) == [[104]]


def test_and_so_they_are_without_a_repository(two_branches):
    result = bisect("--package", "pkg", "--index-url", two_branches.index, "--pre", "--good", "2025-01-01")
    assert spans(result) == [("regression", "3.5.0.dev20250104", "3.5.0.dev20250105")]


def test_the_newest_is_that_of_the_branch(two_branches):
    options = [*two_branches.options()[:6], "--pre", "--branch", "release", "2025-01-31"]
    assert wheelhound("run", *options, "--", "python", "-c", "import pkg; print(pkg.N)").stdout == "8\n"


def test_one_days_nightlies_go_by_history_and_not_by_hash(repo):
    for number in range(8):
        repo.commit(package(module(number)))
        nightly(repo, f"1.0.dev20250101+g{'fedcba98'[number]}", number)
    result = repo.bisect(good="1.0.dev20250101+gf", bad="1.0.dev20250101+g8")
    assert (prs(result), result["findings"][0]["kind"]) == ([[103]], "regression")


def test_nightlies_from_a_branch_of_copies(repo):
    repo.grow()
    copy = []
    for number in (0, 2, 4, 5):
        sha, day = repo.commits[number], f"2025-01-0{number + 1}"
        message = f"{day} nightly release ({sha})"
        copy = ["-p", repo.git("commit-tree", *copy, "-m", message, f"{sha}^{{tree}}")]
        repo.git("update-ref", "refs/heads/nightly", copy[1])
        nightly(repo, f"2.0.dev{day.replace('-', '')}+cpu", number, commit=copy[1])
    ends = {"good": "2.0.dev20250101", "bad": "2.0.dev20250106"}
    assert prs(repo.bisect(**ends)) == [[103, 104]]
    assert prs(repo.bisect("--build", **ends)) == [[103]]


def test_a_nightly_whose_commit_nothing_shows_gets_a_window_by_date(repo):
    for number in range(12):
        repo.commit({"native.c": str(number)})
        if number in (4, 6):
            nightly(repo, f"1.0.dev202501{number + 1:02}", number - 3, records=False)
    result = repo.bisect(good="1.0.dev20250105", bad="1.0.dev20250107")
    assert (prs(result), codes(result)) == ([[103, 104, 105, 106, 107]], ["by_date", "by_date"])
