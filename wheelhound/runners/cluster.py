"""The same lab on Dask workers. Each worker has its own cache, and gets the suite's files with the job."""

import dataclasses
import io
import os
import tarfile
import threading
import time
from pathlib import Path
from typing import Any

from wheelhound import __version__
from wheelhound._core.config import Environment
from wheelhound._core.errors import MachineError, UsageError
from wheelhound._core.home import Home
from wheelhound._core.model import Build, Run
from wheelhound._core.progress import Progress
from wheelhound.runners import inputs
from wheelhound.runners.lab import Job, LocalLab
from wheelhound.runners.plan import Plan
from wheelhound.wheels.interpreter import Interpreter
from wheelhound.wheels.store import Store
from wheelhound.wheels.wheel import Outline, Wheel

MAX_SHIPPED_BYTES = 512 << 20
_worker_labs: dict[str, tuple[Home, LocalLab]] = {}
_worker_lock = threading.Lock()


def connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise UsageError("--cluster needs Dask. Install Wheelhound with its `cluster` extra.") from None
    client: Any = distributed.Client
    try:
        return client(address, set_as_default=False)
    except (OSError, RuntimeError) as error:
        raise MachineError(f"Cannot reach the Dask scheduler: {error}. Check that it is running.") from None
    except (ValueError, TypeError) as error:
        raise UsageError(
            f"Cannot use {address}: {error}. Give tcp://HOST:PORT, or tls:// with its keys."
        ) from None


def _on_worker(version: str, environment: Environment, cache_size: int, method: str, arguments: Any) -> Any:
    from distributed import get_worker

    if version != __version__:
        raise UsageError(
            f"A worker has Wheelhound {__version__}, not {version}. Install the same everywhere."
        )
    with _worker_lock:
        key = environment.model_dump_json()
        if key not in _worker_labs:
            home = Home()
            home.sweep()
            _worker_labs[key] = home, LocalLab(Store(home), environment, cache_size, True, Progress())
        home, lab = _worker_labs[key]
    if method != "run":
        return getattr(lab, method)(*arguments), get_worker().address, lab.take_bytes()
    job, archive = arguments
    with home.scratch() as scratch, tarfile.open(fileobj=io.BytesIO(archive)) as shipped:
        shipped.extractall(scratch / "files", filter="data")
        run, log = lab.run(dataclasses.replace(job, plan=_moved(job.plan, scratch / "files")))
    # Outputs of two runs must compare equal, wherever their files lay.
    run = Run.model_validate_json(run.model_dump_json().replace(str(scratch / "files"), ""))
    return (run, log), get_worker().address, lab.take_bytes()


def _moved(plan: Plan, root: Path) -> Plan:
    def move(word: str) -> str:
        option, equals, path = word.rpartition("=")
        shipped = path.startswith("/") and os.path.exists(f"{root}{path.partition('::')[0]}")
        return f"{option}{equals}{root}{path}" if shipped else word

    os.makedirs(f"{root}{plan.cwd}", exist_ok=True)
    commands = [c.model_copy(update={"argv": [move(word) for word in c.argv]}) for c in plan.commands]
    spec = plan.spec and {
        key: move(value) if isinstance(value, str) else value for key, value in plan.spec.items()
    }
    return plan.model_copy(update={"cwd": f"{root}{plan.cwd}", "commands": commands, "spec": spec})


def _pack(plan: Plan) -> bytes:
    paths = inputs.files(plan)
    if sum(map(os.path.getsize, paths)) > MAX_SHIPPED_BYTES:
        raise UsageError(
            f"{plan.cwd} holds over {MAX_SHIPPED_BYTES >> 20} MB, too much to send to workers. "
            "Put large data on a shared disk, and pass its path with --env."
        )
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as packer:
        for path in paths:
            packer.add(path)
    return archive.getvalue()


class ClusterLab:
    def __init__(self, client: Any, environment: Environment, cache_size: int, progress: Progress) -> None:
        self._client, self._environment, self._cache_size = client, environment, cache_size
        self._progress = progress
        self._holders: dict[str, str] = {}  # the worker that last had each build
        self._packed: dict[str, bytes] = {}
        self._bytes: list[int] = []

    def _can_run(self) -> bool:
        offers = [
            worker["resources"] for worker in self._client.scheduler_info(n_workers=-1)["workers"].values()
        ]
        return any(
            all(offer.get(k, 0) >= v for k, v in self._environment.resources.items()) for offer in offers
        )

    def _call(self, method: str, *arguments: object, build: Build | None = None) -> Any:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        holder = self._holders.get(build.ref) if build else None
        try:
            future = self._client.submit(
                _on_worker,
                __version__,
                self._environment,
                self._cache_size,
                method,
                arguments,
                pure=False,
                resources=self._environment.resources or None,
                workers=[holder] if holder else None,
                allow_other_workers=bool(holder),
            )
            value, worker, downloaded = self._wait(future)
        except (KilledWorker, CancelledError, OSError) as error:
            raise MachineError(f"The cluster lost a run ({error!r}). Run the same command again.") from None
        self._bytes.append(downloaded)
        if build:
            self._holders[build.ref] = worker
        return value

    def _wait(self, future: Any) -> Any:
        deadline = None
        while True:
            try:
                return future.result(timeout=2)
            except TimeoutError:
                wanted = f"a worker with resources {self._environment.resources}"
                if self._can_run():
                    deadline = None
                elif deadline is None:
                    self._progress.say(f"waiting for {wanted}")
                    deadline = time.monotonic() + self._environment.timeout
                elif time.monotonic() > deadline:
                    raise MachineError(
                        f"The cluster has no {wanted[2:]}. Start one, then try again."
                    ) from None

    def python(self) -> Interpreter:
        return Interpreter.model_validate(self._call("python"))

    def facts(self) -> dict[str, str]:
        return dict(self._call("facts"))

    def outline(self, build: Build) -> Outline:
        return self.wheel(build)

    def wheel(self, build: Build) -> Wheel:
        return Wheel.model_validate(self._call("wheel", build, build=build))

    def resolve(
        self, needs: list[str], added: list[str], subject: str, released: str | None, preferred: list[str]
    ) -> list[str]:
        return list(self._call("resolve", needs, added, subject, released, preferred))

    def run(self, job: Job) -> tuple[Run, str]:
        if job.plan.name not in self._packed:
            self._packed[job.plan.name] = _pack(job.plan)
        run, log = self._call("run", job, self._packed[job.plan.name], build=job.build)
        return run, log

    def take_bytes(self) -> int:
        taken, self._bytes = self._bytes, []
        return sum(taken)
