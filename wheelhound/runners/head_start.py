"""Let the next repeat import its libraries on a spare core, while this one runs.

A short reproducer spends most of its time in `import`. The script's own code still runs in one process at a time,
and nothing starts beside a build's first run, so there is always an undisturbed outcome to compare with.
"""

import ast
import os
import re
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path

from wheelhound._core.config import Environment
from wheelhound._core.model import Build, Run
from wheelhound.runners import machine
from wheelhound.runners.gate import Gate
from wheelhound.runners.lab import Job, LocalLab
from wheelhound.runners.plan import Plan
from wheelhound.runners.selection import agree

# A quicker test gains less than a second venv costs. A slower one gains too little for the memory that is held.
_LEAST_SECONDS, _MOST_SECONDS = 0.5, 60
# A run that takes this many times as long as before may be waiting for something that the held process has.
_PATIENCE = 5


def script_of(plan: Plan, environment: Environment) -> Path | None:
    """The plan's one Python script, if its repeats may get a head start on this machine."""
    if len(plan.commands) != 1 or plan.per_test or plan.metric or plan.sandbox or plan.coverage:
        return None
    argv = plan.commands[0].argv
    if (
        len(argv) < 2
        or not re.fullmatch(r"python[\d.]*", argv[0])
        or not re.fullmatch(r"[^-].*\.py", argv[1])
    ):
        return None
    # An import may open the GPU, which belongs to one run at a time. PYTHONPATH may hold the script's own code.
    has_gpu = machine.gpus(environment.env.get("CUDA_VISIBLE_DEVICES"))
    if has_gpu or machine.cores() < 2 or "PYTHONPATH" in environment.env:
        return None
    return Path(os.path.realpath(os.path.join(plan.cwd, argv[1])))


def leading_imports(script: Path) -> list[str]:
    """The top-level name in each import before the script's first other statement, or import of its own files."""
    try:
        tree = ast.parse(script.read_bytes())
        own = {name.partition(".")[0] for name in os.listdir(script.parent)}
    except (OSError, SyntaxError, ValueError, RecursionError):
        return []
    found: list[str] = []
    for statement in tree.body[ast.get_docstring(tree) is not None :]:
        if isinstance(statement, ast.Import):
            modules = [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            modules = [statement.module]
        else:
            break
        for name in (module.partition(".")[0] for module in modules):
            if name in own:
                return found
            found.append(name)
    return found


@dataclass(frozen=True)
class _Started:
    job: Job
    gate: Gate
    result: Future[tuple[Run, str]]

    def end(self) -> None:
        self.gate.abandon()
        wait([self.result])


class HeadStarts:
    def __init__(self, lab: LocalLab, script: Path, timeout: float) -> None:
        self._lab, self._script = lab, script
        self._longest = min(_MOST_SECONDS, timeout / _PATIENCE / 2)  # being held counts toward the timeout
        self._latest: dict[str, tuple[Job, Run]] = {}  # by build
        self._expected: Build | None = None
        self._next: _Started | None = None
        self._trusted = True

    def expect(self, build: Build) -> None:
        """This build is to run after the one that is about to."""
        self._expected = build

    def close(self) -> None:
        if self._next:
            self._next.end()
        self._next = self._expected = None

    def run(self, job: Job) -> tuple[Run, str]:
        known, earlier = self._latest.get(job.build.ref, (job, None))
        earlier = earlier if known.pins == job.pins else None
        started = self._claim(job)
        try:
            if earlier and self._expected and self._trusted:
                self._next = self._start(self._expected, job, earlier)
            self._expected = None
            run, log = started.result.result() if started else self._lab.run(job)
        finally:
            if started:
                started.end()
        self._latest[job.build.ref] = job, run
        # The test is flaky, or the two processes got in each other's way. The search weighs the outcome as usual.
        if (earlier and not _alike(earlier, run)) or any(each.status == "fault" for each in run.outcomes):
            self._trusted = False
        return run, log

    def _claim(self, job: Job) -> _Started | None:
        started, self._next = self._next, None
        if started and started.job == job:
            if started.gate.open():
                self._lab.spare_core.set()  # as the start of any other run does
                return started
            self._trusted = False
        if started:
            started.end()
        return None

    def _start(self, build: Build, current: Job, earlier: Run) -> _Started | None:
        if build.ref not in self._latest:
            return None
        job, run = self._latest[build.ref]
        imports = leading_imports(self._script)
        worthwhile = all(_LEAST_SECONDS <= each.seconds <= self._longest for each in (earlier, run))
        if not worthwhile or set(imports).isdisjoint(self._lab.wheel(build).modules):
            return None
        job, gate = replace(job, tests=current.tests), Gate(len(imports), _PATIENCE * earlier.seconds)
        pool = ThreadPoolExecutor(1)
        result = pool.submit(self._lab.run, job, gate)
        pool.shutdown(wait=False)
        return _Started(job, gate, result)


def _alike(a: Run, b: Run) -> bool:
    return all(agree(x, y) and x.printed == y.printed for x, y in zip(a.outcomes, b.outcomes, strict=False))
