"""Runs on this machine. Each Dask worker holds one of these too."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace

from wheelhound._core.config import Environment
from wheelhound._core.errors import MachineError
from wheelhound._core.faults import library_name
from wheelhound._core.model import Build, Run
from wheelhound._core.progress import Progress
from wheelhound._core.secrets import without_login
from wheelhound.builds import interpreter
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.store import Damaged, Layer, Store
from wheelhound.builds.supply import Supply
from wheelhound.builds.wheel import Outline, Wheel
from wheelhound.runners import machine
from wheelhound.runners.executors.executor import Job, key_of
from wheelhound.runners.executors.prefetch import Prefetcher
from wheelhound.runners.files.isolator import Isolator
from wheelhound.runners.files.leftovers import Places
from wheelhound.runners.files.run_times import RunTimes
from wheelhound.runners.files.view import View
from wheelhound.runners.launchers.launcher import HOST
from wheelhound.runners.shell import Shell, Site, variables_for
from wheelhound.runners.suites import coverage
from wheelhound.runners.venvs import base_layer, dependencies
from wheelhound.runners.venvs.bytecode import Bytecode
from wheelhound.runners.venvs.dependencies import Dependencies, Wanted
from wheelhound.runners.venvs.venv import Venv

_ATTEMPTS = 4


class LocalExecutor:
    """The `Executor` of one environment. If it is `shared`, several runs go on at once, and each gets one GPU."""

    def __init__(
        self, store: Store, environment: Environment, cache_size: int, shared: bool, progress: Progress
    ) -> None:
        self._store, self._home, self._environment, self._cache_size = (
            store,
            store.home,
            environment,
            cache_size,
        )
        self._python = interpreter.find(environment.python)
        self._supply = Supply(store, environment, self._python, progress)
        self._prefetcher, self._bytecode = Prefetcher(self._supply), Bytecode(store, self._python)
        self._gpus = machine.gpus(environment.env.get("CUDA_VISIBLE_DEVICES")) if shared else []
        self._writers: set[str] = set()  # suites that write into site-packages
        self._imported: set[str] = set()  # wheels that have their bytecode for a sealed launcher
        self._bases: dict[str, Layer] = {}
        self._times = RunTimes(self._home)
        self._isolators: dict[str, Isolator] = {}  # by suite
        self._lock, self._cancel = threading.Lock(), threading.Event()
        self._folders, self._idle = ExitStack(), list[Venv]()

    def python(self) -> Interpreter:
        return self._python

    def facts(self) -> dict[str, str]:
        return machine.facts()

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
        files = [*self.outline(build).files, *self._base(dependencies, None).files]
        return set(filter(None, map(library_name, files)))

    def prefetch(self, certain: Sequence[Build], likely: Sequence[Build]) -> None:
        self._prefetcher.expect(certain, likely)

    def take_bytes(self) -> int:
        return self._supply.take_bytes()

    def distrust(self) -> None:
        """Check every wheel and every set of dependencies again before its next use."""
        self._supply.distrust()
        self._bases = {}

    def cancel(self) -> None:
        self._cancel.set()

    def close(self) -> None:
        self._prefetcher.close()
        self._supply.close()
        for isolator in self._isolators.values():
            isolator.close()
        self._idle.clear()
        self._folders.close()

    def run(self, job: Job) -> tuple[Run, str]:
        logs = []

        def start(view: View) -> Run:
            run, log = self._run(job, view)
            logs.append(log)
            return run

        wheel = self.outline(job.build, will_run=True)
        if job.launcher.is_sealed:
            self._import_once(job, wheel)
            return start(View()), logs[-1]
        isolator = self._isolators.setdefault(job.suite.name, Isolator(self._home, self._times))
        own = (str(self._home.state), str(self._home.cache))
        env = variables_for(self._environment, wheel.name)
        places = Places(job.suite.cwd, tuple(job.suite.watched_paths()), env, own)
        build = key_of(wheel, job.dependencies)
        return isolator.run(start, places, build, job.isolation, timed=bool(job.suite.metric)), logs[-1]

    def attach(self, job: Job) -> int:
        """Run with the user's own terminal, and return the exit code."""
        with self._assembled(job, copy=True) as (wheel, venv), self._shell(job, wheel, venv, View()) as shell:
            self._store.evict(self._cache_size)
            return job.suite.attach(shell)

    def _run(self, job: Job, view: View) -> tuple[Run, str]:
        for _ in range(_ATTEMPTS):
            try:
                with self._assembled(job, copy=job.suite.name in self._writers) as (wheel, venv):
                    made = self._run_in(job, wheel, venv, view)
                    if not venv.was_written_to():
                        venv.keep_bytecode()
                        return made
                    # The write may have reached a run beside this one, or come from it: trust neither.
                    self._writers.add(job.suite.name)
            except Damaged:
                pass
            self.distrust()
        raise MachineError(f"Files under {self._home.cache} keep changing. Check the disk, then try again.")

    def _run_in(self, job: Job, wheel: Wheel, venv: Venv, view: View) -> tuple[Run, str]:
        with self._shell(job, wheel, venv, view) as shell:
            timed = bool(job.suite.metric)
            with self._tidying(wheel, timed), nullcontext() if timed else venv.compiling():
                started = time.monotonic()
                outcomes = job.suite.run(shell, job.tests)
                seconds = time.monotonic() - started
            run = Run(
                build=job.build.but(wheel=wheel.url or None, commit=job.build.commit or wheel.commit),
                outcomes=outcomes,
                asked=job.tests,
                version=wheel.version,
                key=key_of(wheel, job.dependencies),
                pins=list(map(without_login, job.dependencies.pins)),
                seconds=round(seconds, 3),
                coverage=coverage.report(shell) if job.suite.coverage else "",
                imported=shell.imported(),
            )
            return run, shell.log

    def _import_once(self, job: Job, outline: Outline) -> None:
        """Import the package, which is trusted, on the host: a sealed run cannot show what it needs compiled."""
        if outline.content not in self._imported:
            self._imported.add(outline.content)
            with self._assembled(job, copy=False) as (wheel, venv):
                with self._shell(replace(job, launcher=HOST), wheel, venv, View()) as shell:
                    shell.start(["python", "-I", "-c", "".join(f"import {name}\n" for name in wheel.modules)])
                venv.keep_bytecode()

    def _base(self, dependencies: Dependencies, venv: Venv | None) -> Layer:
        key = base_layer.key_of(dependencies, self._python)
        known = self._bases.get(key)
        if known is None or not self._store.touch(key):
            index_url, root = self._environment.index_url, venv.root if venv else None
            known = self._bases[key] = base_layer.install(
                self._store, dependencies, self._python, index_url, root
            )
        return known

    @contextmanager
    def _assembled(self, job: Job, copy: bool) -> Iterator[tuple[Wheel, Venv]]:
        with self._lock:
            if not self._idle:
                folder = self._folders.enter_context(self._home.scratch())
                self._idle.append(Venv(self._store, self._python, self._bytecode, folder / "venv"))
            venv = self._idle.pop()
        layers = self._supply.key(job.build), base_layer.key_of(job.dependencies, self._python)
        try:
            with self._store.pinned(venv.root.parent, *layers):
                base = self._base(
                    job.dependencies, venv
                )  # first, since the wheel may be on its way meanwhile
                wheel = self._supply.wheel(job.build)
                venv.assemble(base, wheel, copy)
                yield wheel, venv
        finally:
            self._idle.append(venv)

    @contextmanager
    def _shell(self, job: Job, wheel: Wheel, venv: Venv, view: View) -> Iterator[Shell]:
        timeout = job.suite.patience(self._environment.timeout)
        with (
            machine.own_gpu(self._home, self._gpus) as gpu,
            self._times.recording(job.suite.cwd, key_of(wheel, job.dependencies)),
        ):
            site = Site(venv.root, job.suite.cwd, view, job.launcher, timeout, gpu, self._cancel)
            yield Shell(site, self._environment, wheel)

    @contextmanager
    def _tidying(self, wheel: Wheel, timed: bool) -> Iterator[None]:
        """Trim and flush the cache beside the run; or before it, if its number might be a timing."""

        def tidy() -> None:
            self._store.evict(self._cache_size)
            self._store.write_back(wheel)

        with ThreadPoolExecutor(1) as pool:
            chore = pool.submit(tidy)
            if timed:
                chore.result()
            yield
        chore.result()
