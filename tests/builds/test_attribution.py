"""Backports and merges lead to the original PR and its author, and only on evidence."""

from pathlib import Path

import pytest
from repos import codes, module, package
from world import prs

from wheelhound._core.home import Home
from wheelhound.builds.attribution import attributed
from wheelhound.builds.git import Repository

BOT = "patchback[bot]"


def named(repo, sha):
    repository = Repository(str(repo.path), Home())
    (commit,) = attributed(repository, [repository.entry(sha)])
    return commit.pr, commit.original_pr, commit.author


@pytest.fixture(params=["squash", "merge"])
def original(request, repo):
    """Grace's PR 13 is on main, and `stable` is checked out."""
    repo.commit({"a": "0"})
    repo.git("branch", "stable")
    if request.param == "squash":
        sha = repo.commit({"a": "1"}, "Speed up gelu (#13)", "Grace")
    else:
        repo.git("checkout", "-qb", "topic")
        sha = repo.commit({"a": "1"}, "Speed up gelu", "Grace")
        repo.git("checkout", "-q", "main")
        repo.merge("topic", "Merge pull request #13 from grace/topic")
    repo.git("checkout", "-q", "stable")
    return sha


@pytest.mark.parametrize(
    "message",
    [
        "Speed up gelu (#13) (#90)\n\n(cherry picked from commit {})",
        "Another title (#90)\n\n(cherry picked from commit {})",
        "Backport PR #13 on branch 2.1.x (Speed up gelu) (#90)",
        "[PR #13/1a2b3c4d backport][3.9] Speed up gelu (#90)",
        "[3.12] gh-7: Speed up gelu (GH-13) (#90)",
        "[cherry-pick] gelu (#13) (#90)",
        "Speed up gelu (#13) (#90)",
        "Faster gelu (#90)\n\nBackport of #13.",
    ],
)
def test_a_backport(repo, original, message):
    sha = repo.commit({"a": "1"}, message.format(original), BOT)
    repo.git("checkout", "-q", "main")
    assert named(repo, sha) == (90, 13, "Grace")


@pytest.mark.parametrize("branch", ["backport-13", "patchback/backports/8.3.x/1a2b3c4/pr-13"])
def test_a_backport_that_is_merged(repo, original, branch):
    repo.git("checkout", "-qb", "work")
    repo.commit({"a": "1"}, "Speed up gelu", "Porter")
    repo.git("checkout", "-q", "stable")
    assert named(repo, repo.merge("work", f"Merge pull request #90 from o/{branch}")) == (90, 13, "Grace")


@pytest.mark.parametrize(
    "message",
    [
        "Mend a crash (#12) (#90)",
        "Backport the fix for #12 (#90)",
        "Follow up on #13 (#90)",
        "Mend a crash (#13) (#90)",
        'Revert "Speed up gelu (#13)" (#90)',
        '[1.1] Revert "Speed up gelu (#13)" (#90)',
        'Revert "Backport PR #13 on branch 2.1.x (Speed up gelu)" (#90)',
        "[1.1] Mend the slowdown from #13 (#90)",
        "Rewrite it all (#90)\n\n* Rewrite\n\n* Speed up gelu (#13)\n\n(cherry picked from commit {})",
    ],
)
def test_a_number_alone_is_no_evidence(repo, original, message):
    assert named(repo, repo.commit({"a": "2"}, message.format(original), "Linus")) == (90, None, "Linus")


def test_a_backport_of_two_is_neither(repo, original):
    repo.git("checkout", "-q", "main")
    repo.commit({"a": "2"}, "Mend relu (#14)")
    repo.git("checkout", "-q", "stable")
    assert named(repo, repo.commit({"a": "2"}, "Backport PR #13 and #14 (#90)", "Linus")) == (
        90,
        None,
        "Linus",
    )


@pytest.mark.parametrize(
    "messages",
    [
        ["Rewrite it all", "Speed up gelu\n\n(cherry picked from commit {})"],
        ["Mend one (#7)", "Mend two (#8)"],
    ],
)
def test_a_pr_of_its_own_commits(repo, original, messages):
    repo.git("checkout", "-qb", "work")
    for number, message in enumerate(messages):
        repo.commit({"a": f"x{number}"}, message.format(original), "Linus")
    repo.git("checkout", "-q", "stable")
    assert named(repo, repo.merge("work", "Merge pull request #90 from linus/work")) == (90, None, "Linus")


def test_a_bot_is_not_named_when_the_original_is_not_in_the_clone(repo):
    sha = repo.commit({}, f"Fix (#13) (#90)\n\n(cherry picked from commit {'ab' * 20})", BOT)
    assert named(repo, sha) == (90, 13, "")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Merge branch 'stable'", (None, 13, "Grace")),
        ("Merge pull request #50 from o/stable", (50, 13, "Grace")),
        ("Merge pull request #50 from grace/fix", (50, None, "Grace")),
        ("Merge pull request #50 from grace/main", (50, None, "Grace")),
    ],
)
def test_a_merge_of_one_commit(repo, message, expected):
    repo.commit({"a": "0"})
    repo.git("checkout", "-qb", "side")
    repo.commit({"a": "1"}, "Mend gelu (#13)", "Grace")
    repo.git("checkout", "-q", "main")
    assert named(repo, repo.merge("side", message)) == expected


def test_the_report_leads_with_the_original_and_mentions_its_author(repo):
    repo.git("remote", "add", "origin", "https://github.com/o/r.git")
    repo.commit(package(module(0)))
    repo.release("1.0")
    repo.git("branch", "stable")
    original = repo.commit(package(module(3)), "Speed up (#13)", "Grace")
    repo.git("checkout", "-q", "stable")
    repo.commit(package(module(3)), f"Speed up (#13) (#90)\n\n(cherry picked from commit {original})", BOT)
    repo.release("1.1")
    result = repo.bisect("--out", "out")
    assert (prs(result), result["findings"][0]["mention"]) == ([[90]], ["grace"])
    report = Path("out/report.md").read_text()
    assert "since PR #13" in report.replace("\\", "")
    assert "patchback" not in report
    assert report.index("/o/r/pull/13") < report.index("/o/r/pull/90")


def test_the_search_goes_on_inside_a_merged_stable_branch(repo):
    repo.commit(package(module(0)))
    repo.release("1.0")
    repo.git("checkout", "-qb", "stable")
    repo.commit(package(module(1)), "Start 1.0.1")
    repo.commit(package(module(3)), "Speed up (#13)")
    repo.commit(package(module(4)), "Release 1.0.1")
    repo.git("checkout", "-q", "main")
    repo.commit()
    repo.merge("stable", "Merge branch 'stable'")
    repo.release("1.1")
    result = repo.bisect("--build")
    assert (prs(result), codes(result, "doubts")) == ([[13]], [])
    assert "brought_in" in codes(result)
