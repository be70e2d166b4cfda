"""All that is known about particular projects. Another project is one more entry here."""

import re
from dataclasses import dataclass, field
from typing import Any

_PADDLE_REPO = "https://github.com/PaddlePaddle/Paddle"
_PADDLE_PIPELINES = {
    "paddle-cuda102": ("Develop-GpuAll-LinuxCentos-Gcc82-Cuda102-Trtoff-Py37-Compile", "3.7"),
    "paddle-cuda112": ("Develop-GpuAll-LinuxCentos-Gcc82-Cuda112-Trtoff-Py38-Compile", "3.8"),
    "paddle-cuda118": ("Develop-GpuSome-LinuxCentos-Gcc82-Cuda118-Cudnn86-Trt85-Py310-CINN-Compile", "3.10"),
    "paddle-cpu": ("Develop-TagBuild-Training-Linux-Cpu-Mkl-Avx-Gcc82", "3.10"),
}


def _paddle_package(variant: str) -> str:
    return "paddlepaddle" if variant.endswith("cpu") else "paddlepaddle-gpu"


PRESETS: dict[str, dict[str, Any]] = {
    **{
        name: {
            "package": _paddle_package(name),
            "repo": _PADDLE_REPO,
            "branch": "develop",
            "python": python,
            "wheel_url": f"https://paddle-qa.bj.bcebos.com/paddle-pipeline/{pipeline}/{{commit}}/"
            + _paddle_package(name).replace("-", "_")
            + "-0.0.0-{python_tag}-{abi_tag}-linux_x86_64.whl",
        }
        for name, (pipeline, python) in _PADDLE_PIPELINES.items()
    },
    **{
        f"paddle-{channel}-{variant}": {
            "package": _paddle_package(variant),
            "repo": _PADDLE_REPO,
            "branch": "develop",
            "index_url": f"https://www.paddlepaddle.org.cn/packages/{channel}/{variant}/",
            "pre": channel == "nightly",
        }
        for channel in ("stable", "nightly")
        for variant in ("cpu", "cu118", "cu126", "cu129", "cu130")
    },
    "vllm": {
        "package": "vllm",
        "repo": "https://github.com/vllm-project/vllm",
        "branch": "main",
        "wheel_url": "https://wheels.vllm.ai/{commit}/vllm/",
    },
    "ray": {
        "package": "ray",
        "repo": "https://github.com/ray-project/ray",
        "branch": "master",
        "wheel_url": "https://s3-us-west-2.amazonaws.com/ray-wheels/master/{commit}/"
        "ray-3.0.0.dev0-{python_tag}-{abi_tag}-manylinux2014_x86_64.whl",
    },
}


@dataclass(frozen=True)
class Project:
    undeclared: tuple[str, ...] = ()  # imported, but missing from the wheel's metadata
    env: dict[str, str] = field(default_factory=dict)  # pinned, because builds differ in their default


_PADDLE = Project(undeclared=("setuptools",), env={"NVIDIA_TF32_OVERRIDE": "0"})


def project(package: str) -> Project:
    return _PADDLE if package.startswith("paddlepaddle") else Project()


# Where wheels record their origin, under each top-level package, and the names that they use there.
VERSION_FILES = ("version/__init__.py", "version.py", "_version.py", "_version_meson.py", "_build_info.py")
COMMIT_NAMES = ("commit", "git_commit", "commit_id", "git_revision", "git_version", "git_hash")
BUILD_FACTS = {"cuda_version": "CUDA", "cudnn_version": "cuDNN", "tensorrt_version": "TensorRT"}

# Paddle's log formats.
ERROR_CLASS = re.compile(
    r"\b(InvalidArgument|OutOfRange|ResourceExhausted|Unimplemented|Fatal|External|NotFound|AlreadyExists"
    r"|PreconditionNotMet|PermissionDenied|ExecutionTimeout|Unavailable)(?:\)|Error:)"
)
OPERATOR = re.compile(r"\[operator < ([\w.]+) > error\]|\bOperator (\w+) raises")
NATIVE_KERNEL = re.compile(r"(?m)^\d+ +(?:void )?phi::(?:\w+::)?(\w+)Kernel<")
NATIVE_SIGNAL = re.compile(r"\[SignalInfo: \*\*\* (SIG[A-Z]+)")
NATIVE_SOURCE = re.compile(r"\(at (\S{1,300}):\d+\)")
ACCURACY_LINE = re.compile(
    r"total: ?(\d+) diff count: ?(\d+) max: ?([\w.+-]+) delta: ?(\d[\d.]*(?:e[+-]?\d+)?)"
)
ASYNC_CUDA_ERROR = re.compile(
    r"(?i)cuda error ?\((?:700|710|719)\)|cudaError(?:LaunchFailure|IllegalAddress|Assert)"
    r"|an illegal memory access was encountered|unspecified launch failure|device-side assert"
)
SYNCHRONOUS_ENV = {
    "CUDA_LAUNCH_BLOCKING": "1",
    "FLAGS_check_cuda_error": "1",
    "FLAGS_use_system_allocator": "1",
}
MACHINE_FAULTS = {
    name: re.compile(pattern, re.I)
    for name, pattern in {
        "out_of_memory": r"out of memory|\bMemoryError\b|ResourceExhausted|std::bad_alloc|cannot allocate memory",
        "no_gpu": r"no GPU detected|no CUDA-capable device|No CUDA GPUs are available|Found no NVIDIA driver",
        "old_driver": r"driver version is insufficient|NVIDIA driver on your system is too old",
        "wrong_architecture": r"no kernel image is available|not compatible with Paddle installation with arch",
        "missing_library": r"dynamic library \(.{1,80}\) that Paddle depends on|Cannot load cudnn shared library"
        r"|TensorRT dynamic library is not found"
        r"|\blib(?:cu|nv|nccl|gomp)[\w.+-]{0,40}: cannot open shared object",
        "full_disk": r"No space left on device|Disk quota exceeded",
    }.items()
}
