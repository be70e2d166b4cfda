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

from wheelhound import kernels
from wheelhound._core import projects
from wheelhound._core.errors import UsageError
from wheelhound._core.model import Build
from wheelhound._core.results import Check, Diagnosis, Note, note
from wheelhound._core.secrets import is_secret
from wheelhound._core.text import half_width, plain, tail
from wheelhound.kernels import calls
from wheelhound.runners import machine
from wheelhound.runners.plan import Command, Plan
from wheelhound.runners.runner import Runner
from wheelhound.runners.workspace import Workspace

# Runs `python -m _wheelhound.<module> ...`, and returns its JSON, or {"error": ...}.
Step = Callable[..., dict[str, Any]]
_STEP_SECONDS = 600
_STUB_LIBRARY, _NO_DEVICE = 34, 100
_STEPS = ("driver", "kernel", "wheel", "simple_ops", "suspect_gpu", "suspect_cpu")


def _answer(passed: bool, stdout: str, output: str) -> dict[str, Any]:
    for line in reversed(stdout.splitlines() if passed else []):
        with suppress(ValueError):
            if line.startswith("{"):
                return dict(json.loads(line))
    return {"error": tail(plain(output), 12) or "the process ended without a word"}


@contextmanager
def on_interpreter(python: str) -> Iterator[Step]:
    """Steps on a Python that is already installed. This is the way that works on Windows too."""
    if not shutil.which(python):
        raise UsageError(f"{python} is not a program. Give --interpreter the path of a Python.")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(Path(kernels.__file__).parent, Path(folder, "_wheelhound"))
        env = {key: value for key, value in os.environ.items() if not is_secret(key, value)}
        env |= projects.SYNCHRONOUS_ENV | {"PYTHONUTF8": "1"}

        def step(module: str, *arguments: str) -> dict[str, Any]:
            command = [
                os.path.abspath(shutil.which(python) or python),
                "-m",
                f"_wheelhound.{module}",
                *arguments,
            ]
            try:
                done = subprocess.run(
                    command,
                    cwd=folder,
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


def _on_build(runner: Runner, build: Build, module: str, *arguments: str) -> dict[str, Any]:
    command = Command(test=module, argv=["python", "-m", f"_wheelhound.{module}", *arguments])
    outcome = runner.run(build, plan=runner.plan.model_copy(update={"commands": [command]})).outcomes[0]
    return _answer(outcome.status == "pass", outcome.printed or "", outcome.text)


def on_build(workspace: Workspace, environment: str, build: Build) -> Step:
    workspace.config.environments[environment].env |= projects.SYNCHRONOUS_ENV
    plan = Plan(name="doctor", cwd=os.getcwd(), commands=[], timeout=_STEP_SECONDS)
    return partial(_on_build, Runner(workspace, environment, plan), build)


def diagnose(framework: Step, op: str | None = None) -> Diagnosis:
    try:
        suspect = op and str(calls.parse(half_width(op)))
    except calls.BadCall as error:
        raise UsageError(f'--op: {error}. Write it like paddle.bernoulli(Tensor([8],"float32"))') from None
    checks: list[Check] = []
    with on_interpreter(sys.executable) as own:
        verdict, remedy = _examine(own, framework, suspect, checks)
    checks += [
        Check(step=step, status="not_run") for step in _STEPS if step not in {check.step for check in checks}
    ]
    return Diagnosis.model_validate(
        {"verdict": verdict, "remedy": remedy, "checks": checks, "facts": machine.facts()}
    )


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
        return "no_driver", note("install_driver")
    if driver.get("code") == _NO_DEVICE or driver.get("gpus") == []:
        return "no_device", note("expose_device")
    if "error" in driver or not passes("kernel", own("canary", "kernel")):
        return "driver_fault", note("mend_driver")

    wheel = framework("framework_check", "describe")
    if not wheel:
        return "healthy", note("no_framework")
    if "error" in wheel:
        passes("wheel", wheel)
        return "framework_fault", note("reinstall")
    built = f"Paddle {wheel['version']}, CUDA {wheel['cuda'] or 'none'}"
    if not wheel["cuda"]:
        passes("wheel", {"error": built})
        return "framework_fault", note("cpu_wheel")
    # A driver runs any wheel of its own major CUDA version or an older one.
    if int(driver["cuda"].split(".")[0]) < int(wheel["cuda"].split(".")[0]):
        passes("wheel", {"error": built})
        return "driver_fault", note("old_driver", driver=driver["cuda"], wheel=wheel["cuda"])
    built_for, capability = wheel["architectures"], gpus[0]["capability"]
    passes("wheel", {}, built + (f", for {', '.join(f'sm_{n}' for n in built_for)}" if built_for else ""))
    if not passes("simple_ops", framework("framework_check", "simple")):
        # Only now, because a wheel may carry PTX for architectures that it does not list.
        if built_for and not any(n // 10 == capability // 10 and n <= capability for n in built_for):
            return "framework_fault", note("wrong_architecture", capability=capability / 10)
        return "framework_fault", note("reinstall")
    if not suspect:
        return "healthy", note("name_an_op")
    on_gpu = passes("suspect_gpu", framework("framework_check", "suspect", suspect, "gpu"), suspect)
    on_cpu = passes("suspect_cpu", framework("framework_check", "suspect", suspect, "cpu"), suspect)
    if on_gpu:
        return "healthy", note("op_innocent")
    return ("framework_fault", note("op_bug")) if on_cpu else ("healthy", note("op_fails_everywhere"))
