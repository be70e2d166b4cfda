"""With no --python, choose another Python when the default cannot run the range."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from wheelhound._core import notes
from wheelhound._core.config import Environment
from wheelhound._core.errors import MachineError, NoBuild, NoWheel, UsageError
from wheelhound._core.results import Result, SetAside
from wheelhound._core.run_results import RunResults
from wheelhound.builds import interpreter
from wheelhound.builds.tags import as_version
from wheelhound.builds.timeline import Point
from wheelhound.runners.runner import Runner
from wheelhound.runners.workspace import Workspace

_MOST_RUNS = 4
# Modules that Python has dropped, and that packages are known to have used.
_ONCE_STANDARD = {
    "asynchat",
    "asyncore",
    "audioop",
    "cgi",
    "crypt",
    "distutils",
    "imghdr",
    "imp",
    "lib2to3",
    "pipes",
}
_ADOPTION = timedelta(days=180)  # how long projects take to support a new Python


class PythonChooser:
    """For one suite in one environment, which `runner` has with the default Python."""

    def __init__(self, workspace: Workspace, runner: Runner, good: str | None, bad: str | None) -> None:
        self._workspace, self._runner, self._good, self._bad = workspace, runner, good, bad
        self._default = runner.python

    def result(self, search: Callable[[Environment], Result]) -> Result:
        """Return what `search` finds on the default Python, or else on the first other one that runs the range."""
        environment = self._runner.environment
        if environment.python or environment.container:
            return search(environment)
        if self._lacks_wheels(environment) and (other := self._other(None)):
            return self._on(other, search)
        try:
            result = search(environment)
        except (NoBuild, NoWheel):
            if not (other := self._other(None)):
                raise
            return self._on(other, search)
        blocked = [aside.test for aside in result.set_aside if self._may_be_the_pythons_fault(aside, result)]
        if blocked and not result.findings and self._good and (other := self._other(blocked)):
            return self._on(other, search)
        return result

    def _on(self, environment: Environment, search: Callable[[Environment], Result]) -> Result:
        chosen, default = str(environment.python), self._default.short
        self._workspace.progress.say(f"the range does not run on Python {default}; using {chosen}")
        result = search(environment)
        remark = notes.other_python(chosen, default)
        if result.findings:
            return result.but(findings=[finding.noting(remark) for finding in result.findings])
        return result.but(notes=[*result.notes, remark])

    def _lacks_wheels(self, environment: Environment) -> bool:
        """Tell whether an end is a release that has wheels only for other Pythons."""
        if not environment.package or environment.wheel_url:
            return False
        for ref in (self._good, self._bad):
            try:
                if ref and "." in ref and as_version(ref):
                    self._workspace.catalogue(environment).releases.build(ref)
            except UsageError as error:
                if isinstance(error, NoWheel):
                    return True
        return False

    def _may_be_the_pythons_fault(self, aside: SetAside, result: Result) -> bool:
        if aside.reason not in ("fails", "untestable", "reversed"):
            return any(note.code == "end_moved" for note in result.notes) and self._runner.environment.build
        if aside.good and aside.good.status == "pass":
            return False
        module = aside.missing_module
        if module and "." not in module and module not in _ONCE_STANDARD | sys.stdlib_module_names:
            return False
        failure = aside.good and aside.good.failure
        made = self._good_end_made()
        return not failure or failure.on_import or bool(made and made < self._default.released + _ADOPTION)

    def _good_end_made(self) -> datetime | None:
        with suppress(UsageError):
            catalogue = self._workspace.catalogue(self._runner.environment)
            if self._good and (made := catalogue.time_of(self._good)):
                return made
        return None

    def _candidates(self) -> Iterator[int]:
        """Yield minor versions: that of the good end's day, which may be downloaded, and then the installed ones."""
        default, made = self._default.version[1], self._good_end_made()
        of_its_day = default
        while made and of_its_day > 7 and interpreter.released(of_its_day) + _ADOPTION > made:
            of_its_day -= 1
        nearest = sorted(interpreter.installed(), key=lambda minor: (abs(minor - of_its_day), minor))
        yield from (minor for minor in dict.fromkeys((of_its_day, *nearest)) if minor != default)

    def _other(self, blocked: list[str] | None) -> Environment | None:
        """Return the environment with a Python that has both ends, and on which the good end passes."""
        runs = 0
        for minor in self._candidates():
            environment = self._runner.environment.but(python=f"3.{minor}")
            with suppress(UsageError, MachineError):
                if self._lacks_wheels(environment):
                    continue
                catalogue = self._workspace.catalogue(environment)
                good, bad = self._good and catalogue.build(self._good), catalogue.build(self._bad)
                if (runs := runs + 1) > _MOST_RUNS:
                    break
                self._workspace.progress.say(f"trying Python 3.{minor}")
                runner = self._workspace.runner(self._runner.name, environment, self._runner.suite)
                run = runner.run(Point.of(good or bad))
                outcomes = list(map(RunResults(run).outcome, blocked)) if blocked else run.outcomes
                if any(
                    o.status == "pass" or (not blocked and o.failure and not o.failure.on_import)
                    for o in outcomes
                ):
                    runner.dependencies(Point.of(bad))
                    return environment
        return None
