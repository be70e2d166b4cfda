"""The accuracy suite: exported models on each back end, and probes with NumPy references."""

from __future__ import annotations

import os
import re
import tempfile
from typing import Any, Callable, Sequence

import numpy as np

from ..guest import protocol
from . import attention, backends, exported, harness, masking, models
from .checks import assert_close, values

_BUILT_IN = ("encoder", "detector")
_PASS = re.compile(r"Running (?:PIR|IR) pass \[(\w+)\]")
_MARK = "--- the back end under test ---"


def _prepare(model: str, folder: str, with_layers: bool = False) -> tuple[str, dict[str, Any], list[str]]:
    """The graph's file, its inputs and, for a built-in model, the names of its outputs."""
    if model in _BUILT_IN:
        stem = os.path.join(folder, model)
        names = models.export(model, stem, with_layers)
        return stem + (".json" if os.path.exists(stem + ".json") else ".pdmodel"), models.inputs(model), names
    path = protocol.spec()["inputs"]
    return model, dict(np.load(path)) if path else exported.seeded_inputs(model), []


def check_model(model: str, backend: str, delta: float, without: Sequence[str] = ()) -> dict[str, Any]:
    backends.require(backend)
    with tempfile.TemporaryDirectory() as folder:
        graph, feeds, _ = _prepare(model, folder)
        wanted = backends.reference(graph, feeds)
        print(_MARK)
        outputs = backends.predict(graph, backend, feeds, without)
    assert len(outputs) == len(wanted), f"{len(outputs)} outputs, expected {len(wanted)}"
    for got, want in zip(outputs, wanted):
        assert_close(got, want, delta)
    return {"values": [values(f"output {i}", output, delta) for i, output in enumerate(outputs)]}


def layer_values(model: str, backend: str, delta: float) -> dict[str, Any]:
    backends.require(backend)
    with tempfile.TemporaryDirectory() as folder:
        graph, feeds, names = _prepare(model, folder, with_layers=True)
        layers = (
            dict(zip(names, backends.predict(graph, backend, feeds)))
            if names
            else exported.layers(graph, feeds)
        )
    return {"values": [values(name, array, delta, delta, layer=True) for name, array in layers.items()]}


def guilty_pass(passes: list[str], mended_without: Callable[[list[str]], bool]) -> str | None:
    """One pass whose removal alone mends the failure."""
    suspects = passes
    while len(suspects) > 1:
        halves = (suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :])
        mending = next((half for half in halves if mended_without(half)), None)
        if mending is None:  # removing many passes at once broke something else
            break
        suspects = mending
    return next((name for name in suspects if mended_without([name])), None)


def main() -> None:
    spec = protocol.spec()
    tests: dict[str, tuple[Callable[..., Any], tuple[Any, ...]]] = {}
    for model in [spec["model"]] if spec["model"] else _BUILT_IN:
        for backend, delta in spec["tolerances"].items():
            tests[f"{os.path.splitext(os.path.basename(model))[0]}[{backend}]"] = (
                check_model,
                (model, backend, delta),
            )
    if not spec["model"]:
        for device in ("cpu", "gpu"):
            tests.update({f"{step}[{device}]": (masking.check, (step, device)) for step in masking.STEPS})
            tests[f"attention[{device}]"] = attention.check_dense, (device,)
        for case in ((phase, head_dim) for phase in ("prefill", "decode") for head_dim in (32, 64, 96, 128)):
            tests["block_attention[{}-{}]".format(*case)] = attention.check_block, case

    def explain(worker: harness.Worker, test: str, result: dict[str, Any]) -> dict[str, str]:
        function, arguments = tests[test]
        if function is not check_model or result["status"] == "untestable":
            return {}
        result["values"] = worker.call(layer_values, *arguments).get("values", []) + result.get("values", [])
        if result["status"] == "pass":
            return {}
        passes = list(dict.fromkeys(_PASS.findall(result["output"].rpartition(_MARK)[2])))
        name = guilty_pass(
            passes, lambda without: worker.call(check_model, *arguments, without)["status"] == "pass"
        )
        return {"workaround": f'config.delete_pass("{name}")'} if name else {}

    harness.run(tests, explain)


if __name__ == "__main__":
    main()
