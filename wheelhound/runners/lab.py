"""One environment on this machine: its Python, its wheels, and runs on them. Cluster workers hold one too."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol

from wheelhound._core.config import Environment
from wheelhound._core.errors import MachineError
from wheelhound._core.model import Build, Run
from wheelhound._core.progress import Progress
from wheelhound.runners import base_layer, bytecode, dependencies, machine
from wheelhound.runners.execution import Execution
from wheelhound.runners.gate import Gate
from wheelhound.runners.plan import Plan
from wheelhound.runners.venv import Venv
from wheelhound.wheels import interpreter
from wheelhound.wheels.interpreter import Interpreter
from wheelhound.wheels.store import Damaged, Layer, Store
from wheelhound.wheels.supply import Supply
from wheelhound.wheels.wheel import Outline, Wheel

_ATTEMPTS = 4


@dataclass(frozen=True)
class Job:
    build: Build
    pins: list[str]
    plan: Plan
    tests: list[str] | None = None


class Lab(Protocol):
    def python(self) -> Interpreter: ...

    def facts(self) -> dict[str, str]: ...

    def outline(self, build: Build) -> Outline: ...

    def wheel(self, build: Build) -> Wheel: ...

    def resolve(
        self, needs: list[str], added: list[str], subject: str, released: str | None, preferred: list[str]
    ) -> list[str]: ...

    def run(self, job: Job) -> tuple[Run, str]:
        """The run, and its log."""

    def take_bytes(self) -> int: ...


class LocalLab:
    def __init__(
        self, store: Store, environment: Environment, cache_size: int, shared: bool, progress: Progress
    ) -> None:
        """In a `shared` lab several runs go on at once, so each gets one GPU."""
        self._store, self._environment, self._cache_size = store, environment, cache_size
        self._python = interpreter.find(environment.python)
        self._supply = Supply(store, environment, self._python, progress)
        self._gpus = machine.gpus(environment.env.get("CUDA_VISIBLE_DEVICES")) if shared else []
        self._writers: set[str] = set()  # suites that write into site-packages
        self._compiled: set[str] = set()
        self.spare_core = threading.Event()  # set once a run has started, and has its bytecode
        self._bases: dict[str, Layer] = {}
        self._lock, self._folders, self._idle = threading.Lock(), ExitStack(), list[Venv]()

    def python(self) -> Interpreter:
        return self._python

    def facts(self) -> dict[str, str]:
        return machine.facts()

    def take_bytes(self) -> int:
        return self._supply.take_bytes()

    def has(self, build: Build) -> bool:
        return self._store.knows(self._supply.key(build))

    def discard(self, build: Build) -> None:
        self._store.discard(self._supply.key(build))

    def outline(self, build: Build) -> Outline:
        return self._supply.outline(build)

    def wheel(self, build: Build, abandon: threading.Event | None = None) -> Wheel:
        return self._supply.wheel(build, abandon)

    def resolve(
        self, needs: list[str], added: list[str], subject: str, released: str | None, preferred: list[str]
    ) -> list[str]:
        with self._store.home.scratch() as scratch:
            index = self._environment.index_url
            return dependencies.resolve(
                needs, added, subject, released, preferred, self._python, index, scratch
            )

    def _base(self, pins: list[str], key: str, venv: Venv) -> Layer:
        known = self._bases.get(key)
        if known is None or not self._store.touch(key):
            known = base_layer.install(
                self._store, pins, self._python, self._environment.index_url, venv.root
            )
            self._bases[key] = known
        return known

    def prepare(self, pins: list[str]) -> None:
        with self._idle_venv() as venv:
            self._base(pins, base_layer.key_of(pins, self._python), venv)

    @contextmanager
    def _idle_venv(self) -> Iterator[Venv]:
        with self._lock:
            if not self._idle:
                folder = self._folders.enter_context(self._store.home.scratch())
                self._idle.append(Venv(self._store, self._python, folder / "venv"))
            venv = self._idle.pop()
        try:
            yield venv
        finally:
            self._idle.append(venv)

    def close(self) -> None:
        with self._lock:
            self._idle.clear()
            self._folders.close()

    @contextmanager
    def _prepared(self, job: Job, copy: bool) -> Iterator[tuple[Wheel, Venv, Execution]]:
        base_key = base_layer.key_of(job.pins, self._python)
        with (
            self._idle_venv() as venv,
            self._store.pinned(venv.root.parent, self._supply.key(job.build), base_key),
        ):
            wheel = self.wheel(job.build)
            venv.assemble(self._base(job.pins, base_key, venv), wheel, copy)
            with machine.own_gpu(self._store.home, self._gpus) as gpu:
                yield wheel, venv, Execution(job.plan, self._environment, wheel, venv.root, gpu)

    @contextmanager
    def _chores(self, wheel: Wheel, venv: Venv, timed: bool) -> Iterator[None]:
        """Beside the run; or before it, if its number might be a timing."""
        ended = threading.Event()

        def tidy() -> None:
            self._store.evict(self._cache_size)
            self._store.write_back(wheel)

        def compile_sources() -> None:
            with suppress(OSError):  # the test compiles what it needs anyway
                bytecode.compile_until(
                    ended, venv.uncompiled(), self._python.path, venv.root.with_name("compiler")
                )
            self.spare_core.set()

        with ThreadPoolExecutor(2) as pool:
            chores = [pool.submit(tidy), pool.submit(compile_sources)]
            try:
                wait(chores if timed else [])
                yield
            finally:
                ended.set()
        for chore in chores:
            chore.result()

    def _distrust(self) -> None:
        self._supply.distrust()
        self._bases = {}

    def run(self, job: Job, gate: Gate | None = None) -> tuple[Run, str]:
        for _ in range(_ATTEMPTS):
            try:
                with self._prepared(job, copy=job.plan.name in self._writers) as (wheel, venv, execution):
                    if job.plan.sandbox and job.build.ref not in self._compiled:
                        self._compiled.add(job.build.ref)
                        execution.compile_imports()
                    with self._chores(wheel, venv, timed=bool(job.plan.metric)):
                        started = time.monotonic()
                        outcomes = execution.outcomes(job.tests, gate)
                        seconds = time.monotonic() - started - execution.held_seconds
                    if venv.was_written_to():
                        # The write may have reached a run beside this one, or come from it: trust neither.
                        self._writers.add(job.plan.name)
                        self._distrust()
                        continue
                    venv.keep_bytecode()
                    known = {"wheel": wheel.url or None, "commit": job.build.commit or wheel.commit}
                    run = Run(
                        build=job.build.model_copy(update=known),
                        outcomes=outcomes,
                        asked=job.tests,
                        version=wheel.version,
                        content=wheel.content,
                        pins=job.pins,
                        seconds=round(seconds, 3),
                        coverage=execution.coverage(),
                        imported=execution.imported(),
                    )
                    return run, "".join(execution.log)
            except Damaged:
                self._distrust()
        raise MachineError(
            f"Files under {self._store.home.cache} keep changing. Check the disk, then try again."
        )

    def attach(self, job: Job) -> int:
        with closing(self), self._prepared(job, copy=True) as (_, _, execution):
            self._store.evict(self._cache_size)
            return execution.attach()
