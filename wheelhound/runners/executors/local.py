"""Runs on this machine. Each Dask worker holds one of these too."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from wheelhound._core.config import Environment
from wheelhound._core.errors import MachineError
from wheelhound._core.faults import library_name
from wheelhound._core.model import SETUP, Build, Outcome, Run
from wheelhound._core.progress import Progress
from wheelhound._core.secrets import without_login
from wheelhound.builds import interpreter
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.store import Damaged, Store
from wheelhound.builds.supply import Supply
from wheelhound.builds.wheel import Outline, Wheel
from wheelhound.runners import machine
from wheelhound.runners.executors.executor import Job, key_of
from wheelhound.runners.executors.prefetch import Prefetcher
from wheelhound.runners.files.isolator import Isolator
from wheelhound.runners.files.leftovers import Places
from wheelhound.runners.files.products import Workroom
from wheelhound.runners.files.run_times import RunTimes
from wheelhound.runners.files.view import View
from wheelhound.runners.launchers.bubblewrap import Bubblewrap
from wheelhound.runners.launchers.container import Container
from wheelhound.runners.launchers.host import Host
from wheelhound.runners.launchers.launcher import Launcher
from wheelhound.runners.setups import Prepared, Setups, set_up
from wheelhound.runners.shell import Shell, Site, variables_for
from wheelhound.runners.suites import coverage
from wheelhound.runners.venvs import dependencies
from wheelhound.runners.venvs.dependencies import Dependencies, Wanted
from wheelhound.runners.venvs.pool import VenvPool
from wheelhound.runners.venvs.venv import Venv

_ATTEMPTS = 4


class LocalExecutor:
    """The `Executor` of one environment. If it is `shared`, several runs go on at once, and each gets one GPU."""

    def __init__(
        self, store: Store, environment: Environment, cache_size: int, shared: bool, progress: Progress
    ) -> None:
        self._store, self._home, self._environment = store, store.home, environment
        self._cache_size, self._progress = cache_size, progress
        if environment.container:
            self._python = interpreter.find_in(environment.container, environment.python, self._home.cache)
        else:
            self._python = interpreter.find(environment.python)
        self._supply = Supply(store, environment, self._python, progress)
        self._prefetcher = Prefetcher(self._supply)
        self._venvs = VenvPool(store, self._supply, self._python, environment.index_url)
        self._setups = Setups(self._is_crowded)
        self._gpus = machine.gpus(environment.env.get("CUDA_VISIBLE_DEVICES")) if shared else []
        self._writers: set[str] = set()  # suites that write into site-packages
        self._imported: set[str] = set()  # wheels that have their bytecode for a sandbox
        self._times = RunTimes(self._home)
        self._isolators: dict[str, Isolator] = {}  # by suite
        self._cancel = threading.Event()

    def python(self) -> Interpreter:
        return self._python

    def facts(self) -> dict[str, str]:
        return machine.facts() | (self._python.image.facts if self._python.image else {})

    def outline(self, build: Build, will_run: bool = False) -> Outline:
        return self._supply.outline(build, will_run)

    def sources(self, build: Build, paths: Sequence[str]) -> dict[str, str]:
        with self._store.using(self._supply.key(build)):
            try:
                return self._supply.texts(build, paths)
            except FileNotFoundError:
                self.distrust()
                return self._supply.texts(build, paths)

    def recorded_commit(self, build: Build) -> str | None:
        return self._supply.recorded_commit(build)

    def resolve(self, wanted: Wanted) -> tuple[str, ...]:
        with self._home.scratch() as scratch:
            return dependencies.resolve(wanted, self._python, self._environment.index_url, scratch)

    def identify(self, pins: tuple[str, ...]) -> Dependencies:
        with self._home.scratch() as scratch:
            return dependencies.identify(pins, self._python, self._environment.index_url, scratch)

    def libraries(self, build: Build, dependencies: Dependencies) -> set[str]:
        files = [*self.outline(build).files, *self._venvs.base(dependencies).files]
        return set(filter(None, map(library_name, files)))

    def prefetch(self, certain: Sequence[Build], likely: Sequence[Build]) -> None:
        self._prefetcher.expect(certain, likely)

    def take_bytes(self) -> int:
        return self._supply.take_bytes()

    def distrust(self) -> None:
        """Check every wheel and every set of dependencies again before its next use."""
        self._supply.distrust()
        self._venvs.distrust()

    def start_over(self) -> None:
        """Serve another command, for which any wheel and any set-up's source may have changed."""
        self.distrust()
        self._setups.clear()

    def cancel(self) -> None:
        self._cancel.set()

    def close(self) -> None:
        self._prefetcher.close()
        self._supply.close()
        for isolator in self._isolators.values():
            isolator.close()
        self._setups.clear()
        self._venvs.close()

    def run(self, job: Job) -> tuple[Run, str]:
        wheel = self.outline(job.build, will_run=True)
        for _ in range(_ATTEMPTS):
            try:
                if job.sandbox:
                    self._import_once(job, wheel)
                with self._prepared(job, wheel, copy=job.suite.name in self._writers) as prepared:
                    return self._isolated(job, wheel, prepared)
            except Damaged:
                self.distrust()
        raise MachineError(f"Files under {self._home.cache} keep changing. Check the disk, then try again.")

    def attach(self, job: Job) -> int:
        """Run with the user's own terminal, and return the exit code."""
        outline = self.outline(job.build, will_run=True)
        with self._prepared(job, outline, copy=True) as prepared:
            if prepared and prepared.outcome.status != "pass":
                self._progress.say(f"--setup failed:\n{prepared.outcome.text}")
                return 1 if prepared.outcome.failure else 125
            with (
                self._isolator(job).with_products(self._places(job, outline, prepared)) as view,
                self._venv(job, prepared, copy=True) as (wheel, venv),
                self._shell(job, wheel, venv, view, prepared) as shell,
            ):
                self._store.evict(self._cache_size)
                return job.suite.attach(shell)

    def _launcher(self, job: Job) -> Launcher:
        if self._python.image:
            return Container(self._python.image, job.sandbox)
        return Bubblewrap(job.sandbox) if job.sandbox else Host()

    def _isolator(self, job: Job) -> Isolator:
        return self._isolators.setdefault(job.suite.name, Isolator(self._home, self._times))

    def _places(self, job: Job, wheel: Outline, prepared: Prepared | None = None) -> Places:
        cwd, own = job.suite.cwd, (str(self._home.state), str(self._home.cache))
        env = variables_for(self._environment, wheel.name, self._launcher(job))
        if self._python.image:
            env["TMPDIR"] = os.devnull  # each container has a new one
        products = prepared.products if prepared else {}
        placed = {os.path.normpath(os.path.join(cwd, place)): path for place, path in products.items()}
        inputs = job.suite.named_paths() if job.suite.is_built_in else []
        return Places(cwd, tuple(job.suite.watched_paths()), env, own, placed, tuple(inputs))

    def _isolated(self, job: Job, wheel: Outline, prepared: Prepared | None) -> tuple[Run, str]:
        logs = []

        def start(view: View) -> Run:
            with self._venv(job, prepared, copy=job.suite.name in self._writers) as (wheel, venv):
                run, log = self._run_in(job, wheel, venv, view, prepared)
                self._check_unwritten(job, venv)
                venv.keep_bytecode()
            logs.append(log)
            return run

        if prepared and (prepared.outcome.status != "pass" or job.tests == [SETUP]):
            run = self._record(job, prepared.wheel, [prepared.outcome], prepared.outcome.seconds)
            return run.but(imported=prepared.imported or bool(prepared.outcome.failure)), prepared.log
        if job.sandbox:
            return start(View()), logs[-1]
        places, build = self._places(job, wheel, prepared), key_of(wheel, job.dependencies)
        places = replace(places, is_guarded=job.build.is_mix)
        run = self._isolator(job).run(start, places, build, job.isolation, timed=bool(job.suite.metric))
        return run, (prepared.log if prepared else "") + logs[-1]

    def _check_unwritten(self, job: Job, venv: Venv) -> None:
        if venv.was_written_to():
            # The write may have reached a run beside this one, or come from it: trust neither.
            self._writers.add(job.suite.name)
            raise Damaged

    def _run_in(
        self, job: Job, wheel: Wheel, venv: Venv, view: View, prepared: Prepared | None
    ) -> tuple[Run, str]:
        with self._shell(job, wheel, venv, view, prepared) as shell:
            timed = bool(job.suite.metric)
            with self._tidying(wheel, timed), nullcontext() if timed else venv.compiling():
                started = time.monotonic()
                outcomes = job.suite.run(shell, job.tests and [test for test in job.tests if test != SETUP])
                run = self._record(job, wheel, outcomes, time.monotonic() - started)
            report = coverage.report(shell) if job.suite.coverage else ""
            imported = shell.imported() or bool(prepared and prepared.imported)
            return run.but(coverage=report, imported=imported), shell.log

    @staticmethod
    def _record(job: Job, wheel: Wheel, outcomes: list[Outcome], seconds: float) -> Run:
        return Run(
            build=job.build.but(wheel=wheel.url or None, commit=job.build.commit or wheel.commit),
            outcomes=outcomes,
            asked=job.tests,
            version=wheel.version,
            key=key_of(wheel, job.dependencies),
            pins=list(map(without_login, job.dependencies.pins)),
            seconds=round(seconds, 3),
        )

    def _import_once(self, job: Job, outline: Outline) -> None:
        """Import the package, which is trusted, unconfined: a sandbox cannot show what it needs compiled."""
        if outline.content not in self._imported and not job.build.is_mix:
            self._imported.add(outline.content)
            with self._venv(job, None, copy=False) as (wheel, venv):
                with self._shell(replace(job, sandbox=None), wheel, venv, View(), None) as shell:
                    shell.start(["python", "-I", "-c", "".join(f"import {name}\n" for name in wheel.modules)])
                venv.keep_bytecode()

    def _venv(
        self, job: Job, prepared: Prepared | None, copy: bool
    ) -> AbstractContextManager[tuple[Wheel, Venv]]:
        if prepared:
            return nullcontext((prepared.wheel, prepared.venv))
        return self._venvs.borrowed(job.build, job.dependencies, copy)

    def _prepared(self, job: Job, outline: Outline, copy: bool) -> AbstractContextManager[Prepared | None]:
        command, build = job.suite.setup, key_of(outline, job.dependencies)
        if not command:
            return nullcontext()

        def prepare(held: ExitStack) -> Prepared:
            wheel, venv = held.enter_context(self._venvs.own(job.build, job.dependencies, copy))
            room = Workroom(self._places(job, outline), self._times, self._home)
            held.callback(room.view.close)
            self._progress.say(f"{job.build.name}: setting up")
            untimed = replace(job, suite=job.suite.but(timeout=None))
            with self._shell(untimed, wheel, venv, room.view, None) as shell:
                outcome = set_up(shell, command, wheel, f"{venv.root}/{self._python.site_packages}")
            self._check_unwritten(job, venv)
            return Prepared(
                wheel,
                venv,
                outcome,
                shell.log,
                shell.imported(),
                room.view.root,
                room.products(build, "install" in command),
            )

        return self._setups.using((build, job.place, copy), prepare)

    def _is_crowded(self) -> bool:
        self._store.evict(self._cache_size)
        return self._store.usage().bytes > self._cache_size

    @contextmanager
    def _shell(
        self, job: Job, wheel: Wheel, venv: Venv, view: View, prepared: Prepared | None
    ) -> Iterator[Shell]:
        suite, rooms = job.suite, [prepared.room] if prepared else []
        timeout = suite.patience(self._environment.timeout)
        with (
            machine.own_gpu(self._home, self._gpus) as gpu,
            self._times.recording(suite.cwd, key_of(wheel, job.dependencies)),
        ):
            launcher, count = self._launcher(job), partial(self._progress.tests, job.build.name)
            site = Site(
                venv.root,
                suite.cwd,
                suite.named_paths(),
                rooms,
                view,
                launcher,
                timeout,
                gpu,
                self._cancel,
                count,
            )
            yield Shell(site, self._environment, wheel)

    @contextmanager
    def _tidying(self, wheel: Wheel, timed: bool) -> Iterator[None]:
        """Trim and flush the cache beside the run; or before it, if its number might be a timing."""

        def tidy() -> None:
            if self._store.has_grown:
                self._store.evict(self._cache_size)
            self._store.write_back(wheel)

        with ThreadPoolExecutor(1) as pool:
            chore = pool.submit(tidy)
            if timed:
                chore.result()
            yield
        chore.result()
