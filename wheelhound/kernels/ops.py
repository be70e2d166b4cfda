"""The op-crash suite: each call is a test, forward and backward."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..guest import protocol
from . import harness, memory, op_referee
from .calls import RANDOM, Call, parse
from .checks import NotRun, assert_close, use_device
from .op_inputs import with_inputs
from .op_run import as_numpy, evaluate, forward, tolerance
from .op_script import script
from .samples import values

_MOST_DRAWS, _FEWEST_DRAWS, _DRAWN_ELEMENTS = 200, 20, 20_000_000
_SLOW_BYTES = 1 << 30  # a call gets its time again for each so many that it needs


def _distribution(call: Call) -> dict[str, tuple[Any, float]]:
    """Statistics of many draws, each with a tolerance of six standard errors of a difference."""
    size = max((array.size for array in evaluate(call).values()), default=0)
    count = int(np.clip(_DRAWN_ELEMENTS // max(size, 1), _FEWEST_DRAWS, _MOST_DRAWS))
    draws = np.array([as_numpy(forward(call, gradients=False)[0][0]) for _ in range(count)], "float64")
    rows = draws.reshape(count, -1)
    if not rows.size:
        return {}
    error = 6 * np.sqrt(2 / count)
    spreads = np.abs(rows - rows.mean(axis=0)).mean(axis=1)
    found = {"mean": (rows.mean(), rows.mean(axis=1).std()), "spread": (spreads.mean(), spreads.std())}
    found["mean of each element"] = (draws.mean(axis=0), rows.std(axis=0).max())
    # A rare outcome may be absent from one build's draws, which then show no spread at all.
    return {
        name: (value, float(error * deviation + 10 / count)) for name, (value, deviation) in found.items()
    }


def _results(call: Call) -> dict[str, tuple[Any, float]]:
    import paddle

    paddle.seed(0)
    if call.op not in RANDOM:
        arrays = evaluate(call)
        outputs = [
            array for name, array in arrays.items() if name.startswith("output")
        ]  # gradients come of them
        return {
            name: (array, tolerance(call, [array, *outputs]) if array.dtype.kind in "fc" else 0)
            for name, array in arrays.items()
        }
    found = _distribution(call)
    if found and call.op in ("bernoulli", "poisson"):
        mean, allowed = found["mean of each element"]
        assert_close(mean, call.leaves()[0].data, allowed)
    return found


def check(line: str, device: str, limit: int | None = None) -> dict[str, Any]:
    """Make a call, if it takes no more memory than `limit`. On a GPU, it must agree with the CPU."""
    call = parse(line)
    if limit:
        memory.require(memory.needed(call) * (_FEWEST_DRAWS if call.op in RANDOM else 1), limit)
    call, relative = with_inputs(call), call.op not in RANDOM
    use_device(device)
    found = _results(call)
    if device != "cpu":
        use_device("cpu")
        try:
            on_cpu = _results(call)
        except (NotRun, RuntimeError, NotImplementedError):  # the CPU has no kernel for this dtype
            on_cpu = {}
        for name in found.keys() & on_cpu.keys():
            want, allowed = on_cpu[name]
            assert_close(found[name][0], want, allowed, allowed * relative, equal_nan=True)
    return {
        "values": [
            values(name, array, allowed, allowed * relative) for name, (array, allowed) in found.items()
        ]
    }


def main() -> None:
    spec = protocol.spec()

    def explain(worker: harness.Worker, line: str, result: dict[str, Any]) -> dict[str, str]:
        return {"script": script(with_inputs(parse(line)), spec["device"])}

    def patience(line: str) -> float:
        return 1 if spec["is_timeout_given"] else 1 + memory.needed(parse(line)) / _SLOW_BYTES

    limit = spec["memory"] or memory.of_machine()
    tests: harness.Tests = {line: (check, (line, spec["device"], limit)) for line in spec["calls"]}
    for line, wanted in spec["disputes"].items():
        tests[line] = op_referee.examine, (line, wanted, spec)
    harness.run(tests, explain, patience)


if __name__ == "__main__":
    main()
