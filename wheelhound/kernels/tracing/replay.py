"""Run the script of one call, and record its `values`; or, for the referee, what they should be."""

from __future__ import annotations

import runpy
import sys
from typing import Any, Iterator

import numpy as np

from .. import calls, op_referee, op_run
from ..op_arguments import Array
from ..samples import values
from . import hook, tensors


def _results(value: Any, source: str) -> Iterator[tuple[Any, str]]:
    """Each array of a result, with the source that reads it."""
    if isinstance(value, (list, tuple)) and tensors.arrays_in(value):
        for number, item in enumerate(value):
            yield from _results(item, f"{source}[{number}]")
    elif tensors.is_tensor(value):
        yield (
            value,
            f"{source}.astype('float32').numpy()" if "bfloat16" in str(value.dtype) else f"{source}.numpy()",
        )
    elif tensors.results_in(value):
        yield np.asarray(value), f"np.asarray({source})"


def _record_values(names: dict[str, Any], gradients: dict[str, str]) -> None:
    found = {f"output {number}": each for number, each in enumerate(_results(names["out"], "out"))}
    for name, variable in gradients.items():
        for each in _results(names[variable].grad, f"{variable}.grad"):
            found[name] = each
    arrays = {name: op_run.as_numpy(value) for name, (value, _) in found.items()}
    hook.record(
        values=[
            values(name, array, *tensors.tolerance(found[name][0], array)) for name, array in arrays.items()
        ],
        sources={name: source for name, (_, source) in found.items()},
    )


def _for_referee(value: Any) -> Any:
    if tensors.is_tensor(value) or isinstance(value, np.ndarray):
        return Array(np.array(op_run.as_numpy(value)), tensors.dtype_name(value.dtype) or "")
    name = tensors.dtype_name(value)
    return calls.Dtype(name) if name else value


def main() -> None:
    request, names = hook.request(), runpy.run_path(sys.argv[1])
    if "wanted" in request:
        call = calls.Call(request["api"], *tensors.mapped(names["arguments"], _for_referee))
        hook.record(**op_referee.truths_of(call, request["wanted"], "cpu"))
    else:
        _record_values(names, request["gradients"])


if __name__ == "__main__":
    main()
