"""The accuracy suite: exported models on each back end, and probes with NumPy references."""

from __future__ import annotations

import os
import re
import tempfile
from typing import Any, Callable, Sequence

import numpy as np

from ..guest import protocol
from . import attention, backends, exported, harness, masking, models, references, tolerances, truths
from .checks import assert_close
from .op_run import leaves
from .samples import values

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


def check_model(model: str, backend: str, delta: float | None, without: Sequence[str] = ()) -> dict[str, Any]:
    """Compare a back end with the unoptimised run. Without a `delta`, each output gets one of its own."""
    backends.require(backend)
    with tempfile.TemporaryDirectory() as folder:
        graph, feeds, _ = _prepare(model, folder)
        nudged = tolerances.nudged(feeds) if delta is None else None
        runs = backends.reference(graph, [feeds, nudged] if nudged else [feeds])
        print(_MARK)
        outputs = backends.predict(graph, backend, feeds, without)
    assert len(outputs) == len(runs[0]), f"{len(outputs)} outputs, expected {len(runs[0])}"
    found = []
    for number, (got, *wanted) in enumerate(zip(outputs, *runs)):
        allowed = tolerances.measured(backend, *wanted) if delta is None else delta
        assert_close(got, wanted[0], allowed)
        found.append(values(f"output {number}", got, allowed))
    return {"values": found}


def examine(model: str, title: str) -> dict[str, Any]:
    """The truths of a model's outputs: from the suite's own reference, or else in NumPy for a built-in one."""
    own = references.of_suite(protocol.spec()["references"]).get(title)
    if own:
        feeds = models.inputs(model) if model in _BUILT_IN else _prepare(model, "")[1]
        outputs = own(
            **{name: x.astype("float64") if x.dtype.kind == "f" else x for name, x in feeds.items()}
        )
    elif model in _BUILT_IN:
        outputs = models.in_numpy(model)
    else:
        return {}
    arrays = [None if each is None else np.asarray(each) for each in leaves(outputs)]
    return {"values": truths.of_outputs(arrays, [], "suite" if own else "numpy")}


def layer_values(model: str, backend: str, delta: float | None) -> dict[str, Any]:
    backends.require(backend)
    with tempfile.TemporaryDirectory() as folder:
        graph, feeds, names = _prepare(model, folder, with_layers=True)
        layers = (
            dict(zip(names, backends.predict(graph, backend, feeds)))
            if names
            else exported.layers(graph, feeds)
        )
    found = []
    for name, array in layers.items():
        allowed = (tolerances.measured(backend, np.asarray(array)), 0.0) if delta is None else (delta, delta)
        found.append(values(name, array, *allowed, layer=True))
    return {"values": found}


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
    tests: harness.Tests = {}
    for title, model in (
        {spec["title"]: spec["model"]} if spec["model"] else {m: m for m in _BUILT_IN}
    ).items():
        for backend, delta in spec["tolerances"].items():
            test = f"{title}[{backend}]"
            tests[test] = (
                (examine, (model, title)) if spec["disputes"] else (check_model, (model, backend, delta))
            )
    if not (spec["model"] or spec["disputes"]):  # the probes hold themselves to NumPy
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
