"""Real PaddlePaddle releases from the package index. They share one cache, so one worker runs them all."""

import ctypes.util
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from world import ROOT, bisect, spans, wheelhound

from wheelhound._core.config import load
from wheelhound.bisect.search.values import against
from wheelhound.builds.timeline import Point
from wheelhound.runners.suites.choose import choose
from wheelhound.runners.workspace import Workspace

pytestmark = [pytest.mark.paddle, pytest.mark.xdist_group("paddle")]
EXAMPLE = ROOT / "examples/onednn_interpolate_predictor.py"


def test_the_readmes_bisection():
    result = bisect("--package", "paddlepaddle", "--good", "3.0.0", "--bad", "3.3.1", "--", "python", EXAMPLE)
    finding = result["findings"][0]
    assert spans(result) == [("regression", "3.2.2", "3.3.0")]
    assert (finding["before"]["commit"][:12], finding["after"]["commit"][:12]) == (
        "d90d3ad913b1",
        "cbf3469113cd",
    )
    assert finding["cases"][0]["after"]["failure"]["error_class"] == "Unimplemented"


def outcomes(package, version, suite, tests=None):
    config = load(None, {"package": package})
    with Workspace(config) as workspace:
        name, environment = config.first
        runner = workspace.runner(name, environment, choose(config, [suite], [])[0])
        point = Point.of(workspace.catalogue(environment).build(version))
        return {outcome.test: outcome for outcome in runner.run(point, tests).outcomes}


def test_the_accuracy_suite_finds_the_onednn_break_and_its_pass():
    result = bisect("--package", "paddlepaddle", "--good", "3.2.2", "--bad", "3.3.0", "--suite", "accuracy")
    (case,) = result["findings"][0]["cases"]
    assert case["test"] == "detector[onednn]"
    assert case["after"]["details"]["workaround"] == 'config.delete_pass("onednn_placement_pass")'


def test_the_built_in_calls_pass_and_repeat():
    # Two indexing calls corrupt the heap on this release, and may crash or hang.
    calls = [call for call in choose(load(), ["ops"], [])[0].calls if "__getitem__" not in call]
    first, second = (outcomes("paddlepaddle", "3.2.2", "ops", calls) for _ in range(2))
    assert [call for call in calls if against(second[call], first[call]).status != "pass"] == []
    assert (
        sum(values.name.startswith("gradient") for outcome in first.values() for values in outcome.values)
        > 100
    )


RULINGS = {
    'paddle.masked_fill(Tensor([5, 2],"float64"), Tensor([5, 2],"bool"), Tensor([],"float64"), )': "head_wrong",
    'paddle.tanh(Tensor([2, 5],"float32"), )': None,
    'paddle.cumulative_trapezoid(Tensor([2, 5],"float32"), )': "base_wrong",
    'paddle.gammaln(Tensor([7],"float32"), )': "base_wrong",
    'paddle.std(Tensor([],"float64"), )': "base_wrong",
    'paddle.floor(Tensor([3],"int64"), )': "dtype",
    'paddle.nonzero(Tensor([2, 2],"float32"), True, )': "undecided",
}


def test_the_referee_tells_fixes_from_regressions():
    Path("calls.txt").write_text("\n".join(RULINGS))
    Path("wheelhound.toml").write_text('package = "paddlepaddle"\n[suites.mine]\nops = "calls.txt"')
    done = wheelhound("compare", "--base", "3.0.0", "--head", "3.3.1", "--json", code=1)
    cases = json.loads(done.stdout)["cases"]
    assert {case["test"]: case["ruling"] and case["ruling"]["verdict"] for case in cases} == RULINGS


def test_the_references_agree_with_a_real_wheel():
    calls = [call for call in choose(load(), ["ops"], [])[0].calls if "__getitem__" not in call]
    Path("calls.txt").write_text("\n".join(calls))
    said = subprocess.check_output(
        [sys.executable, ROOT / "benchmarks/references.py", "calls.txt", "3.2.2"], text=True
    )
    assert "disagrees" not in said
    assert "rejects" not in said
    assert int(re.search(r"(\d+) .* agrees", said)[1]) > 0.7 * len(calls)


IN_NUMPY = """
from _wheelhound.kernels import backends, checks, models
for model in ("encoder", "detector"):
    models.export(model, model, False)
    (got,) = backends.predict(f"{model}.json", "cpu", models.inputs(model))
    checks.assert_close(got, models.in_numpy(model), 1e-5)
"""


def test_the_built_in_models_agree_with_their_references():
    said = wheelhound("run", "--package", "paddlepaddle", "3.2.2", "--", "python", "-c", IN_NUMPY).stdout
    assert said.count("diff count:0") == 2


EXPORT = "from _wheelhound.kernels import models; models.export('detector', 'model', False)"


@pytest.mark.parametrize(
    ("package", "version", "file"),
    [("paddlepaddle", "3.2.2", "model.json"), ("paddlepaddle-gpu", "2.6.2", "model.pdmodel")],
)
def test_a_users_model(package, version, file):
    layers = f"; from _wheelhound.kernels.exported import *; print(list(layers('{file}', seeded_inputs('{file}'))))"
    done = wheelhound("run", "--package", package, version, "--", "python", "-c", EXPORT + layers)
    assert "(hard" in done.stdout
    Path("wheelhound.toml").write_text(f'[suites.mine]\naccuracy = "{file}"\nbackends = ["cpu", "onednn"]')
    assert [outcome.status for outcome in outcomes(package, version, "mine").values()] == ["pass", "pass"]


@pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="this machine has a driver")
def test_a_gpu_wheel_without_a_gpu():
    for test, outcome in outcomes("paddlepaddle-gpu", "2.6.2", "accuracy").items():
        on_cpu = test.endswith(("[cpu]", "[onednn]"))
        assert outcome.summary == ("pass" if on_cpu else "not run: this machine has no usable GPU"), test
    assert (
        '"no_driver"'
        in wheelhound("doctor", "--json", "--package", "paddlepaddle-gpu", "2.6.2", code=1).stdout
    )


SIGNATURES = """
import contextlib, inspect, paddle
from paddle import inference
from paddle.incubate.nn.functional import block_multihead_attention
from _wheelhound.kernels import attention, backends

for phase in ("prefill", "decode"):
    inspect.signature(block_multihead_attention).bind(**attention.block_case(phase, 96)[0])
inspect.signature(paddle.device.cuda.get_device_capability).bind()
assert len(inference.get_trt_compile_version()) == 3
config = inference.Config()  # its methods raise TypeError on a wrong argument, with or without a GPU
config.enable_use_gpu(256, 0)
config.collect_shape_range_info("shapes")
config.enable_tuned_tensorrt_dynamic_shape("shapes", True)
for backend in ("trt_fp32", "trt_fp16", "trt_int8"):
    with contextlib.suppress(RuntimeError):  # the arguments were accepted, but this wheel has no TensorRT
        config.enable_tensorrt_engine(**backends.tensorrt_options(backend, 40))
print("checked")
"""


@pytest.mark.parametrize(("package", "version"), [("paddlepaddle-gpu", "2.6.2"), ("paddlepaddle", "3.3.1")])
def test_gpu_only_calls_fit_the_wheels_signatures(package, version):
    assert (
        "checked" in wheelhound("run", "--package", package, version, "--", "python", "-c", SIGNATURES).stdout
    )


def test_a_wrong_gradient_is_traced_to_its_call():
    Path("wheelhound.toml").write_text("explain-budget = 120\n")
    check = (
        "import numpy as np, paddle\n"
        "x = paddle.to_tensor(np.linspace(-1, 1, 12, dtype='float32').reshape(3, 4), stop_gradient=False)\n"
        "fill = paddle.to_tensor(2.0, stop_gradient=False)\n"
        "out = paddle.masked_fill(paddle.tanh(x), x > 0, fill)\n"
        "(out * 3).sum().backward()\n"
        "assert fill.grad is not None and float(fill.grad) == 18\n"
    )
    result = bisect(
        "--package", "paddlepaddle", "--good", "3.0.0", "--bad", "3.1.0", "--explain", check=check
    )
    call = result["findings"][0]["explanation"]["op"]
    assert (call["api"], call["place"], call["how"]) == ("paddle.masked_fill", "check.py:4", "gradients")
    assert call["ruling"]["verdict"] == "head_wrong"
