"""A library that the build lost is not a machine fault."""

import pytest
from world import prs, returns, wheelhound

LOADS = "import ctypes\ndef value():\n    raise OSError('{}: cannot open shared object file: No such file')\n"


def test_a_library_of_the_packages_own(project):
    project.grow(6, lambda i: LOADS.format("libcustom_ops.so") if i >= 4 else returns(1))
    assert prs(project.bisect()) == [[104]]


@pytest.mark.parametrize("bundled", [True, False])
def test_a_system_library_is_the_builds_only_if_the_good_build_brings_it(project, bundled):
    libraries = {"pkg/libs/libcudnn.so.8": ""} if bundled else {}
    project.grow(4, lambda i: {"pkg/__init__.py": returns(1)} | libraries)
    project.grow(2, lambda i: LOADS.format("libcudnn.so.8"))
    if bundled:
        assert prs(project.bisect()) == [[104]]
    else:
        assert "missing library" in project.bisect(code=3)
    ends = ["--base", project.wheel(3), "--head", project.wheel(4)]
    wheelhound("compare", *ends, "--", "python", "check.py", code=1 if bundled else 3)
