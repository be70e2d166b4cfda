"""Look inside a user's exported model: what it takes, and what each of its ops yields."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Iterator

import numpy as np

_MOST_LAYERS = 2000
_PLUMBING = {"feed", "fetch", "data", "parameter", "constant", "full", "full_int_array", "combine", "split"}


@contextlib.contextmanager
def _loaded(graph: str) -> Iterator[tuple[Any, Any, list[str]]]:
    import paddle

    with contextlib.ExitStack() as stack:
        paddle.enable_static()
        stack.callback(paddle.disable_static)
        guard = getattr(getattr(paddle, "pir_utils", None), "OldIrGuard", None)
        if guard and graph.endswith(".pdmodel"):
            stack.enter_context(guard())
        executor = paddle.static.Executor(paddle.CPUPlace())
        program, names, _ = paddle.static.load_inference_model(os.path.splitext(graph)[0], executor)
        yield executor, program, names


def _ops(program: Any) -> Iterator[tuple[str, str, Any]]:
    """Each op's type, and its first result's name and variable."""
    block = program.global_block()
    for op in block.ops:
        if hasattr(op, "results"):
            if op.results() and op.result(0).is_dense_tensor_type():
                yield op.name().rpartition(".")[2], op.attrs().get("name", ""), op.result(0)
        else:
            main = [slot for slot in op.output_names if slot in ("Out", "Output", "Y") and op.output(slot)]
            if main:
                yield op.type, op.output(main[0])[0], block.var(op.output(main[0])[0])


def _dtype(variable: Any) -> str:
    name = str(variable.dtype).rpartition(".")[2].lower()
    return name.replace("fp", "float")


def seeded_inputs(graph: str) -> dict[str, Any]:
    """A free batch size is 1, and any other free size 64. Integers are 0 or 1, which any vocabulary has."""
    rng, feeds = np.random.RandomState(0), {}
    with _loaded(graph) as (_, program, names):
        variables = {name: variable for kind, name, variable in _ops(program) if kind in ("feed", "data")}
        for name in sorted(names):
            shape = [
                size if size >= 0 else 64 if axis else 1 for axis, size in enumerate(variables[name].shape)
            ]
            dtype = _dtype(variables[name])
            feeds[name] = np.array(
                rng.uniform(size=shape) if "float" in dtype else rng.randint(2, size=shape), dtype
            )
    return feeds


def layers(graph: str, feeds: dict[str, Any]) -> dict[str, Any]:
    """Run unoptimised on the CPU, so this shows a changed kernel, and not a changed pass."""
    with _loaded(graph) as (executor, program, names):
        ops = [(kind, variable) for kind, _, variable in _ops(program) if kind not in _PLUMBING][
            :_MOST_LAYERS
        ]
        # PIR's own fetch ops take their tensors away from any other.
        block = program.global_block()
        for op in [op for op in block.ops if hasattr(op, "results") and op.name() == "pd_op.fetch"]:
            block.remove_op(op)
        arrays = executor.run(
            program, {name: feeds[name] for name in names}, [variable for _, variable in ops]
        )
    return {f"op {i + 1} ({kind})": array for i, ((kind, _), array) in enumerate(zip(ops, arrays))}
