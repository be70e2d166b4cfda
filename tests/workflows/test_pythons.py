"""With no --python, a range that the default cannot run gets another."""

import sys

import pytest
from repos import codes, module, package
from world import bisect, prs, returns, spans

from wheelhound.builds import interpreter

OWN = sys.version_info[1]


@pytest.fixture
def other(isolated):
    minors = interpreter.installed() - {OWN}
    if not minors:
        pytest.skip("there is no second Python")
    return min(minors, key=lambda minor: (abs(minor - OWN), minor))


def test_releases_with_wheels_for_another_python(project, server, other):
    for version, value in (("1.0", 1), ("1.1", 2)):
        project.release(
            version, returns(value), tag=f"py3{other}-none-any", **{"requires-python": f"==3.{other}.*"}
        )
    result = bisect(*server.index, "--good", "1.0", "--bad", "1.1")
    assert spans(result) == [("regression", "1.0", "1.1")]
    assert result["findings"][0]["notes"][0]["values"] == {"chosen": f"3.{other}", "default": f"3.{OWN}"}


def test_a_good_end_that_does_not_import_on_the_default(repo, other):
    guard = f"import sys\nassert sys.version_info[1] != {OWN}\n"
    repo.grow(tree=lambda i: package(guard + module(i)))
    result = repo.bisect("--build")
    assert (prs(result), "other_python" in codes(result)) == ([[103]], True)
    assert repo.bisect("--build", "--python", f"3.{OWN}", code=1)["findings"] == []


def test_a_test_that_simply_fails_is_run_on_no_other(repo, other):
    result = repo.grow(tree=lambda i: package(module(i, culprit=0))).bisect(code=1)
    assert (result["notes"], result["stats"]["runs"]) == ([], 4)
