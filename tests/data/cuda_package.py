"""A package whose `value` is computed on the GPU through the driver, or on the CPU where there is none."""

import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p

PTX = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry store(.param .u64 out, .param .u32 number)
{
    .reg .u64 %address;
    .reg .u32 %number;
    ld.param.u64 %address, [out];
    ld.param.u32 %number, [number];
    st.global.u32 [%address], %number;
    ret;
}
"""
NUMBER, BYTES, STRAY = 1, 4, False  # builds differ by setting these
cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    if code := getattr(cuda, name)(*arguments):
        text = c_char_p()
        cuda.cuGetErrorString(code, byref(text))
        raise RuntimeError(f"{name}: {text.value.decode()}")


def made(kind, name, *arguments):
    result = kind()
    call(name, byref(result), *arguments)
    return result


def value():
    if cuda.cuInit(0):
        return 1
    call("cuCtxPushCurrent_v2", made(c_void_p, "cuDevicePrimaryCtxRetain", made(c_int, "cuDeviceGet", 0)))
    kernel = made(c_void_p, "cuModuleGetFunction", made(c_void_p, "cuModuleLoadData", PTX), b"store")
    memory, result = made(c_uint64, "cuMemAlloc_v2", c_size_t(BYTES)), c_uint32()
    arguments = c_uint64(0) if STRAY else memory, c_uint32(NUMBER)
    pointers = (c_void_p * 2)(*map(ctypes.addressof, arguments))
    call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, pointers, None)
    call("cuMemcpyDtoH_v2", byref(result), memory, c_size_t(4))
    return result.value
