"""Bytecode is shared between builds, and changes no outcome."""

from pathlib import Path

import pytest
from world import CHECK, breaks_at, prs, wheelhound


def test_bytecode_is_shared_and_never_stale(project):
    project.grow(6, lambda i: {"pkg/__init__.py": breaks_at(3)(i), "pkg/stable.py": ""})
    check = "import importlib.util as u, os\ncached = u.find_spec('pkg.stable').cached\n"
    check += f"open('cached.log', 'a').write(str(int(os.path.exists(cached))))\nimport pkg.stable\n{CHECK}"
    assert prs(project.bisect(check=check)) == [[103]]
    assert Path("cached.log").read_text().rstrip("1") == "0"


@pytest.mark.parametrize("warns", ["y = x is 1", r"y = '\d'"])
def test_a_warning_from_the_compiler_shows_on_a_warm_cache(project, warns):
    project.grow(6, lambda i: f"x = 1\n{warns if i >= 4 else ''}\n")
    project.bisect("--scan", check="import pkg", code=1)
    assert prs(project.bisect("--", "python", "-W", "error", "-c", "import pkg")) == [[104]]


def test_a_source_that_the_test_edits_is_never_served_stale(project):
    project.grow(2, lambda i: {"pkg/edited.py": "V = 1\n", "pkg/__init__.py": breaks_at(1)(i)})
    ends = ["--base", project.wheel(0), "--head", project.wheel(1), "--", "python", "-c"]
    wheelhound("compare", *ends, "import pkg.edited")
    check = (
        "import os, pkg\nos.system(f'sed -i s/1/2/ {pkg.__path__[0]}/edited.py')\nfrom pkg.edited import V\n"
    )
    for script in (check + "assert V == 2", "from pkg.edited import V\nassert V == 1"):
        assert "passing: 1" in wheelhound("compare", *ends, script).stdout
