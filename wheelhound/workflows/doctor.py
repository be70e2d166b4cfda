"""`doctor`: is it the machine, the driver or the framework? Each step runs in a fresh process."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from wheelhound import projects
from wheelhound._core import notes
from wheelhound._core.errors import UsageError
from wheelhound._core.explanations import GuiltyCall, LeftOut
from wheelhound._core.model import Isolation
from wheelhound._core.notes import Note
from wheelhound._core.results import Check, Diagnosis
from wheelhound._core.secrets import is_secret
from wheelhound._core.text import half_width, plain, tail
from wheelhound.bisect.explaining.op import LAUNCHER, Tracing, unpacked
from wheelhound.bisect.explaining.replays import SCRIPT, is_at_home, outcome_of
from wheelhound.builds.timeline import Point
from wheelhound.kernels import calls
from wheelhound.projects.paddle import PADDLE
from wheelhound.runners import machine
from wheelhound.runners.runner import Runner
from wheelhound.runners.suites.scratch import ScratchSuite
from wheelhound.runners.suites.suite import Command
from wheelhound.runners.venvs import hooks
from wheelhound.runners.workspace import Workspace

# Runs `python -m _wheelhound.kernels.<module> ...`, and returns its JSON, or {"error": ...}.
# It starts in a folder of its own, which may hold a `script`; or, `at_home`, in the user's.
Step = Callable[..., dict[str, Any]]
_STEP_SECONDS, _SECONDS_TO_REPORT = 600, 30
_STUB_LIBRARY, _NO_DEVICE = 34, 100
_IN_USE = 2, 46  # its memory is taken; another process has it alone
_STEPS = ("driver", "kernel", "wheel", "simple_ops", "suspect_gpu", "suspect_cpu")


def _answer(passed: bool, stdout: str, output: str) -> dict[str, Any]:
    for line in reversed(stdout.splitlines() if passed else []):
        with suppress(ValueError):
            if line.startswith("{"):
                return dict(json.loads(line))
    return {"error": tail(plain(output), 12) or "the process ended without a word"}


@contextmanager
def on_interpreter(python: str) -> Iterator[Step]:
    """Yield steps on a Python that is already installed. This is the way that works on Windows too."""
    if not shutil.which(python):
        raise UsageError(f"{python} is not a program. Give --interpreter the path of a Python.")
    with tempfile.TemporaryDirectory() as folder:
        hooks.write(hooks.package(), Path(folder))
        env = {key: value for key, value in os.environ.items() if not is_secret(key, value)}
        paths = os.pathsep.join(filter(None, [folder, env.get("PYTHONPATH")]))
        env |= projects.synchronous_env(PADDLE) | {"PYTHONUTF8": "1", "PYTHONPATH": paths}
        env["WHEELHOUND_SCRIPT"] = str(Path(folder, SCRIPT))

        def step(
            module: str, *arguments: str, script: str | None = None, at_home: bool = False
        ) -> dict[str, Any]:
            Path(folder, SCRIPT).write_text(script or "", encoding="utf-8")
            command = [
                os.path.abspath(shutil.which(python) or python),
                "-m",
                f"_wheelhound.kernels.{module}",
                *arguments,
            ]
            try:
                done = subprocess.run(
                    command,
                    cwd=None if at_home else folder,
                    env=env,
                    capture_output=True,
                    encoding="utf-8",
                    errors="replace",
                    timeout=_STEP_SECONDS,
                )
            except subprocess.TimeoutExpired:
                return {"error": f"no answer in {_STEP_SECONDS} s"}
            return _answer(
                done.returncode == 0, done.stdout, f"{done.stdout}{done.stderr}[exit {done.returncode}]"
            )

        yield step


def _on_build(
    runner: Runner,
    point: Point,
    module: str,
    *arguments: str,
    script: str | None = None,
    at_home: bool = False,
) -> dict[str, Any]:
    command = Command(test=module, argv=["python", "-m", f"_wheelhound.kernels.{module}", *arguments])
    suite = runner.suite.but(commands=[command], script=(SCRIPT, script or ""), at_home=at_home)
    outcome = runner.of(suite).run(point, None, Isolation.NONE).outcomes[0]
    return _answer(outcome.status == "pass", outcome.text, outcome.text)


def on_build(workspace: Workspace, ref: str | None) -> Step:
    """Return steps on one build of the first environment."""
    name, environment = workspace.config.first
    environment = environment.but(setup=None, env=environment.env | projects.synchronous_env(PADDLE))
    point = Point.of(workspace.catalogue(environment).build(ref))
    suite = ScratchSuite(name="doctor", cwd=os.getcwd(), commands=[], timeout=_STEP_SECONDS, answers=True)
    return partial(_on_build, workspace.runner(name, environment, suite), point)


def diagnose(framework: Step, op: str | None = None, script: Path | None = None) -> Diagnosis:
    """Check the driver, then the framework, then the suspect `op` or `script`, as far as the first that fails."""
    if script and (op or not script.is_file()):
        raise UsageError(
            "Give --op or --script, not both." if op else f"There is no file {script}. Check --script."
        )
    try:
        suspect = op and str(calls.parse(half_width(op)))
    except calls.BadCall as error:
        raise UsageError(f'--op: {error}. Write it like paddle.bernoulli(Tensor([8],"float32"))') from None
    checks: list[Check] = []
    with on_interpreter(sys.executable) as own:
        verdict, remedy = _examine(own, framework, suspect, checks)
    call = None
    if script and remedy == notes.NAME_AN_OP:
        verdict, remedy, call = _trace(framework, script)
        checks += _checks_of(call) if call else []
    checks += [
        Check(step=step, status="not_run") for step in _STEPS if step not in {check.step for check in checks}
    ]
    return Diagnosis.model_validate(
        {"verdict": verdict, "remedy": remedy, "checks": checks, "facts": machine.facts(), "call": call}
    )


def _checks_of(call: GuiltyCall) -> list[Check]:
    return [
        Check(step="suspect_gpu", status="failed", detail=call.detail),
        Check(step="suspect_cpu", status="ok", detail=call.line or call.api),
    ]


def _trace(framework: Step, script: Path) -> tuple[str, Note, GuiltyCall | None]:
    """Compare a script's calls on the GPU with those on the CPU."""

    def on(device: str, request: dict[str, Any], text: str | None) -> dict[str, Any]:
        asked = json.dumps(request | {"device": device, "timeout": _STEP_SECONDS - _SECONDS_TO_REPORT})
        return unpacked(framework(LAUNCHER, asked, script=text, at_home=is_at_home(request, text)))

    argv = ["python", str(script)]
    failure = outcome_of(on("gpu", {"argv": argv}, None)).failure
    try:
        # The CPU lacks kernels that the GPU has, so its errors are nothing to hold the GPU to.
        call = Tracing(
            argv, partial(on, "cpu"), partial(on, "gpu"), failure, trusts_errors=False
        ).guilty_call()
    except LeftOut as reason:
        if not failure:
            is_compared = reason.note.code == "no_call_differs"
            return "healthy", notes.SCRIPT_PASSES if is_compared else notes.SCRIPT_CUT, None
        if outcome_of(on("cpu", {"argv": argv}, None)).failure:
            return "healthy", notes.script_fails_everywhere(failure.message), None
        return "framework_fault", notes.script_fails_on_gpu(failure.message), None
    return "framework_fault", notes.OP_BUG, call


def _examine(own: Step, framework: Step, suspect: str | None, checks: list[Check]) -> tuple[str, Note]:
    def passes(step: str, answer: dict[str, Any], detail: str = "") -> bool:
        status = "failed" if "error" in answer else "ok"
        checks.append(
            Check.model_validate({"step": step, "status": status, "detail": answer.get("error", detail)})
        )
        return status == "ok"

    driver = own("canary", "driver")
    gpus = driver.get("gpus", [])
    listing = "; ".join(f"{gpu['name']} (compute capability {gpu['capability'] / 10})" for gpu in gpus)
    passes("driver", driver, f"CUDA {driver.get('cuda')}: {listing or 'no GPU'}")
    if driver.get("missing") or driver.get("code") == _STUB_LIBRARY:
        return "no_driver", notes.INSTALL_DRIVER
    if driver.get("code") == _NO_DEVICE or driver.get("gpus") == []:
        return "no_device", notes.EXPOSE_DEVICE
    answer = driver if "error" in driver else own("canary", "kernel")
    if answer is driver or not passes("kernel", answer):
        if answer.get("code") in _IN_USE:
            return "device_busy", notes.FREE_DEVICE
        return "driver_fault", notes.MEND_DRIVER

    wheel = framework("framework_check", "describe")
    if not wheel:
        return "healthy", notes.NO_FRAMEWORK
    if "error" in wheel:
        passes("wheel", wheel)
        return "framework_fault", notes.REINSTALL
    built = f"Paddle {wheel['version']}, CUDA {wheel['cuda'] or 'none'}"
    if not wheel["cuda"]:
        passes("wheel", {"error": built})
        return "framework_fault", notes.CPU_WHEEL
    # A driver runs any wheel of its own major CUDA version or an older one.
    if int(driver["cuda"].split(".")[0]) < int(wheel["cuda"].split(".")[0]):
        passes("wheel", {"error": built})
        return "driver_fault", notes.old_driver(driver=driver["cuda"], wheel=wheel["cuda"])
    built_for, capability = wheel["architectures"], gpus[0]["capability"]
    passes("wheel", {}, built + (f", for {', '.join(f'sm_{n}' for n in built_for)}" if built_for else ""))
    if not passes("simple_ops", framework("framework_check", "simple")):
        # Only now, because a wheel may carry PTX for architectures that it does not list.
        if built_for and not any(n // 10 == capability // 10 and n <= capability for n in built_for):
            return "framework_fault", notes.wrong_architecture(capability=capability / 10)
        return "framework_fault", notes.REINSTALL
    if not suspect:
        return "healthy", notes.NAME_AN_OP
    on_gpu = passes("suspect_gpu", framework("framework_check", "suspect", suspect, "gpu"), suspect)
    on_cpu = passes("suspect_cpu", framework("framework_check", "suspect", suspect, "cpu"), suspect)
    if on_gpu:
        return "healthy", notes.OP_INNOCENT
    return ("framework_fault", notes.OP_BUG) if on_cpu else ("healthy", notes.OP_FAILS_EVERYWHERE)
