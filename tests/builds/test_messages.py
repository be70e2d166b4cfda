import pytest

from wheelhound.builds.messages import pull_request, review_url


@pytest.mark.parametrize(
    ("message", "number"),
    [
        ("Fix gelu (#50915)", 50915),
        ("Merge pull request #12 from ada/fix-(#3)", 12),
        ("Merge pull request 'Undo (#3)' (#12) from fix into main", 12),
        ('Revert "[Feature] Fp16 training for resnet50 (#14850)" (#14983)', 14983),
        ('Revert "[Feature] Fp16 training for resnet50 (#14850)"', None),
        ("[cherry-pick] support layer_norm fp16 in dygraph amp (#30430) (#30566)", 30566),
        ("[Cherry-pick] Layer norm fp16 (#29169 #29434)", None),
        ("【Hackathon】修复 gelu（#77）", 77),
        ("Fixes #12 at last", None),
        ("PR #13: Fix gelu\n\nPiperOrigin-RevId: 77", 13),
        ("Fix gelu\n\nImported from GitHub PR https://github.com/o/r/pull/13", 13),
        ("Fix gelu\n\nCOPYBARA_INTEGRATE_REVIEW=https://github.com/o/r/pull/13 from ada:fix 1a2b3c", 13),
        ("Fix gelu\n\nPull Request resolved: https://github.com/o/r/pull/13\nDifferential Revision: D77", 13),
        ("Fix gelu (#5)\n\nPull Request resolved: https://github.com/o/r/pull/13", 13),
        ("Fix gelu\n\nPull Request resolved: https://github.com/o/another/pull/13", None),
        ("Fix gelu\n\nReviewed-on: https://gitea.example/o/r/pulls/13", 13),
        ("Merge branch 'fix' into 'main'\n\nFix gelu\n\nCloses #5\n\nSee merge request group/sub/r!13", 13),
        ("Fix gelu\n\nPart-of: <https://gitlab.example/o/r/-/merge_requests/13>", 13),
        ("Merged in fix (pull request #13)", 13),
        ("Fix gelu\n\nThis undoes https://github.com/o/r/pull/13\nFixes: #14", None),
        ('Revert "Fix (#13)"\n\nReverted https://github.com/o/r/pull/13 on behalf of Ada', None),
    ],
)
def test_the_pr_that_merged_a_commit(message, number):
    subject, _, body = message.partition("\n\n")
    found = pull_request(subject, body, "r")
    assert (found and found.number) == number


def test_a_review_without_a_pr_has_its_page():
    assert review_url("Differential Revision: https://reviews.example/D77") == "https://reviews.example/D77"
