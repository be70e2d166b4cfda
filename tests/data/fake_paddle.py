"""Just enough of Paddle, on NumPy, to drive the op suite, the tracer and `doctor`. Each test appends its own faults."""

import ctypes  # noqa: F401
import types

import numpy as np

__version__ = "9.9"
version = types.SimpleNamespace(cuda_version="12.0", compiled_cuda_archs=[80])
device = types.SimpleNamespace(cuda=types.SimpleNamespace(device_count=lambda: 1), current="cpu")


class Tensor(np.ndarray):
    stop_gradient = True

    def numpy(self):
        return np.asarray(self)

    def is_contiguous(self):
        return self.flags.c_contiguous


def is_compiled_with_cuda():
    return version.cuda_version is not None


def set_device(name):
    device.current = name


def get_device():
    return device.current


def to_tensor(data, dtype=None, stop_gradient=True):
    return np.array(data, dtype).view(Tensor)


def bernoulli(x):
    return to_tensor(np.random.uniform(size=x.shape) < x, x.dtype)


def tanh(x):
    return np.tanh(x)


def exp(x):
    return np.exp(x)


seed, matmul, add = np.random.seed, np.matmul, np.add
