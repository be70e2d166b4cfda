"""Ask the CUDA driver directly, with no framework or toolkit: `driver` lists GPUs, `kernel` runs one on each."""

from __future__ import annotations

import ctypes
import json
import os
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from typing import Any

_THREADS = 32
_MAJOR, _MINOR = 75, 76  # the attributes that hold the compute capability
# The C header renames some functions to _v2, and ctypes does not.
_SIGNATURES: dict[str, list[Any]] = {
    "cuInit": [c_uint],
    "cuDriverGetVersion": [c_void_p],
    "cuDeviceGetCount": [c_void_p],
    "cuDeviceGet": [c_void_p, c_int],
    "cuDeviceGetName": [c_char_p, c_int, c_int],
    "cuDeviceGetAttribute": [c_void_p, c_int, c_int],
    "cuDevicePrimaryCtxRetain": [c_void_p, c_int],
    "cuCtxPushCurrent_v2": [c_void_p],
    "cuModuleLoadData": [c_void_p, c_char_p],
    "cuModuleGetFunction": [c_void_p, c_void_p, c_char_p],
    "cuMemAlloc_v2": [c_void_p, c_size_t],
    "cuLaunchKernel": [c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p],
    "cuCtxSynchronize": [],
    "cuMemcpyDtoH_v2": [c_void_p, c_uint64, c_size_t],
}


class DriverError(Exception):
    def __init__(self, text: str, code: int | None = None) -> None:
        super().__init__(text)
        self.code = code


class Driver:
    def __init__(self) -> None:
        if sys.platform == "win32":
            self._library = ctypes.WinDLL("nvcuda.dll")
        else:
            self._library = ctypes.CDLL("libcuda.so.1")

    def __call__(self, name: str, *arguments: Any) -> None:
        function = getattr(self._library, name)
        function.argtypes = _SIGNATURES[name]
        code = function(*arguments)
        if code:
            raise DriverError(f"{name} returned CUDA error {code}", code)

    def get(self, name: str, *arguments: Any, kind: Any = c_int) -> Any:
        result = kind()
        self(name, byref(result), *arguments)
        return result.value

    def devices(self) -> list[int]:
        self("cuInit", 0)
        return [self.get("cuDeviceGet", index) for index in range(self.get("cuDeviceGetCount"))]


def describe(driver: Driver) -> dict[str, Any]:
    gpus = []
    for device in driver.devices():
        name = ctypes.create_string_buffer(256)
        driver("cuDeviceGetName", name, len(name), device)
        major, minor = (driver.get("cuDeviceGetAttribute", which, device) for which in (_MAJOR, _MINOR))
        gpus.append({"name": name.value.decode(errors="replace"), "capability": major * 10 + minor})
    version = driver.get("cuDriverGetVersion")
    return {"cuda": f"{version // 1000}.{version % 1000 // 10}", "gpus": gpus}


def launch(driver: Driver) -> dict[str, Any]:
    with open(os.path.join(os.path.dirname(__file__), "canary.ptx"), "rb") as stream:
        ptx = stream.read()
    for device in driver.devices():
        driver("cuCtxPushCurrent_v2", driver.get("cuDevicePrimaryCtxRetain", device, kind=c_void_p))
        module = driver.get("cuModuleLoadData", ptx, kind=c_void_p)
        kernel = driver.get("cuModuleGetFunction", module, b"canary", kind=c_void_p)
        result = (c_uint32 * _THREADS)()
        memory = c_uint64(driver.get("cuMemAlloc_v2", ctypes.sizeof(result), kind=c_uint64))
        driver(
            "cuLaunchKernel",
            kernel,
            1,
            1,
            1,
            _THREADS,
            1,
            1,
            0,
            None,
            (c_void_p * 1)(ctypes.addressof(memory)),
            None,
        )
        driver("cuCtxSynchronize")
        driver("cuMemcpyDtoH_v2", result, memory, ctypes.sizeof(result))
        if list(result) != [3 * index + 1 for index in range(_THREADS)]:
            raise DriverError(f"the kernel computed wrong numbers on GPU {device}")
    return {}


def main(step: str) -> dict[str, Any]:
    try:
        driver = Driver()
    except OSError as error:
        return {"error": str(error), "missing": True}
    try:
        return describe(driver) if step == "driver" else launch(driver)
    except DriverError as error:
        return {"error": str(error), "code": error.code}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1])))
