"""This machine as measured, and its GPUs."""

import os
import platform
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import Timeout

from wheelhound._core.home import Home


def cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(os.getpid())) if sys.platform == "linux" else os.cpu_count() or 1


def _nvidia_smi(*arguments: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        if shutil.which("nvidia-smi"):
            return subprocess.check_output(["nvidia-smi", *arguments], text=True, timeout=30)
    return ""


@cache
def _gpu_rows() -> list[list[str]]:
    listing = _nvidia_smi("--query-gpu=uuid,name,memory.total,driver_version", "--format=csv,noheader")
    return [row for row in (line.split(", ") for line in listing.splitlines()) if len(row) == 4]


def gpus(visible: str | None = None) -> list[str]:
    """Return each usable GPU, as CUDA_VISIBLE_DEVICES names it."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES") if visible is None else visible
    if visible is None:
        return [row[0] for row in _gpu_rows()]
    return [name for name in visible.replace(" ", "").split(",") if name and name != "-1"]


def features() -> set[str]:
    """Return what this machine has of what a bug may take."""
    has = {
        "GPU": bool(gpus()),
        "macOS": sys.platform == "darwin",
        "ARM": platform.machine() in ("aarch64", "arm64"),
    }
    return {name for name, is_had in has.items() if is_had}


def _confinement(device: str) -> tuple[str, dict[str, str]]:
    """Return a GPU's name for the whole machine, and the variables that confine a run to it."""
    uuids = [row[0] for row in _gpu_rows()]
    if device.isdigit():
        # Under Slurm's cgroups every job has a GPU 0, and nvidia-smi lists just the job's own.
        return uuids[int(device)] if int(device) < len(uuids) else device, {"CUDA_VISIBLE_DEVICES": device}
    for index, uuid in enumerate(uuids):
        if uuid.startswith(device):
            # Suites call int() on the variable. CUDA counts like nvidia-smi only when told to.
            return uuid, {"CUDA_VISIBLE_DEVICES": str(index), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    return device, {"CUDA_VISIBLE_DEVICES": device}  # a MIG instance has no index


@contextmanager
def own_gpu(home: Home, devices: list[str]) -> Iterator[dict[str, str]]:
    """Wait for a GPU that no other run holds, and yield the variables that confine a run to it."""
    while devices:
        for name, variables in map(_confinement, devices):
            lock = home.lock("gpu-" + re.sub(r"\W", "_", f"{platform.node()} {name}"))
            try:
                lock.acquire(timeout=0)
            except Timeout:
                continue
            try:
                yield variables
                return
            finally:
                lock.release()
        time.sleep(0.05)
    yield {}


@cache
def facts() -> dict[str, str]:
    """Return what reports say about the machine."""
    system, processor = f"{platform.system()} {platform.release()}", platform.machine()
    with suppress(OSError):
        system = f"{platform.freedesktop_os_release()['PRETTY_NAME']}, {' '.join(platform.libc_ver())}"
    with suppress(OSError):
        info = Path("/proc/cpuinfo").read_text()
        names = re.findall(r"model name\s*: (.*)", info)[:1]
        flags = [flag for flag in ("avx2", "avx512f", "avx512_vnni", "amx_tile") if f" {flag}" in info]
        processor = ", ".join([*names, processor, *flags])
    found = {"OS": system, "CPU": processor, "GPU": "none"}
    if rows := _gpu_rows():
        found["GPU"] = "; ".join(f"{name}, {memory}" for _, name, memory, _ in rows)
        newest = re.findall(r"CUDA (?:UMD )?Version *: ([\d.]+)", _nvidia_smi())
        found["Driver"] = rows[0][3] + "".join(f" (CUDA ≤ {version})" for version in newest[:1])
    return found
