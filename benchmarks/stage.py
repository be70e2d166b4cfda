"""A stage for `watch`: a real repository, journal, tracker folder, search and filing logic, with simulated runs."""

import os
import subprocess
from functools import cache
from unittest import mock

from wheelhound._core import config
from wheelhound._core.errors import NoBuild
from wheelhound._core.home import Home
from wheelhound._core.journal import Journal
from wheelhound._core.model import Run
from wheelhound.builds import interpreter
from wheelhound.builds.wheel import Outline
from wheelhound.runners.executors.executor import key_of
from wheelhound.runners.suites.choose import choose
from wheelhound.runners.venvs.dependencies import Dependencies
from wheelhound.runners.workspace import Workspace
from wheelhound.trackers.folder import Folder
from wheelhound.workflows.watch.filings import Filings
from wheelhound.workflows.watch.tick import tick


@cache
def _python():
    return interpreter.find(None)


class _Executor:
    """Takes each run's outcomes from the stage."""

    def __init__(self, stage, environment):
        self._stage, self._environment = stage, environment

    def python(self):
        return _python()

    def facts(self):
        return {}

    def outline(self, build, will_run=False):
        if not self._stage.has_wheel(self._environment, build.ref):
            raise NoBuild(f"nothing at {build.wheel}")
        names = {"url": build.wheel, "dist_info": "pkg-0.dist-info", "name": "pkg", "version": "0"}
        return Outline(
            files={"pkg/a.so": build.ref}, requires=[], modules=["pkg"], commit=None, facts={}, **names
        )

    def recorded_commit(self, build):
        return self.outline(build).commit

    def sources(self, build, paths):
        return {}

    def resolve(self, wanted):
        return ()

    def identify(self, pins):
        return Dependencies(pins, "")

    def prefetch(self, certain, likely):
        pass

    def run(self, job):
        stage, key = self._stage, key_of(self.outline(job.build), job.dependencies)
        stage.runs += 1
        outcomes = stage.outcomes(self._environment, job.build.ref, job.tests or stage.tests)
        return Run(build=job.build, outcomes=outcomes, asked=job.tests, key=key, seconds=1), ""


class Stage:
    """A subclass says what its `tests` do, in `outcomes(environment, commit, tests)`."""

    def __init__(self, folder, tests, environments=("cpu",), settings=""):
        self.folder, self.tests, self.environments, self.runs = folder, tests, environments, 0
        self.parents, self.tip = {}, None
        (folder / "suite").mkdir()
        self._git("init", "-q", "-b", "main")
        tables = "".join(f'[environments.{e}]\nwheel-url = "/{e}/{{commit}}/"\n' for e in environments)
        (folder / "wheelhound.toml").write_text(
            f'repo = "."\nbranch = "main"\n{tables}[suites.all]\ncommand = "simulated"\ncwd = "suite"\n{settings}\n'
        )
        self._variables = mock.patch.dict(os.environ, WHEELHOUND_HOME=str(folder / "home"))

    def _git(self, *arguments, **options):
        return subprocess.check_output(["git", "-C", self.folder, *arguments], text=True, **options).strip()

    def commit(self, pr):
        subject, parent = f"Change (#{pr})", f"from {self.tip}\n" if self.tip else ""
        author = f"dev{pr} <dev{pr}@users.noreply.github.com> {1_700_000_000 + len(self.parents)} +0000"
        stream = (
            f"commit refs/heads/main\nmark :1\ncommitter {author}\ndata {len(subject)}\n{subject}\n{parent}"
        )
        sha = self._git("fast-import", "--quiet", "--force", input=f"{stream}\nget-mark :1\n")
        self.parents[sha], self.tip = self.tip, sha
        return sha

    def rewind(self, sha):
        self._git("update-ref", "refs/heads/main", sha)
        self.tip = sha

    def has_wheel(self, environment, commit):
        return True

    def head(self, environment):
        sha = self.tip
        while not self.has_wheel(environment, sha):
            sha = self.parents[sha]
        return sha

    def tick(self):
        settings = config.load(self.folder / "wheelhound.toml")
        executors = {each.wheel_url: _Executor(self, name) for name, each in settings.environments.items()}
        with self._variables, Workspace(settings) as workspace:
            workspace._executor = lambda environment: executors[environment.wheel_url]
            return tick(workspace, choose(settings, [], []), list(self.environments))

    def issues(self):
        """Return each issue in the tracker, with its filing."""
        tracker = Folder(self.folder / "wheelhound-issues")
        with self._variables:
            journal = Journal(Home())
            filings = {filing.number: filing for filing in Filings(journal, tracker.name).all.values()}
            journal.close()
        return [(issue, filings[issue.number]) for issue in tracker.issues()]
