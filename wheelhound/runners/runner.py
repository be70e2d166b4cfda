"""One suite in one environment: which dependencies each build gets, and running it."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

from wheelhound import __version__
from wheelhound._core import environ, projects
from wheelhound._core.errors import MachineError, NoBuild
from wheelhound._core.model import Build, Run
from wheelhound._core.results import Setting
from wheelhound._core.secrets import is_secret
from wheelhound._core.text import digest, shortened
from wheelhound.runners import dependencies
from wheelhound.runners.head_start import HeadStarts, script_of
from wheelhound.runners.lab import Job, LocalLab
from wheelhound.runners.plan import Plan
from wheelhound.runners.requirements import requested
from wheelhound.runners.workspace import Workspace
from wheelhound.wheels.wheel import Outline


class OutOfTime(MachineError):
    pass


class Runner:
    def __init__(self, workspace: Workspace, environment: str, plan: Plan) -> None:
        self.workspace, self.name, self.plan = workspace, environment, plan
        self.environment = workspace.config.environments[environment]
        self.lab = workspace.lab(environment)
        self.python = self.lab.python()
        self._requested = requested(self.environment) + plan.needs
        self.selection = workspace.selections[environment, plan.name]
        self._fixed: list[str] | None = None
        self._resolved: dict[str, list[str]] = {}
        self._lock = threading.Lock()
        self.head_starts: HeadStarts | None = None
        # Whoever says how many jobs to run gets no more processes than that.
        may_overlap = "jobs" not in workspace.config.model_fields_set
        if isinstance(self.lab, LocalLab) and may_overlap and (script := script_of(plan, self.environment)):
            self.head_starts = HeadStarts(self.lab, script, plan.timeout or self.environment.timeout)
        for test, reason in plan.left_out.items():
            workspace.progress.say(f"{test} is not run: {reason}")

    def identity(self) -> str:
        """What must be equal for two runs of one build to be comparable, apart from files and pins."""
        source = self.environment.model_dump(exclude={"image", "build_command"})
        return digest(
            __version__,
            self.plan.model_dump(),
            source,
            self._requested,
            self.python.full,
            environ.tuning(),
            self._fixed,
        )

    def _declared(self, wheel: Outline) -> list[str]:
        return dependencies.declared(wheel, self.environment.package, self.python)

    def _resolve(
        self, needs: list[str], subject: str, released: str | None, preferred: list[str]
    ) -> list[str]:
        key = digest(needs, released, preferred)
        with self._lock:
            if key not in self._resolved:
                self._resolved[key] = self.lab.resolve(needs, self._requested, subject, released, preferred)
            return self._resolved[key]

    def fix_dependencies(self, builds: Sequence[Build], released: str | None = None) -> None:
        """Resolve once for all commits, so that only the wheel varies."""
        wheels = [self.lab.outline(build) for build in builds]
        with suppress(NoBuild):  # the ends may ask for versions that exclude each other
            needs = sorted({line for wheel in wheels for line in self._declared(wheel)})
            self._fixed = self._resolve(needs, wheels[0].name, released, [])
            return
        self._fixed = self._resolve(self._declared(wheels[0]), wheels[0].name, released, [])

    @contextmanager
    def preparing(self, build: Build) -> Iterator[None]:
        """Meanwhile, download this commit and install what it needs: the others nearly always need the same."""
        abandon = threading.Event()

        def install(lab: LocalLab, wheel: Outline) -> None:
            lab.prepare(self._resolve(self._declared(wheel), wheel.name, None, []))

        # Errors here are not read: those that matter come up again.
        with ThreadPoolExecutor(2) as pool:
            try:
                if isinstance(self.lab, LocalLab) and not build.checkout:
                    pool.submit(self.lab.wheel, build, abandon)
                    with suppress(NoBuild):
                        pool.submit(install, self.lab, self.lab.outline(build))
                yield
                pool.shutdown()
            finally:
                abandon.set()

    def pins(self, build: Build) -> list[str]:
        wheel = self.lab.wheel(build)
        needs = self._declared(wheel)
        if self._fixed is None:
            return self._resolve(needs, wheel.name, build.released, [])
        if dependencies.satisfied(needs, self._fixed):
            return self._fixed
        return self._resolve(needs, wheel.name, None, self._fixed)

    def run(
        self,
        build: Build,
        tests: list[str] | None = None,
        pins: list[str] | None = None,
        plan: Plan | None = None,
    ) -> Run:
        """`pins` and `plan` replace the runner's own for this run."""
        deadline = self.workspace.deadline
        if pins is not None or plan is not None:
            # These explain a finding and are not journaled, so a spent time budget lets them finish.
            return self._start(
                Job(build, self.pins(build) if pins is None else pins, plan or self.plan, tests)
            )
        if deadline is not None and time.monotonic() > deadline:
            raise OutOfTime("The time budget ran out. The next run continues from here.")
        job = Job(build, self.pins(build), self.plan, tests)
        if not self.plan.per_test or self.plan.spec is not None:
            return self._start(job, self.head_starts)
        return self.selection.run(lambda chosen: self._start(replace(job, tests=chosen)), tests)

    def _start(self, job: Job, head_starts: HeadStarts | None = None) -> Run:
        workspace, build = self.workspace, job.build
        run, log = (head_starts or self.lab).run(job)
        run.log = workspace.keep_log(log)
        with self._lock:
            workspace.runs += 1
            workspace.tested.add((self.name, build.ref))
        counts = Counter(outcome.status for outcome in run.outcomes)
        said = (
            run.outcomes[0].summary
            if len(run.outcomes) == 1
            else ", ".join(f"{n} {s}" for s, n in counts.items())
        )
        if printed := len(run.outcomes) == 1 and (run.outcomes[0].printed or "").strip():
            said += f", printed {printed.splitlines()[-1]}"
        place = f" in {self.name}" if self.name != "default" else ""
        workspace.progress.say(
            f"{build.name}{place}: {shortened(said, 150) or 'no tests'} ({run.seconds:.1f} s)"
        )
        return run

    def setting(self, build: Build) -> Setting:
        wheel, environment = self.lab.wheel(build), self.environment
        variables = projects.project(wheel.name).env | environ.tuning() | environment.env
        variables = {key: value for key, value in variables.items() if not is_secret(key, value)}
        valued = [
            ("--package", environment.package),
            ("--index-url", environment.index_url),
            ("--repo", environment.repo),
            ("--wheel-url", environment.wheel_url),
            ("--python", self.python.short),
            *(("--with", requirement) for requirement in environment.with_),
            *(("--requirements", path) for path in environment.requirements),
            *(("--env", f"{key}={value}") for key, value in variables.items()),
            ("--timeout", "timeout" in environment.model_fields_set and f"{environment.timeout:g}"),
        ]
        options = [word for flag, value in valued if value for word in (flag, value)]
        single = len(self.plan.commands) == 1 and self.plan.spec is None
        return Setting(
            environment=self.name,
            suite=self.plan.name,
            package=wheel.name,
            facts={**self.lab.facts(), "Python": self.python.full, **wheel.facts},
            options=options + ["--build"] * environment.build,
            python=self.python.short,
            cwd=self.plan.cwd,
            command=self.plan.commands[0].argv if single else [],
            env=variables,
            image=environment.image,
            build_command=environment.build_command,
            suite_url=self.plan.url,
        )
