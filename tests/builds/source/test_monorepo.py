"""Packages in folders of their own, and their siblings."""

import pytest
from repos import codes, module, package
from world import prs, returns

from wheelhound._core.errors import NoBuild
from wheelhound.builds.source.monorepo import Monorepo

NAMED = '[project]\nname = "{}"\n'.format


def folder_of(files, *arguments):
    return Monorepo(files, lambda paths: {path: files[path] for path in paths}).folder_of(*arguments)


@pytest.mark.parametrize(
    ("files", "folder"),
    [
        ({"pyproject.toml": NAMED("umbrella"), "libs/a/pyproject.toml": NAMED("My_Pkg")}, "libs/a/"),
        ({"pyproject.toml": "[tool.ruff]", "py/setup.py": "setup(name=NAME)"}, "py/"),
        ({"a/setup.py": "setup(name='a')", "b/setup.py": "setuptools.setup(\n    name='my-pkg')"}, "b/"),
        ({"a/setup.py": "", "b/setup.py": "", "b/setup.cfg": "[metadata]\nname = my-pkg"}, "b/"),
        ({"a/setup.py": "", "b/setup.py": "", "b/src/my_pkg/__init__.py": ""}, "b/"),
        ({"setup.py": "", "b/pyproject.toml": '[tool.poetry]\nname = "my-pkg"'}, "b/"),
        ({"setup.py": "setup(name=NAME)", "tests/data/pyproject.toml": NAMED("my-pkg")}, ""),
        ({"pyproject.toml": "not toml [", "setup.py": ""}, ""),
    ],
)
def test_where_the_package_is(files, folder):
    assert folder_of(files, "my-pkg[extra]") == folder


def test_what_cannot_be_found_names_the_remedy():
    files = {"a/setup.py": "", "b/setup.py": ""}
    assert [folder_of(files, "pkg", given) for given in ("b", "./b/", ".")] == ["b/", "b/", ""]
    for given in (None, "c"):
        with pytest.raises(NoBuild, match="--subdirectory"):
            folder_of(files, "pkg", given)


def test_a_package_that_moves_in_mid_range(repo):
    for number in range(8):
        folder, inner = ("", "") if number < 2 else ("libs/pkg/", "src/")
        root = package("", "umbrella") if folder else {}
        repo.commit(root | package({f"{inner}pkg/__init__.py": module(number)}, folder=folder))
        if version := {0: "1.0", 7: "1.1"}.get(number):
            repo.release(version, folder=folder)
    assert prs(repo.bisect("--build")) == [[103]]
    assert sorted(repo.built()) == [2, 3]


def test_a_sibling_that_no_index_has_comes_from_the_same_commit(repo):
    for number in range(6):
        version = f"0.{number}.dev0"
        own = package("from core import value\n", folder="a/", needs=[f"core=={version}"])
        core = package(returns(1 + (number >= 3)), "core", "b/", version, ["iniconfig"])
        repo.commit(own | core)
    result = repo.bisect(
        "--build", good=repo.commits[0], bad="main", check="import iniconfig, pkg\nassert pkg.value() == 1"
    )
    assert (prs(result), codes(result, "doubts")) == ([[103]], [])
    assert result["findings"][0]["changed_files"] == ["core/__init__.py"]
