"""CODEOWNERS, as GitHub reads it."""

import pytest

from wheelhound.bisect.owners import owners


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("*", "a/b.py", True),
        ("*.cu", "phi/kernels/a.cu", True),
        ("/build/logs/", "build/logs/deep/a", True),
        ("/build/logs/", "src/build/logs/a", False),
        ("docs/*", "docs/a.md", True),
        ("docs/*", "docs/deep/a.md", False),
        ("apps/", "src/apps/a", True),
        ("**/logs", "a/b/logs/c", True),
        ("a/**/c.py", "a/x/y/c.py", True),
        ("broken\\", "broken", False),
    ],
)
def test_patterns(pattern, path, matches):
    assert owners(f"{pattern} @ada # why", [path]) == (["ada"] if matches else [])


def test_the_last_rule_decides_even_with_no_owner():
    rules = "* @all\n/pkg/ @org/team ada@example.com\n/pkg/vendor\n"
    assert owners(rules, ["pkg/vendor/a.py", "pkg/a.py"]) == ["org/team"]
