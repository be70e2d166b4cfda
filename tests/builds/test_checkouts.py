from pathlib import Path

import pytest
from world import returns

from wheelhound.builds.checkouts import clone_url, source_of


@pytest.mark.parametrize(
    ("remote", "public"),
    [
        ("https://example.com/qa/tests.git", "https://example.com/qa/tests.git"),
        ("https://ada:hunter2@example.com/qa/tests", "https://example.com/qa/tests"),
        ("git@example.com:qa/tests.git", "https://example.com/qa/tests.git"),
        ("ssh://git@example.com:2222/qa/tests.git", "https://example.com/qa/tests.git"),
        ("/srv/tests.git", None),
        ("file:///srv/tests.git", None),
    ],
)
def test_a_remote_is_given_as_a_stranger_can_clone_it(project, remote, public):
    project.git("remote", "add", "upstream", remote)
    assert clone_url(str(project.repo)) == public


def test_a_checkout_is_published_when_a_clone_has_its_code(project):
    commit = project.commit(returns(1))
    project.git("checkout", "-qf", "main")
    folder = str(project.repo / "pkg")
    assert (source_of(folder).commit, source_of(folder).is_published) == (commit, False)
    project.git("update-ref", "refs/remotes/origin/main", commit)
    Path(folder, "result.log").write_text("")
    assert source_of(folder).is_published
    Path(folder, "test_new.py").write_text("")
    assert not source_of(folder).is_published
