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
    bilingual_form: bool = False  # its bug form's headings are in Chinese and English


_PADDLE = Project(undeclared=("setuptools",), env={"NVIDIA_TF32_OVERRIDE": "0"}, bilingual_form=True)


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

# How bug reports speak of packages.
_DISTRIBUTIONS = {
    "paddle": "paddlepaddle",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "cv2": "opencv-python",
    "PIL": "pillow",
    "yaml": "pyyaml",
    "dateutil": "python-dateutil",
    "bs4": "beautifulsoup4",
    "attr": "attrs",
}
_ALIASES = {"np": "numpy", "pd": "pandas", "nx": "networkx", "xr": "xarray", "pl": "polars", "pa": "pyarrow"}
CUSTOMARY_IMPORTS = {
    **{alias: f"import {module} as {alias}" for alias, module in _ALIASES.items()},
    **{
        module: f"import {module}"
        for module in (*_ALIASES.values(), "paddle", "scipy", "sympy", "click", "torch")
    },
    **{name: f"from typing import {name}" for name in ("Any", "Optional", "Tuple", "List", "Dict", "Union")},
    "F": "import paddle.nn.functional as F",
    "nn": "from paddle import nn",
    "ABC": "from abc import ABC",
    "Path": "from pathlib import Path",
    "StringIO": "from io import StringIO",
    "DataFrame": "from pandas import DataFrame",
    "Series": "from pandas import Series",
}


def distribution(module: str) -> str:
    return _DISTRIBUTIONS.get(module, module).lower().replace("_", "-")


def cpu_variant(package: str) -> str:
    return "paddlepaddle" if package == "paddlepaddle-gpu" else package


def spellings(package: str) -> set[str]:
    """What people call a package, in lower case."""
    base = cpu_variant(package.lower())
    names = {
        package.lower(),
        base,
        *(module.lower() for module, name in _DISTRIBUTIONS.items() if name == base),
    }
    return names | (
        {"paddlepaddle-gpu", "paddlepaddle-cpu", "paddle-gpu", "飞桨"} if base == "paddlepaddle" else set()
    )
