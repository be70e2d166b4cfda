"""Run a plan's commands in one assembled venv."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from wheelhound._core import environ, process, projects, secrets
from wheelhound._core.config import Environment, is_url
from wheelhound._core.errors import NoBuild, UsageError
from wheelhound._core.home import empty_folder
from wheelhound._core.model import WHOLE_RUN, Outcome
from wheelhound._core.text import tail
from wheelhound.runners import sandbox
from wheelhound.runners.gate import Gate
from wheelhound.runners.outcomes import Outcomes
from wheelhound.runners.plan import Command, Plan
from wheelhound.wheels.wheel import Wheel

_LOG_CHARACTERS = 32 << 20
_MOST_FATAL_FILES = 5  # beyond that it is the package that dies on import, and every file would


class Execution:
    def __init__(
        self, plan: Plan, environment: Environment, wheel: Wheel, venv: Path, variables: dict[str, str]
    ) -> None:
        self._plan, self._wheel, self._venv = plan, wheel, venv
        self._outcomes = Outcomes(plan, venv)
        secrets.register(environment.env)
        self._timeout = plan.timeout or environment.timeout
        self._exchange = venv.parent / "exchange"
        empty_folder(self._exchange)
        self._proof, self._events, self._selection = (
            self._exchange / n for n in ("proof", "events", "selection")
        )
        self._proof.touch()
        checkout = (
            os.path.realpath(environment.repo) if environment.repo and not is_url(environment.repo) else ""
        )
        (self._exchange / "watched").write_bytes(os.fsencode("\0".join([checkout, *wheel.modules])))
        env = {"PYTHONUNBUFFERED": "1", "PYTHONNOUSERSITE": "1", "PYTHONUTF8": "1"}
        env |= projects.project(wheel.name).env | environ.inherited() | environment.env | variables
        self._env = env | {
            "PATH": f"{venv}/bin{os.pathsep}{env['PATH']}",
            "VIRTUAL_ENV": str(venv),
        }
        if plan.spec is not None:
            # An op call that takes a minute has hung, unless the suite says otherwise.
            quick = "calls" in plan.spec and not plan.timeout
            spec = {
                "explain": False,
                "timeout": min(self._timeout, 60) if quick else self._timeout,
            } | plan.spec
            (self._exchange / "spec").write_text(json.dumps(spec))
            self._env["WHEELHOUND_SPEC"] = str(self._exchange / "spec")
        if plan.coverage:
            settings = self._exchange / "coveragerc"
            settings.write_text(
                f"[run]\nparallel = true\ndata_file = {self._exchange}/coverage\n"
                f"source_pkgs = {','.join(wheel.modules)}\n"
            )
            self._env |= dict.fromkeys(("COVERAGE_PROCESS_START", "COVERAGE_RCFILE"), str(settings))
        self.log: list[str] = []
        self._gate: Gate | None = None
        self.held_seconds = 0.0

    def outcomes(self, tests: list[str] | None, gate: Gate | None = None) -> list[Outcome]:
        self._gate = gate
        found = list(self._run(tests))
        blind = [o for o in found if o.status == "fail" and projects.ASYNC_CUDA_ERROR.search(o.text)]
        if blind:
            # Kernels run behind the Python code, so the op that reports a CUDA error is often innocent.
            self._env |= projects.SYNCHRONOUS_ENV
            again = {outcome.test: outcome for outcome in self._run([outcome.test for outcome in blind])}
            for outcome in blind:
                if outcome.test in again:
                    outcome.details["synchronous"] = again[outcome.test].text or again[outcome.test].summary
        left_out = [
            (test, why) for test, why in self._plan.left_out.items() if tests is None or test in tests
        ]
        return [Outcome(test=test, status="untestable", text=why) for test, why in left_out] + found

    def _run(self, tests: list[str] | None) -> Iterator[Outcome]:
        for command in self._plan.commands:
            if self._plan.per_test:
                yield from self._run_many(command, None if tests and WHOLE_RUN in tests else tests)
            elif (tests is None or command.test in tests) and command.test not in self._plan.left_out:
                yield self._outcomes.of_command(command, self._start(command.argv, {}))

    def coverage(self) -> str:
        report = self._exchange / "coverage.xml"
        if self._env.pop("COVERAGE_PROCESS_START", None):
            for arguments in (["combine"], ["xml", "--ignore-errors", "-o", str(report)]):
                self._start(["coverage", *arguments], {})
        return report.read_text(encoding="utf-8") if report.exists() else ""

    def compile_imports(self) -> None:
        """Import the package, which is trusted, outside the sandbox: nothing can write bytecode inside it."""
        command = [
            f"{self._venv}/bin/python",
            "-c",
            "".join(f"import {name}\n" for name in self._wheel.modules),
        ]
        process.run(
            command, cwd=self._exchange, env=self._env, timeout=self._timeout, scratch=self._venv.parent
        )

    def attach(self) -> int:
        """Run with the user's own terminal, and return the first exit code that is not 0."""
        ends = [self._start(command.argv, {}, attached=True) for command in self._plan.commands]
        codes = [124 if end.timed_out else 128 - end.code if end.code < 0 else end.code for end in ends]
        return next(filter(None, codes), 0)

    def imported(self) -> bool:
        places = os.fsdecode(self._proof.read_bytes()).splitlines()
        if shadow := next(filter(None, places), None):
            raise UsageError(
                f"The test imported {shadow}, which shadows the wheel under test. Run it from a folder "
                "outside the source tree (`pytest --pyargs PACKAGE` for tests that ship in the wheel), or, if "
                "the tests lie outside the package's folder, give that tree as --repo."
            )
        return bool(places or self._plan.sandbox)

    def _check_program(self, name: str) -> None:
        found = shutil.which(
            os.path.join(self._plan.cwd, name) if "/" in name else name, path=self._env["PATH"]
        )
        if found is None:
            raise NoBuild(f"the command {name} was not found or is not executable. Check it, or add --with")
        if found.startswith(str(self._venv)):
            return
        first_line = b""
        with suppress(OSError), open(found, "rb") as stream:
            first_line = stream.readline(300)
        if re.search(r"/python[\d.]*$|/shims/", found) or re.match(rb"#!\s*\S*/python", first_line):
            raise UsageError(
                f"{found} would run on the host's Python, not on the build. "
                "Start the command with `python`, or install the tool with --with."
            )

    def _start(self, argv: list[str], variables: dict[str, str], attached: bool = False) -> process.Exit:
        self._check_program(argv[0])
        limits, cwd, env = self._plan.sandbox, Path(self._plan.cwd), self._env | variables
        command, env = sandbox.confine(argv, self._venv, cwd, env) if limits else (argv, env)
        warden, gate = sandbox.Warden(limits) if limits else None, self._gate
        if gate:
            gate.arm(self._exchange)
        try:
            ended = process.run(
                command,
                cwd=cwd,
                env=env,
                oversteps=gate.should_end if gate else warden,
                timeout=self._timeout,
                scratch=self._venv.parent,
                heartbeat=lambda: variables and self._events.stat().st_size,
                attached=attached,
            )
        except OSError as error:
            if error.filename != argv[0]:
                raise
            raise UsageError(f"Cannot start {argv[0]}: {error.strerror}. Check its first line.") from None
        finally:
            held = gate.disarm() if gate else 0.0
        self.held_seconds += held
        ended = replace(ended, seconds=ended.seconds - held)
        if warden and warden.broken:
            ended = replace(
                ended, timed_out=False, stderr=f"{ended.stderr}\nMemoryError: past the sandbox's limits"
            )
        self.imported()
        how = "timed out" if ended.timed_out else f"exit {ended.code}"
        entry = f"$ {shlex.join(argv)}\n{self._outcomes.tidy(ended.output)}\n[{how} after {ended.seconds:.2f} s]\n"
        self.log.append(entry if sum(map(len, self.log)) < _LOG_CHARACTERS else tail(entry) + "\n")
        return ended

    def _run_many(self, command: Command, tests: list[str] | None) -> list[Outcome]:
        """Start the command again after each test, or file of tests, that kills it."""
        done: dict[str, Outcome] = {}
        variables = {"WHEELHOUND_EVENTS": str(self._events), "WHEELHOUND_SELECTION": str(self._selection)}
        fatal_files = 0
        while True:
            self._events.write_bytes(b"")
            self._selection.write_text(json.dumps({"only": tests, "done": list(done)}))
            ended, known = self._start(command.argv, variables), len(done)
            planned, cut_short, importing = self._take_events(done)
            any_failed = any(outcome.status in ("fail", "fault") for outcome in done.values())
            as_usual = (ended.code == 1 and any_failed) or (ended.code == 5 and (done or tests))
            if importing and importing not in done:
                fatal_files += 1
                if fatal_files > _MOST_FATAL_FILES:
                    return [self._outcomes.of_death(WHOLE_RUN, ended)]
                cut_short = [importing]
            if len(cut_short) > 1:  # under xdist; each of them then has a process to itself
                for test in cut_short:
                    done |= {outcome.test: outcome for outcome in self._run_many(command, [test])}
            elif cut_short or (ended.code and not as_usual):
                test = cut_short[0] if cut_short else WHOLE_RUN
                done[test] = self._outcomes.of_death(test, ended)
            if len(done) == known or not cut_short or (planned and done.keys() >= planned):
                return list(done.values())

    def _take_events(self, done: dict[str, Outcome]) -> tuple[set[str], list[str], str | None]:
        """Add the results to `done`. Return the planned tests, those cut short, and the file that was importing."""
        planned, started, importing = set[str](), [], None
        for event in self._read_events():
            planned.update(event.get("tests", []))
            importing = event.get("file")
            if event["event"] == "start":
                started.append(event["test"])
            elif event["event"] == "result":
                done[event["test"]] = self._outcomes.of_event(event)
        return planned, [test for test in started if test not in done], importing

    def _read_events(self) -> Iterator[dict[str, Any]]:
        with self._events.open(encoding="utf-8", errors="replace") as stream:
            for line in stream:
                with suppress(ValueError):  # a crash may cut the last line
                    yield json.loads(line)
