"""PaddlePaddle."""

import re
from typing import Any

from wheelhound.projects.project import LogFormat, Project

_REPO = "https://github.com/PaddlePaddle/Paddle"
_CURRENT = "Develop-TagBuild-Training-Linux-Gpu-{}-Mkl-Avx-Gcc11-SelfBuiltPypiUse"
_PIPELINES = {
    "paddle-cuda102": ("Develop-GpuAll-LinuxCentos-Gcc82-Cuda102-Trtoff-Py37-Compile", "3.7"),
    "paddle-cuda112": ("Develop-GpuAll-LinuxCentos-Gcc82-Cuda112-Trtoff-Py38-Compile", "3.8"),
    "paddle-cuda118": ("Develop-GpuSome-LinuxCentos-Gcc82-Cuda118-Cudnn86-Trt85-Py310-CINN-Compile", "3.10"),
    "paddle-cpu": ("Develop-TagBuild-Training-Linux-Cpu-Mkl-Avx-Gcc82", "3.10"),
    "paddle-cuda126": (_CURRENT.format("Cuda12.6-Cudnn9.5-Trt10.5"), "3.10"),
    "paddle-cuda129": (_CURRENT.format("Cuda12.9-Cudnn9.9-Trt10.5"), "3.10"),
    "paddle-cuda130": (_CURRENT.format("Cuda130-Cudnn913-Trt1013"), "3.10"),
}


def _package(variant: str) -> str:
    return "paddlepaddle" if variant.endswith("cpu") else "paddlepaddle-gpu"


_PRESETS: dict[str, dict[str, Any]] = {
    **{
        name: {
            "package": _package(name),
            "repo": _REPO,
            "branch": "develop",
            "python": python,
            "wheel_url": f"https://paddle-qa.bj.bcebos.com/paddle-pipeline/{pipeline}/{{commit}}/"
            + _package(name).replace("-", "_")
            + "-0.0.0-{python_tag}-{abi_tag}-linux_x86_64.whl",
        }
        for name, (pipeline, python) in _PIPELINES.items()
    },
    **{
        f"paddle-{channel}-{variant}": {
            "package": _package(variant),
            "repo": _REPO,
            "branch": "develop",
            "index_url": f"https://www.paddlepaddle.org.cn/packages/{channel}/{variant}/",
            "pre": channel == "nightly",
        }
        for channel in ("stable", "nightly")
        for variant in ("cpu", "cu118", "cu126", "cu129", "cu130", "cu132")
        if (channel, variant) != ("stable", "cu132")
    },
}

_LOGS = LogFormat(
    error_class=re.compile(
        r"\b(InvalidArgument|OutOfRange|ResourceExhausted|Unimplemented|Fatal|External|NotFound|AlreadyExists"
        r"|PreconditionNotMet|PermissionDenied|ExecutionTimeout|Unavailable)(?:\)|Error:)"
    ),
    operator=re.compile(r"\[operator < ([\w.]+) > error\]|\bOperator (\w+) raises"),
    crashed_kernel=re.compile(r"(?m)^\d+ +(?:void )?phi::(?:\w+::)?(\w+)Kernel<"),
    native_source=re.compile(r"\(at (\S{1,300}):\d+\)"),
    headline=re.compile(
        r"Error Message Summary:[-\s]*"
    ),  # FLAGS_call_stack_level=2 puts a C++ traceback first
    faults={
        "out_of_memory": re.compile("ResourceExhausted"),
        "wrong_architecture": re.compile("not compatible with Paddle installation with arch"),
        "missing_library": re.compile(
            r"dynamic library \(.{1,80}\) that Paddle depends on|Cannot load cudnn shared library"
            r"|TensorRT dynamic library is not found"
        ),
    },
)

PADDLE = Project(
    module="paddle",
    distribution="paddlepaddle",
    gpu_distribution="paddlepaddle-gpu",
    nicknames=("paddlepaddle-gpu", "paddlepaddle-cpu", "paddle-gpu", "飞桨"),
    presets=_PRESETS,
    undeclared=("setuptools",),
    env={"NVIDIA_TF32_OVERRIDE": "0"},
    synchronous_env={"FLAGS_check_cuda_error": "1", "FLAGS_use_system_allocator": "1"},
    build_facts={"cuda_version": "CUDA", "cudnn_version": "cuDNN", "tensorrt_version": "TensorRT"},
    customary_imports={"F": "import paddle.nn.functional as F", "nn": "from paddle import nn"},
    download_folders=(
        ".cache/paddle/dataset",
        ".cache/paddle/hapi",
        ".paddlenlp/datasets",
    ),
    bilingual_form=True,
    logs=_LOGS,
)
