"""A commit's own requirements are part of it, and a dependency is known by its content."""

import json
from pathlib import Path

import pytest
from world import BUILDABLE, CHECK, prs, returns, wheelhound

from wheelhound.workflows.sample import write_wheel

USES_DEP = "from dep import value\n"
MAY_USE_DEP = "try:\n    from dep import value\nexcept ImportError:\n    value = lambda: 1\n"


@pytest.fixture
def index(project, server):
    """Release 2 of `dep` breaks the check."""
    for version in (1, 2):
        project.release(str(version), returns(version), name="dep")
    return ["--index-url", f"{server.url}/index"]


@pytest.mark.parametrize(
    ("source", "before", "after", "change"),
    [
        (USES_DEP, "dep<2", "dep", "dep 1 → 2"),
        (USES_DEP, "dep<2", "", "dep 1 → none"),
        (MAY_USE_DEP, "", "dep", "dep none → 2"),
    ],
    ids=["lifts a cap", "drops one", "adds one"],
)
def test_a_pr_that_changes_only_a_requirement(project, index, source, before, after, change):
    project.grow(3, lambda i: source, requires=before).grow(3, lambda i: source, requires=after)
    (finding,) = project.bisect(*index)["findings"]
    assert (finding["suspects"][0]["pr"], finding["cause"], finding["doubts"]) == (103, "dependency", [])
    assert finding["notes"][0] == {"code": "dependency", "values": {"changes": change}}
    assert finding["package"] == change.split()[0]
    ends = ["--base", project.wheel(2), "--head", project.wheel(3)]
    compared = wheelhound("compare", "--json", *index, *ends, "--", "python", "check.py", code=1)
    assert [case["change"] for case in json.loads(compared.stdout)["cases"]] == ["new_failure"]


def test_a_good_end_that_lacks_a_later_cap_gets_the_bad_ends_dependencies(project, index):
    source = "import dep\ndef value():\n    return dep.value() * {}\n"
    for number in range(6):
        project.commit(source.format(1 + (number >= 4)), requires="dep<2" if number >= 2 else "dep")
    result = project.bisect(*index)
    assert (prs(result), result["set_aside"]) == ([[104]], [])
    assert [note["code"] for note in result["findings"][0]["notes"]] == ["held_dependencies"]


@pytest.mark.parametrize("where", ["path", "url", "index", "folder"])
def test_a_dependency_rebuilt_under_the_same_version(project, server, where):
    write_wheel(Path("app-1-py3-none-any.whl"), {"app.py": ""})
    Path("check.py").write_text(CHECK)
    wheel = project.root / "build/pkg-0.0.0-py3-none-any.whl"
    options = {
        "path": ["--with", wheel],
        "url": ["--with", f"pkg @ {server.url}/build/{wheel.name}"],
        "index": ["--with", "pkg", "--index-url", f"{server.url}/index"],
        "folder": ["--with", project.root / "source"],
    }[where]
    for value in (1, 2):
        write_wheel(wheel, {"pkg/__init__.py": returns(value)})
        project.release("1", returns(value))
        for name, text in (BUILDABLE | {"pkg/__init__.py": returns(value)}).items():
            (project.root / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            (project.root / "source" / name).write_text(text)
        wheelhound("run", *options, "app-1-py3-none-any.whl", "--", "python", "check.py", code=value - 1)


def test_a_bound_with_a_wildcard_is_read_as_old_installers_did(project, index):
    source = "import dep\ndef value():\n    return {}\n"
    project.grow(3, lambda i: source.format(1 + (i >= 2)), requires="dep (>=1.*)")
    assert prs(project.bisect(*index)) == [[102]]
