"""The steps of `doctor` that need Paddle. Each prints one line of JSON, or fails."""

from __future__ import annotations

import importlib.util
import json
import sys
from typing import Any


def describe() -> dict[str, Any]:
    if importlib.util.find_spec("paddle") is None:
        return {}
    import paddle

    return {
        "version": paddle.__version__,
        "cuda": str(paddle.version.cuda_version) if paddle.is_compiled_with_cuda() else None,
        "architectures": [int(n) for n in getattr(paddle.version, "compiled_cuda_archs", None) or ()],
    }


def simple_ops() -> dict[str, Any]:
    import paddle

    paddle.set_device("gpu")
    x = paddle.to_tensor([[1.0, 2.0], [3.0, 4.0]])
    got = paddle.matmul(x + x, x).numpy().tolist()
    assert got == [[14.0, 20.0], [30.0, 44.0]], f"add and matmul gave {got}"
    return {}


def suspect(line: str, device: str) -> dict[str, Any]:
    from .ops import check

    check(line, device)
    return {}


if __name__ == "__main__":
    steps: dict[str, Any] = {"describe": describe, "simple": simple_ops, "suspect": suspect}
    print(json.dumps(steps[sys.argv[1]](*sys.argv[2:])))
