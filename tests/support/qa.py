"""Suites as QA writes them, and one run of such a suite."""

from pathlib import Path

from wheelhound._core import config
from wheelhound.builds.timeline import Point
from wheelhound.runners.suites.choose import choose
from wheelhound.runners.workspace import Workspace

LOOP = (
    'bugs=0\nfor file in test_*.py; do python -m pytest -q "$file" || bugs=$((bugs + 1)); done\nexit $bugs\n'
)


def three_breaks(i):
    """Test 0 always fails, commit 2 breaks test 1, and commit 4 breaks test 2."""
    return f"BROKEN = {[test for test, at in enumerate((0, 2, 4)) if i >= at]}"


THREE_TESTS = {f"test_{n}.py": f"import pkg\ndef test_op(): assert {n} not in pkg.BROKEN\n" for n in range(3)}


def put(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def run_once(project, command, tests=None, **flags):
    """The outcomes on the project's last commit, by test."""
    loaded = config.load(None, {"repo": str(project.repo), "wheel_url": project.template, **flags})
    (suite,), (name, environment) = choose(loaded, [], command.split()), loaded.first
    with Workspace(loaded) as workspace:
        point = Point.of(workspace.catalogue(environment).build(project.commits[-1]))
        return {o.test: o for o in workspace.runner(name, environment, suite).run(point, tests).outcomes}


def statuses(outcomes):
    return {test: outcome.status for test, outcome in outcomes.items()}
