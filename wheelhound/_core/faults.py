"""Tell from a failed run's output whether the machine, and not the build, ended it."""

import re
from collections.abc import Iterator

from wheelhound import projects
from wheelhound._core.model import Fault
from wheelhound._core.signatures import last_error, signal_name

ASYNC_CUDA_ERROR = re.compile(
    r"(?i)cuda error ?\((?:700|710|719)\)|cudaError(?:LaunchFailure|IllegalAddress|Assert)"
    r"|an illegal memory access was encountered|unspecified launch failure|device-side assert"
)
# Those that a driver, the CUDA toolkit or the compiler's runtime brings.
_SYSTEM_LIBRARY = (
    r"lib(?:cuda|cudart|cublas|cublasLt|cudnn\w*|cufft|curand|cusolver|cusparse|cusparseLt|cupti|cufile|nccl"
    r"|nvrtc|nvinfer\w*|nvonnxparser|nvjpeg|nvJitLink|nvToolsExt|nvidia-[\w-]+|gomp)"
)
# Packages raise it for bugs of their own too, and then its message is about something else.
_MEMORY_ERROR = (
    r"\bMemoryError\b(?!: +(?!.*(?:(?<!de)alloc|mem|exhaust|enough|size|byte|oom|large|space))[a-z])"
)
_PATTERNS = {
    Fault.OUT_OF_MEMORY: rf"out of memory|{_MEMORY_ERROR}|OOM when allocating|std::bad_alloc|cannot allocate memory",
    Fault.NO_GPU: r"no GPU detected|no CUDA-capable device|No CUDA GPUs are available|Found no NVIDIA driver",
    Fault.OLD_DRIVER: r"driver version is insufficient|NVIDIA driver on your system is too old",
    Fault.WRONG_ARCHITECTURE: r"no kernel image is available",
    Fault.MISSING_LIBRARY: rf"\b{_SYSTEM_LIBRARY}\.so[\d.]*: cannot open shared object",
    Fault.FULL_DISK: r"No space left on device|Disk quota exceeded",
}
# In our own runs this may be a broken wheel. In another's log, of a Linux wheel that loads here, it is their machine.
# A bundled library has a hash in its name.
_CANNOT_LOAD = re.compile(
    r"(?m)^(?:Import|OS)Error: (?:lib(?:(?!-[0-9a-f]{8})[\w.+-])+: cannot open shared object"
    r"|.*`GLIBC(?:XX)?_[\d.]+' not found)"
)


def faults_in(text: str, package: str | None = None) -> Iterator[Fault]:
    """Yield the faults that any part of a log of this package speaks of."""
    found = list(_matching(text, projects.behind(text, package)))
    yield from found
    if _CANNOT_LOAD.search(text) and Fault.MISSING_LIBRARY not in found:
        yield Fault.MISSING_LIBRARY


def _matching(text: str, project: projects.Project) -> Iterator[Fault]:
    for fault, pattern in _PATTERNS.items():
        own = project.logs.faults.get(fault)
        if re.search(pattern, text, re.IGNORECASE) or (own and own.search(text)):
            yield fault


def machine_fault(output: str, code: int = 1, package: str | None = None) -> Fault | None:
    """Return the fault that ended a failed run of this package, if one did."""
    if signal_name(code) in ("SIGKILL", "SIGTERM", "SIGHUP", "SIGINT"):
        return Fault.KILLED  # by the kernel for want of memory, or by a person: timeouts never come here
    # Only the error itself counts: healthy runs warn about missing libraries too.
    error = last_error(output)
    fault = next(_matching(error, projects.behind(output[-200_000:], package)), None)
    library = missing_library(output) if fault is Fault.MISSING_LIBRARY else ""
    return None if library and not re.fullmatch(_SYSTEM_LIBRARY, library) else fault


def library_name(file: str) -> str | None:
    """Return `libgomp` for libgomp.so.1 and for a bundled libgomp-a34b3233.so.1; None for any other kind of file."""
    found = re.fullmatch(r"(lib[\w+-]+?)(?:-[0-9a-f]{8})*\.so[\d.]*", file.rpartition("/")[2])
    return found[1] if found else None


def missing_library(output: str) -> str:
    """Return the name of the library that a run's error is about, or nothing."""
    files = re.findall(r"lib[\w+-]+\.so[\d.]*(?=: cannot open|\) that)", last_error(output))
    return next(filter(None, map(library_name, files)), "")
