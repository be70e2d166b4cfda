"""On a real NVIDIA GPU, with generated wheels that launch kernels. Skipped where there is none."""

import json
from pathlib import Path

import pytest
from world import CHECK, DATA, gpus_taken_in_turn, need, prs, spans, wheelhound

from wheelhound.runners import machine

pytestmark = [
    pytest.mark.skipif(not machine.gpus(), reason="there is no GPU"),
    pytest.mark.xdist_group("gpu"),
]
PACKAGE = (DATA / "cuda_package.py").read_text()
WRONG, STRAY, GREEDY = (f"{PACKAGE}{line}\n" for line in ("NUMBER = 2", "STRAY = True", "BYTES = 1 << 44"))
LOGGED = (
    "import atexit, os\ngpu = os.environ['CUDA_VISIBLE_DEVICES']\nlog = open(os.environ['LOG'], 'a', buffering=1)\n"
    f"print('+' + gpu, file=log)\natexit.register(print, '-' + gpu, file=log)\n{CHECK}"
)


def assert_each_gpu_had_one_run_at_a_time(log):
    taken = gpus_taken_in_turn(log)
    assert taken
    assert taken <= set(machine.gpus())


def test_doctor_runs_its_kernel():
    result = json.loads(wheelhound("doctor", "--json").stdout)
    assert [(c["step"], c["status"]) for c in result["checks"][:2]] == [("driver", "ok"), ("kernel", "ok")]
    assert result["facts"]["GPU"].partition(",")[0] in result["checks"][0]["detail"]
    assert "CUDA ≤" in result["facts"]["Driver"]


def test_doctor_with_the_gpus_hidden(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert json.loads(wheelhound("doctor", "--json", code=1).stdout)["verdict"] == "no_device"


def test_jobs_take_turns_on_the_gpus(project, tmp_path):
    project.grow(20, lambda i: WRONG if i >= 13 else PACKAGE)
    assert prs(project.bisect("--jobs", 4, "--env", f"LOG={tmp_path}/log", check=LOGGED)) == [[113]]
    assert_each_gpu_had_one_run_at_a_time(tmp_path / "log")


def test_dask_workers_on_one_machine_take_turns_too(project, server, cluster, tmp_path):
    address, start = cluster
    for _ in range(2):
        start("shared-home", "--resources", "GPU=1")
    Path("wheelhound.toml").write_text("[environments.gpu]\nresources = { GPU = 1 }\n")
    project.grow(20, lambda i: WRONG if i >= 13 else PACKAGE)
    result = project.bisect("--cluster", address, "--jobs", 2, "--env", f"LOG={tmp_path}/log", check=LOGGED)
    assert prs(result) == [[113]]
    assert_each_gpu_had_one_run_at_a_time(tmp_path / "log")


def test_a_stray_write_is_traced_to_its_launch(project):
    result = project.grow(6, lambda i: STRAY if i >= 4 else PACKAGE).bisect()
    outcome = result["findings"][0]["cases"][0]["after"]
    assert prs(result) == [[104]]
    assert "cuMemcpyDtoH_v2: an illegal memory access" in outcome["failure"]["message"]
    assert "cuLaunchKernel: an illegal memory access" in outcome["details"]["synchronous"]


def test_running_out_of_gpu_memory_blames_nobody(project):
    assert "out of memory" in project.grow(4, lambda i: GREEDY if i >= 2 else PACKAGE).bisect(code=3)


def test_triage_reaches_the_gpu_from_the_sandbox(project, server):
    need("bwrap")
    for minor, source in enumerate([PACKAGE, PACKAGE, STRAY]):
        project.release(f"1.{minor}", {"paddle/__init__.py": source}, name="paddlepaddle_gpu")
    (project.index / "paddlepaddle_gpu").rename(project.index / "paddlepaddle-gpu")
    project.release("1.0", "", name="setuptools")
    Path("report.md").write_text(
        "With paddlepaddle-gpu 1.2 this raises a RuntimeError.\n```python\nimport paddle\npaddle.value()\n```\n"
    )
    index = ["--package", "paddlepaddle-gpu", "--index-url", f"{server.url}/index"]
    result = json.loads(wheelhound("triage", "report.md", "--json", *index).stdout)
    assert (result["verdict"], spans(result)) == ("device_specific", [("regression", "1.1", "1.2")])
