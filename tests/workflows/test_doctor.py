"""Every verdict of `doctor`, through a driver library that the tests compile."""

import ctypes.util
import json
import subprocess
import sys
from pathlib import Path

import pytest
from world import DATA, need, wheelhound

from wheelhound import kernels

OP = ["--op", 'paddle.tanh(Tensor([4],"float32"))']


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    subprocess.run(
        [need("gcc"), "-shared", "-fPIC", "-o", folder / "libcuda.so.1", DATA / "fake_cuda.c"], check=True
    )
    return str(folder)


def doctor(*options):
    done = wheelhound("doctor", "--json", *options, code=None)
    result = json.loads(done.stdout)
    assert done.returncode == (result["verdict"] != "healthy")
    return result["verdict"], result["remedy"]["code"]


@pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="this machine has a driver")
def test_no_driver():
    assert doctor() == ("no_driver", "install_driver")
    assert "未安装 NVIDIA 驱动" in wheelhound("doctor", "--lang", "zh", code=1).stdout


@pytest.mark.parametrize(
    ("fault", "verdict"),
    [
        ("", "healthy"),
        ("cuInit:34", "no_driver"),
        ("cuInit:100", "no_device"),
        ("count:0", "no_device"),
        ("cuDevicePrimaryCtxRetain:46", "device_busy"),
        ("cuMemAlloc_v2:2", "device_busy"),
        ("cuInit:803", "driver_fault"),
        ("cuModuleLoadData:221", "driver_fault"),
        ("cuCtxSynchronize:719", "driver_fault"),
        ("wrong:1", "driver_fault"),
        ("crash:1", "driver_fault"),
    ],
)
def test_the_driver(driver, monkeypatch, fault, verdict):
    monkeypatch.setenv("LD_LIBRARY_PATH", driver)
    monkeypatch.setenv("FAKE_CUDA", fault)
    assert doctor("--interpreter", sys.executable)[0] == verdict


@pytest.mark.parametrize(
    ("fault", "options", "expected"),
    [
        ("", [], ("healthy", "name_an_op")),
        ("", OP, ("healthy", "op_innocent")),
        ("version.cuda_version = '13.0'", [], ("driver_fault", "old_driver")),
        ("version.cuda_version = None", [], ("framework_fault", "cpu_wheel")),
        ("import gone", [], ("framework_fault", "reinstall")),
        ("matmul = np.multiply", [], ("framework_fault", "reinstall")),
        ("matmul = None; version.compiled_cuda_archs = [70]", [], ("framework_fault", "wrong_architecture")),
        (
            "tanh = lambda x: ctypes.string_at(0) if device.current == 'gpu' else x + 0",
            OP,
            ("framework_fault", "op_bug"),
        ),
        ("tanh = lambda x: x + (device.current == 'gpu')", OP, ("framework_fault", "op_bug")),
        ("tanh = None", OP, ("healthy", "op_fails_everywhere")),
    ],
)
def test_the_framework(driver, monkeypatch, tmp_path, fault, options, expected):
    monkeypatch.setenv("LD_LIBRARY_PATH", driver)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/paddle.py").write_text((DATA / "fake_paddle.py").read_text() + fault)
    assert doctor("--interpreter", sys.executable, *options) == expected


@pytest.mark.parametrize(
    ("fault", "expected", "api"),
    [
        ("", ("healthy", "script_passes"), None),
        (
            "tanh = lambda x: ctypes.string_at(0) if device.current == 'gpu' else np.tanh(x)",
            ("framework_fault", "op_bug"),
            "paddle.tanh",
        ),
        (
            "exp = lambda x: np.exp(x) + (device.current == 'gpu')",
            ("framework_fault", "op_bug"),
            "paddle.exp",
        ),
        ("tanh = lambda x: 1 / 0", ("healthy", "script_fails_everywhere"), None),
    ],
)
def test_a_script_is_traced_on_both_devices(driver, monkeypatch, tmp_path, fault, expected, api):
    monkeypatch.setenv("LD_LIBRARY_PATH", driver)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    (tmp_path / "lib").mkdir()
    # Only once the simple ops have passed, which is in another process.
    faulty = f"if __import__('sys').argv[0].endswith(('model.py', 'call.py', 'replay.py')):\n    {fault or 'pass'}\n"
    (tmp_path / "lib/paddle.py").write_text((DATA / "fake_paddle.py").read_text() + faulty)
    Path("model.py").write_text(
        "import paddle\nx = paddle.exp(paddle.to_tensor([0.5, 1.0]))\nprint(paddle.tanh(x))\n"
    )
    options = "--interpreter", sys.executable, "--script", "model.py"
    result = json.loads(wheelhound("doctor", "--json", *options, code=None).stdout)
    assert (result["verdict"], result["remedy"]["code"]) == expected
    assert (result["call"] or {}).get("api") == api


def test_a_named_build(driver, monkeypatch, project):
    monkeypatch.setenv("LD_LIBRARY_PATH", driver)
    project.commit({"paddle/__init__.py": (DATA / "fake_paddle.py").read_text()}, requires="numpy")
    assert doctor(project.wheel(0), *OP) == ("healthy", "op_innocent")


def test_the_ptx_assembles(tmp_path):
    ptx = Path(kernels.__file__).with_name("canary.ptx")
    subprocess.run([need("ptxas"), "-arch=sm_80", ptx, "-o", tmp_path / "canary.cubin"], check=True)
    assert b"canary" in (tmp_path / "canary.cubin").read_bytes()
