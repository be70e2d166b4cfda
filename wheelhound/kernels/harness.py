"""Run a built-in suite's tests in a worker process, so that a crash or a hang costs only one test."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import sys
import tempfile
import time
import traceback
import warnings
from typing import Any, Callable, Dict, Tuple

from ..guest import protocol
from .checks import NotRun

# A worker is replaced after this many tests, and after any failure: a test may have damaged its heap.
_TESTS_PER_WORKER = 50
_KEPT_BYTES = 50_000

Tests = Dict[str, Tuple[Callable[..., Any], Tuple[Any, ...]]]  # each one's function and arguments


def _serve(pipe: Any, log: str) -> None:
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    warnings.simplefilter("ignore")
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")  # if memory runs out, Linux should end this process before any other
    while True:
        function, arguments = pipe.recv()
        try:
            result = dict(function(*arguments) or {}, status="pass")
        except NotRun as reason:
            print(f"not run: {reason}")
            result = {"status": "untestable"}
        except Exception as error:
            traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
            result = {"status": "fail"}
        sys.stdout.flush()
        pipe.send(result)


class Worker:
    def __init__(self, timeout: float) -> None:
        import paddle

        # A fork inherits the import of Paddle, but cannot use CUDA once its parent has looked for a GPU.
        has_gpu = paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count() > 0
        self._context: Any = multiprocessing.get_context("spawn" if has_gpu else "fork")
        self.timeout, self.served = timeout, 0
        self._process: Any = None
        self._pipe: Any = None
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._pipe.close()
        self._process, self.served = None, 0

    def call(self, function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        """The function's own fields, with `status`, `output` and `seconds`."""
        if self._process is None:
            self._pipe, theirs = self._context.Pipe()
            self._process = self._context.Process(target=_serve, args=(theirs, self._log.name), daemon=True)
            self._process.start()
            theirs.close()
        self._log.truncate(0)
        started = time.monotonic()
        self._pipe.send((function, arguments))
        result = self._receive(started + self.timeout)
        self._log.seek(max(os.path.getsize(self._log.name) - _KEPT_BYTES, 0))
        result.update(output=self._log.read().decode(errors="replace"), seconds=time.monotonic() - started)
        self.served += 1
        if result["status"] == "fail" or self.served >= _TESTS_PER_WORKER:
            self.stop()
        return result

    def _receive(self, deadline: float) -> dict[str, Any]:
        while not self._pipe.poll(min(0.5, self.timeout)):
            protocol.emit("waiting")  # or the runner's own timeout would end the whole suite
            if time.monotonic() > deadline:
                return {"status": "fail", "hung": True}
        try:
            return dict(self._pipe.recv())
        except (EOFError, OSError):
            self._process.join(10)
            return {"status": "fail", "code": self._process.exitcode or 1}


def run(
    tests: Tests,
    explain: Callable[[Worker, str, dict[str, Any]], dict[str, str]],
    patience: Callable[[str], float] = lambda test: 1,
) -> None:
    """`explain` returns a test's details, and is called only when the runner asks why.

    `patience` multiplies a test's time limit.
    """
    spec = protocol.spec()
    chosen = protocol.wanted(list(tests))
    protocol.emit("planned", tests=chosen)
    worker = Worker(spec["timeout"])
    for test in chosen:
        protocol.emit("start", test=test)
        function, arguments = tests[test]
        worker.timeout = spec["timeout"] * patience(test)
        had_company = worker.served > 0
        result = worker.call(function, *arguments)
        if result["status"] == "fail" and had_company:
            # An earlier test may have done the damage. Only what happens alone counts.
            result = worker.call(function, *arguments)
        if spec["explain"]:
            result["details"] = explain(worker, test, result)
        protocol.emit("result", test=test, **result)
        print(f"{test}: {result['status']}\n{result['output']}".rstrip())
    worker.stop()
