"""Run one suite in one environment, on any build."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from wheelhound import __version__, projects
from wheelhound._core import environ
from wheelhound._core.config import Environment
from wheelhound._core.model import Build, Isolation, Run
from wheelhound._core.results import Setting
from wheelhound._core.secrets import is_secret, without_login
from wheelhound._core.text import digest
from wheelhound.builds.checkouts import clone_url, source_of
from wheelhound.builds.containers import sharing
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.timeline import Point
from wheelhound.builds.wheel import Outline
from wheelhound.runners.control import Control
from wheelhound.runners.executors.executor import Executor, Job, key_of
from wheelhound.runners.ledger import Ledger
from wheelhound.runners.resolver import Resolver
from wheelhound.runners.suites.selection import Selection
from wheelhound.runners.suites.suite import Suite
from wheelhound.runners.venvs.dependencies import Dependencies


@dataclass(frozen=True)
class Runner:
    """`Workspace.runner` makes one. Whatever needs a build raises NoBuild if that cannot be had."""

    name: str  # the environment's
    environment: Environment
    suite: Suite
    sandbox: int | None  # as in `Job`
    executor: Executor
    resolver: Resolver
    selection: Selection
    ledger: Ledger
    good: Point | None = None

    def against(self, good: Point) -> "Runner":
        """Return a runner that asks this build whether a failure comes from the machine or from isolation."""
        return replace(self, good=good)

    def of(self, suite: Suite) -> "Runner":
        """Return a runner of a variant of the suite."""
        return replace(self, suite=suite)

    def run(
        self, point: Point, tests: list[str] | None = None, isolation: Isolation = Isolation.CACHES
    ) -> Run:
        """Run these tests, or all. The run may hold more tests than were asked for."""
        start = self._control.run if self._control else self._selected
        return start(point, tests, isolation).but(isolation=isolation)

    @cached_property
    def _control(self) -> Control | None:
        def libraries(point: Point) -> set[str]:
            return self.executor.libraries(point.build, self.dependencies(point))

        return Control(self.good, self._selected, libraries) if self.good else None

    def _selected(self, point: Point, tests: list[str] | None, isolation: Isolation) -> Run:
        def start(chosen: list[str] | None) -> Run:
            return self.ledger.made(self.name, *self.executor.run(self.job(point, chosen, isolation)))

        if self.suite.is_built_in or any(map(self.suite.is_command, tests or ())):
            return start(tests)
        return self.selection.run(start, tests)

    def job(
        self, point: Point, tests: list[str] | None = None, isolation: Isolation = Isolation.CACHES
    ) -> Job:
        wheel = self.executor.outline(point.build, will_run=True)
        dependencies = self.resolver.dependencies(point, wheel, self.suite)
        return Job(point.build, dependencies, self.suite, self.suite.cwd, self.sandbox, tests, isolation)

    def reuse(self, run: Run) -> None:
        """Take a run of an earlier command for one of its own."""
        self.selection.remember(run)
        self.ledger.reused(self.name, run)

    @cached_property
    def python(self) -> Interpreter:
        return self.executor.python()

    def outline(self, build: Build) -> Outline:
        return self.executor.outline(build)

    def sources(self, build: Build, paths: Sequence[str]) -> dict[str, str]:
        return self.executor.sources(build, paths)

    def dependencies(self, point: Point) -> Dependencies:
        return self.resolver.dependencies(point, self.outline(point.build), self.suite)

    def prefetch(self, certain: Sequence[Point], likely: Sequence[Point] = ()) -> None:
        """Hint at what will run next. Nothing is fetched beside a run whose number might be a timing."""
        if not self.suite.metric:
            self.executor.prefetch([point.build for point in certain], [point.build for point in likely])

    def cancel(self) -> None:
        self.executor.cancel()

    @cached_property
    def identity(self) -> str:
        """A digest of what must be equal for two runs to be comparable, apart from the venv and the test's files."""
        unset = {
            key
            for key in ("builder", "subdirectory", "setup", "container")
            if getattr(self.environment, key) is None
        }
        settings = self.environment.model_dump(exclude={"image", "build_command", *unset})
        return digest(
            __version__,
            [type(self.suite).__name__, self.suite.model_dump(), self.sandbox],
            [settings, self.resolver.requested],
            [self.python.full, self.executor.facts(), environ.tuning()],
        )

    def key(self, point: Point) -> str:
        """Return the `key` that a run at this point would have now."""
        return key_of(self.outline(point.build), self.dependencies(point))

    def setting(self, build: Build) -> Setting:
        """Return what a report says about the environment, and about how to run the suite in it."""
        wheel, environment, python = self.outline(build), self.environment, self.python
        tuning = sharing.portable(environ.tuning()) if python.image else environ.tuning()
        variables = {**projects.of(wheel.name).env, **tuning, **environment.env}
        variables = {key: value for key, value in variables.items() if not is_secret(key, value)}
        valued = [
            ("--package", environment.package),
            ("--index-url", environment.index_url),
            ("--repo", environment.repo),
            ("--wheel-url", environment.wheel_url),
            ("--builder", environment.builder),
            ("--subdirectory", environment.subdirectory),
            ("--container", environment.container),
            ("--setup", environment.setup),
            ("--python", python.short),
            *(("--with", requirement) for requirement in environment.with_),
            *(("--requirements", path) for path in environment.requirements),
            *(("--env", f"{key}={value}") for key, value in variables.items()),
            ("--timeout", "timeout" in environment.model_fields_set and f"{environment.timeout:g}"),
        ]
        options = [word for flag, value in valued if value for word in (flag, without_login(value))]
        is_one_command = len(self.suite.commands) == 1 and not self.suite.is_built_in
        return Setting(
            environment=self.name,
            suite=self.suite.name,
            package=wheel.name,
            facts={**self.executor.facts(), "Python": python.full, **wheel.facts},
            options=[*options, "--build"] if environment.build else options,
            python=python.short,
            cwd=self.suite.cwd,
            command=self.suite.commands[0].argv if is_one_command else [],
            env=variables,
            image=environment.image,
            build_command=environment.build_command,
            suite_url=self.suite.url,
            source=source_of(self.suite.cwd),
            repo_url=environment.repo and clone_url(environment.repo),
            container=environment.container,
            interpreter=python.path if python.image else None,
            setup=environment.setup,
        )
