"""Whether an op call fits in memory."""

from __future__ import annotations

import contextlib
import os

import numpy as np

from .calls import Call, elements
from .checks import NotRun

# Ours and Paddle's of the inputs and the outputs; for floats, of their gradients too.
_COPIES, _COPIES_WITH_GRADIENTS = 4, 8
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def of_machine() -> int:
    """All that this process may have, and not what is free: the same calls must run on every build."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CGROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError), open(path) as stream:
            sizes.append(int(stream.read()))
    return min(sizes)


def needed(call: Call) -> int:
    """About how many bytes a call takes, if its outputs are as large as its inputs."""
    total = 0
    for tensor in call.tensors():
        dtype = np.dtype("float32" if tensor.dtype == "bfloat16" else tensor.dtype)
        total += (
            elements(tensor) * dtype.itemsize * (_COPIES_WITH_GRADIENTS if dtype.kind in "fc" else _COPIES)
        )
    return total


def require(size: int, limit: int) -> None:
    if size > limit:
        raise NotRun(
            f"it needs about {size / 1e9:.3g} GB, and the suite has {limit / 1e9:.3g} GB. "
            "To try it all the same, raise the suite's `memory`"
        )
